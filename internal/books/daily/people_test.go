package daily_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/audit"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/books/upkeep"
)

type operation func(context.Context, books.Session, breaks.Selection, string) (*breaks.Outcome, error)

func (d *desk) do(op operation, ids ...string) *breaks.Outcome {
	d.Helper()
	outcome, err := op(d.Context(), d.Session, breaks.Selection{IDs: ids}, "a note")
	must(d, err)
	return outcome
}

// decide makes a request, and has it approved.
func (d *desk) decide(op operation, ids ...string) {
	d.Helper()
	d.do(op, ids...)
	_, err := breaks.Approve(d.Context(), bookstest.As(d.Session, "bo"), breaks.Selection{IDs: ids[:1]}, "")
	must(d, err)
}

func (d *desk) ids(names ...string) (ids []string) {
	d.Helper()
	for _, name := range names {
		ids = append(ids, d.row(name).ID)
	}
	return ids
}

func (d *desk) close(day int) {
	d.Helper()
	_, err := period.Close(d.Context(), d.Session, period.Options{Through: date(day)})
	must(d, err)
}

func (d *desk) audit() {
	d.Helper()
	verdict, err := audit.Verify(d.Context(), d.Session, audit.Options{})
	if must(d, err); !verdict.Verified {
		d.Fatalf("the audit finds %+v", verdict.Findings)
	}
}

// meddle has people do something or other.
func (d *desk) meddle(r *rand.Rand) {
	d.Helper()
	all := d.facts()
	r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	some := func(is func(fact) bool) []string {
		if at := slices.IndexFunc(all, is); at >= 0 {
			return []string{all[at].ID}
		}
		return nil
	}
	shop := some(func(f fact) bool { return f.State == books.Opened && f.Side == "shop" })
	bank := some(func(f fact) bool { return f.State == books.Opened && f.Side == "bank" })
	paired := some(func(f fact) bool { return f.matchedOn != "" })
	idle := some(func(f fact) bool {
		return f.State == books.WrittenOff || f.State == books.Opened && f.Until == books.Never
	})
	switch n := r.IntN(6); {
	case n == 0 && shop != nil && bank != nil:
		d.decide(breaks.Match, shop[0], bank[0])
	case n == 1 && shop != nil:
		d.decide(breaks.WriteOff, shop...)
	case n == 2 && paired != nil:
		d.do(breaks.Unmatch, paired...)
	case n == 3 && idle != nil:
		d.do(breaks.Reopen, idle...)
	}
}

func TestDecisionsSurviveWhereTheirRowsDo(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1 b,2 c,3", "")
	d.run(2, "", "x,2")
	d.decide(breaks.WriteOff, d.ids("shop 1 a,1")...)
	d.decide(breaks.Match, d.ids("shop 1 b,2", "bank 2 x,2")...)
	_, err := breaks.Assign(t.Context(), d.Session, breaks.Selection{IDs: d.ids("shop 1 c,3")}, "cy", "")
	must(t, err)

	r := d.run(1, "d,4 c,3 b,2 a,1", "a,1 b,2")
	d.expect("shop 1 a,1 written_off 2", "shop 1 b,2 matched 2", "bank 2 x,2 matched 2", "shop 1 c,3 open", "shop 1 d,4 open", "bank 1 a,1 open", "bank 1 b,2 open")
	if c := d.row("shop 1 c,3"); c.Assignee != "cy" || r.Summary.Sides["shop"].Held != 2 || r.Flagged != 0 {
		t.Errorf("c is with %q, and the report is %+v", c.Assignee, r)
	}

	d.says(d.run(1, "d,4", ""), "4 breaks are flagged", "it was written off (request 1), but a correction of 2026-11-01 took its row away")
	d.expect("shop 1 a,1 flagged withdrawn 1", "shop 1 b,2 flagged withdrawn 1", "bank 2 x,2 flagged open", "shop 1 c,3 flagged withdrawn 1",
		"shop 1 d,4 open", "bank 1 a,1 withdrawn 1", "bank 1 b,2 withdrawn 1")
	d.run(3, "x,2", "")
	if x := d.row("bank 2 x,2"); x.State != books.Cleared {
		t.Errorf("the row that lost its match is %s", x.State)
	}
	d.audit()
}

func TestARestatementThatLeavesABreakAloneKeepsItsRequest(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1 b,2", "")
	d.run(2, "", "a,9")
	ids := d.ids("shop 1 a,1")
	d.do(breaks.WriteOff, ids...)
	d.run(1, "c,3 a,1", "")
	_, err := breaks.Approve(t.Context(), bookstest.As(d.Session, "bo"), breaks.Selection{IDs: ids}, "")
	must(t, err)
}

func TestAnApprovalDuringARunIsKept(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1", "")
	d.meanwhile(func(d *desk) { d.decide(breaks.WriteOff, d.ids("shop 1 a,1")...) })
	d.run(2, "", "a,1")
	d.expect("shop 1 a,1 written_off 1", "bank 2 a,1 open")
}

func TestRulesDeferToPeople(t *testing.T) {
	d := newDesk(t, exact+"breaks: [{write_off: 1}, {assign: bo}]\n")
	d.run(1, "a,1 b,2", "")
	d.do(breaks.Reopen, d.ids("shop 1 a,1")...)
	_, err := breaks.Assign(t.Context(), d.Session, breaks.Selection{IDs: d.ids("shop 1 b,2")}, "cy", "")
	must(t, err)
	d.run(2, "", "")
	d.run(1, "b,2 a,1", "")
	if d.expect("shop 1 a,1 open", "shop 1 b,2 open"); d.row("shop 1 b,2").Assignee != "cy" {
		t.Error("a rule took the break from its owner")
	}
}

func TestRestatingBeyondRetentionIsRefused(t *testing.T) {
	d := newDesk(t, exact)
	_, err := upkeep.Init(t.Context(), d.Session, new(upkeep.Retention(2)))
	must(t, err)
	for day := 1; day <= 4; day++ {
		d.run(day, fmt.Sprint("a,", day), "")
	}
	d.refused(1, "a,9", "", "more than the books' retention of 2 days")
	d.says(d.run(1, "a,1", ""), "nothing changed")
	d.says(d.run(2, "a,2", "a,1"), "restated", "1 cleared")
	d.audit()
}

func TestAnUnmatchOutlastsAManualMatchThatACorrectionUndoes(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1", "a,1")
	d.run(2, "", "x,1")
	d.do(breaks.Unmatch, d.ids("shop 1 a,1")...)
	d.decide(breaks.Match, d.ids("shop 1 a,1", "bank 2 x,1")...)
	d.do(breaks.Reopen, d.ids("bank 1 a,1")...)
	d.run(2, "", "y,1")
	d.run(3, "", "")
	d.expect("shop 1 a,1 flagged open", "bank 1 a,1 open", "bank 2 x,1 flagged withdrawn 2", "bank 2 y,1 open")
	d.audit()
}

func TestARestatementLeavesAnOldBreakWithItsLatestOwner(t *testing.T) {
	d := newDesk(t, exact+"breaks: [{assign: cy, when: age between 2 and 3}, {assign: bo, when: age < 2}]\n")
	d.run(1, "a,1", "")
	for day := 2; day <= 5; day++ {
		d.run(day, "", "")
	}
	for day, shop := range map[int]string{1: "a,1 z,1", 2: "z,1"} {
		if d.run(day, shop, "z,1"); d.row("shop 1 a,1").Assignee != "cy" {
			t.Errorf("restating day %d gave the break back to its first owner", day)
		}
	}
	if d.run(1, "a,1 b,2", ""); d.row("shop 1 b,2").Assignee != "cy" {
		t.Error("a new break was not passed on as it aged")
	}
}
