package breaks

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/fault"
)

func TestAMatchNeedsASecondPerson(t *testing.T) {
	d := newDesk(t)
	d.run(1, "a,10 b,5", "x,15")
	d.refused("ann", Match, d.pick("shop:a", "shop:b"), "twice", "cannot cancel each other")
	d.do("ann", Match, d.pick("shop:a", "shop:b", "bank:x"), "")
	d.run(2, "", "")
	d.expect("shop:a open", "shop:b open", "bank:x open")
	d.refused("ANN", Approve, ids("1"), "", "cannot approve their own request")
	d.refused("bob", Withdraw, ids("1"), "", "only ann can withdraw")
	d.refused("bob", Approve, ids("1", "2"), "", "there is no request 2")
	d.refused("bob", WriteOff, d.pick("shop:a"), "lost", "is in request 1")
	d.refused("ann", Match, d.pick("shop:a", "bank:x"), "part", "is in request 1")

	d.do("bob", Approve, d.pick("bank:x"), "")
	d.refused("bob", Reject, ids("1"), "", "was approved by bob")
	d.refused("bob", Reopen, d.pick("shop:a"), "", "tieout breaks unmatch")
	if again, err := Match(t.Context(), d.Session, d.pick("shop:a", "shop:b", "bank:x"), ""); err != nil || again.AlreadyDone != 3 {
		t.Fatalf("asking again gives %+v and %v", again, err)
	}
	d.run(3, "", "a,10")
	d.expect("shop:a matched 02", "shop:b matched 02", "bank:x matched 02", "bank:a pending")

	d.do("ann", Unmatch, d.pick("shop:b"), "wrong")
	d.expectRequests(Undone)
	d.run(4, "", "")
	d.expect("shop:a cleared 04", "shop:b open", "bank:x open", "bank:a cleared 04")
}

func TestDifferences(t *testing.T) {
	opposite := strings.Replace(planText, "= bank.amt", "= -bank.amt", 1)
	both := strings.TrimSuffix(planText, "]\n") + ", {where: [shop.ref = bank.ref, shop.amt = -bank.amt]}]\n"
	for name, c := range map[string]struct{ plan, shop, bank, want string }{
		"short":           {planText, "a,10", "x,9.995", "0.005"},
		"over":            {planText, "a,10", "x,4 y,7", "-1.000"},
		"wrong sign":      {planText, "a,10", "x,-10", "20.000"},
		"offset":          {planText, "a,10 b,-10", "", "0.00"},
		"opposite":        {opposite, "a,10", "x,-10", "0.000"},
		"not opposite":    {opposite, "a,10", "x,10", "20.000"},
		"opposite offset": {opposite, "", "x,10 y,-9", "1.000"},
		"both ways":       {both, "a,10", "x,-9", "1.000"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.plan = c.plan
			d.run(1, c.shop, c.bank)
			note := ""
			if strings.Trim(c.want, "0.") != "" {
				d.refused("ann", Match, Selection{All: true}, " ", "differ by "+c.want+" EUR")
				note = "fee"
			}
			if got := *d.do("ann", Match, Selection{All: true}, note).Requests[0].Difference; got != c.want {
				t.Errorf("the difference is %s, want %s", got, c.want)
			}
		})
	}
}

func TestWhatCannotBeAsked(t *testing.T) {
	d := newDesk(t)
	d.run(1, "a,1 u,1,USD", "x,1")
	d.plan = strings.Replace(planText, "name: p", "name: q", 1)
	d.run(1, "", "q,1")
	a := d.pick("shop:a").IDs[0]
	d.refused("ann", Match, ids(a, strings.ToUpper(a[:20])), "n", "two breaks or more")
	d.refused("ann", Match, d.pick("shop:u", "bank:x"), "n", "are in EUR, USD")
	d.refused("ann", Match, d.pick("shop:a", "bank:q"), "n", "of the plans p, q")
	d.refused("ann", WriteOff, ids(a), " ", "needs a reason")
	d.refused("ann", WriteOff, ids(a), "\x00", "cannot be stored")
	d.refused("ann", WriteOff, Selection{Filter: Filter{AsOf: "2026-11-01"}}, "n", "nothing was chosen")
	d.refused("ann", WriteOff, Selection{IDs: []string{a}, Filter: Filter{Side: "bank"}}, "n", "both IDs and a filter")
	d.refused("ann", WriteOff, ids("20261101"), "n", "could be")
	d.refused("ann", WriteOff, ids("%"), "n", "not the ID")
	d.refused("ann", WriteOff, ids(a+"@2"), "n", "at version 1, not 2")
	d.refused("bob", Approve, ids(a), "", "in no pending request")

	home := d.Session
	d.Workspace = "other"
	d.refused("ann", WriteOff, ids(a), "n", "there is no break")
	d.refused("ann", Unmatch, ids(a), "n", "there is no row")
	if d.list(Filter{State: AnyState}) != nil {
		t.Error("another workspace sees the breaks")
	}
	d.Session = home
}

func TestAStaleRequestIsRefusedAndBlocksNothing(t *testing.T) {
	d := newDesk(t)
	d.run(1, "a,1 b,2", "")
	d.do("ann", WriteOff, Selection{All: true}, "small")
	d.run(2, "", "a,1")
	d.refused("bob", Approve, ids("1"), "", "was cleared on 2026-11-02")
	d.refused("ann", assignTo("li"), d.pick("shop:a", "shop:b"), "", "no longer open")
	d.refused("ann", WriteOff, d.pick("shop:a", "shop:b"), "small", "no longer open")

	d.do("ann", WriteOff, d.pick("shop:b"), "small")
	d.expectRequests(Void, Pending)
	d.do("li", Comment, d.pick("shop:b"), "called them")
	d.do("ann", assignTo("li"), d.pick("shop:b"), "")
	d.do("bob", Approve, Selection{Filter: Filter{Assignee: "li", AsOf: "2027-01-01"}}, "")
	d.expect("shop:a cleared 02", "shop:b written off 02")

	stories, err := Show(t.Context(), d.Session, d.pick("shop:b"))
	must(t, err)
	var history []string
	for _, e := range stories[0].History {
		history = append(history, e.Actor+" "+e.deed())
	}
	want := []string{"ann asked to write off: small", "ann asked to write off: small", "li commented: called them", "ann assigned to li", "bob approved the request"}
	if !slices.Equal(history, want) {
		t.Errorf("the history is %q", history)
	}
}

func TestAssigningDoesNotFreshenAStaleRequest(t *testing.T) {
	d := newDesk(t)
	d.run(1, "a,10", "")
	d.do("ann", WriteOff, d.pick("shop:a"), "never paid")
	d.run(2, "", "a,9") // now it differs
	d.do("ann", assignTo("li"), d.pick("shop:a"), "")
	d.refused("bob", Approve, ids("1"), "", "has changed meanwhile")
	d.do("bob", Reject, ids("1"), "they paid")
	d.do("ann", WriteOff, d.pick("shop:a"), "never paid")
	d.do("ann", Withdraw, Selection{All: true}, "")
	d.expectRequests(Rejected, Withdrawn)
}

func TestTwoApproversAtOnce(t *testing.T) {
	d := newDesk(t)
	d.run(1, "a,1", "")
	d.do("ann", WriteOff, Selection{All: true}, "small")
	var group sync.WaitGroup
	var done, conflicts [2]int
	for i, actor := range []string{"bob", "eve"} {
		group.Go(func() {
			if outcome, err := Approve(t.Context(), bookstest.As(d.Session, actor), ids("1"), ""); err == nil {
				done[i] = len(outcome.Breaks)
			} else if errors.Is(err, fault.ErrConflict) {
				conflicts[i] = 1
			}
		})
	}
	if group.Wait(); done[0]+done[1] != 1 || conflicts[0]+conflicts[1] != 1 {
		t.Errorf("they wrote off %v breaks, and had %v conflicts", done, conflicts)
	}
}

func TestReopening(t *testing.T) {
	d := newDesk(t)
	d.plan += "breaks: [write_off: 0.05]\n"
	d.run(1, "a,1 b,2 tiny,0.01", "")
	d.run(2, "", "")
	d.do("ann", WriteOff, Selection{All: true}, "lost")
	_, err := period.Close(t.Context(), d.Session, period.Options{Through: "2026-11-02"})
	must(t, err)
	d.do("bob", Approve, ids("1"), "")
	d.expect("shop:a written off 03", "shop:b written off 03", "shop:tiny written off 02")
	d.refused("ann", Unmatch, d.pick("shop:a"), "", "tieout breaks reopen")

	d.do("ann", Reopen, d.pick("shop:a"), "")
	d.expectRequests(Approved)
	d.do("ann", Reopen, Selection{All: true}, "")
	d.expectRequests(Undone)
	d.run(3, "", "a,1")
	d.expect("shop:a cleared 03", "shop:b open", "shop:tiny open")
}

func TestAnAutomaticMatchStaysUndone(t *testing.T) {
	d := newDesk(t)
	d.run(1, "a,1", "")
	d.run(2, "", "a,1")
	stories, err := Show(t.Context(), d.Session, d.pick("shop:a"))
	must(t, err)
	neverABreak := stories[0].Match.Rows[1].ID
	d.refused("ann", Unmatch, ids(neverABreak[:len(neverABreak)-4]+"0000"), "", "no run has matched")
	d.do("ann", Unmatch, ids(strings.ToUpper(neverABreak)), "another customer")
	d.run(3, "", "")
	d.run(2, "b,2", "a,1")
	d.expect("shop:a held", "bank:a held", "shop:b open")

	d.do("ann", Match, d.pick("bank:a", "shop:b"), "paid in part")
	d.do("bob", Approve, ids("1"), "")
	d.do("ann", Unmatch, Selection{All: true}, "")
	d.expect("shop:a held", "bank:a held", "shop:b open")

	d.do("ann", Reopen, Selection{Filter: Filter{Held: true}}, "")
	d.run(4, "", "")
	d.expect("shop:a cleared 04", "bank:a cleared 04", "shop:b open")
}

func TestAMatchAcrossPartitionsThatLosesARow(t *testing.T) {
	d := newDesk(t)
	d.partition = "north"
	d.run(1, "a,1", "")
	d.partition = "south"
	d.run(1, "", "a,1")
	stories, err := Show(t.Context(), d.Session, d.pick("shop:a"))
	if must(t, err); len(stories[0].SameKey) != 1 || stories[0].SameKey[0].Partition != "south" {
		t.Errorf("the breaks with its key are %+v", stories[0].SameKey)
	}
	d.do("ann", Match, Selection{All: true}, "")
	d.do("bob", Approve, ids("1"), "")
	d.run(1, "", "")
	d.expect("shop:a pending, flagged", "bank:a withdrawn 01, flagged")
	d.expectRequests(Void)
	d.refused("ann", Reopen, d.pick("bank:a"), "", "took its row away")
	if n := len(d.list(Filter{Flagged: true})); n != 2 {
		t.Errorf("%d breaks are listed as flagged", n)
	}
	d.do("ann", Unflag, Selection{All: true}, "seen")
	d.expect("shop:a pending", "bank:a withdrawn 01")
}
