package daily_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/recon/plan"
)

func (d *desk) says(r *daily.Report, phrases ...string) {
	d.Helper()
	var text strings.Builder
	must(d, r.WriteText(&text))
	for _, phrase := range phrases {
		if all := text.String() + strings.Join(r.Warnings, "\n"); !strings.Contains(all, phrase) {
			d.Errorf("%q is not in\n%s", phrase, all)
		}
	}
}

func TestALateCounterpartClearsItsBreak(t *testing.T) {
	d := newDesk(t, exact+"grace: 2\n")
	d.says(d.run(1, "a,1 b,2 c,3 c,3", "a,1"), "3 breaks, 3 pending and 0 overdue")
	d.says(d.run(2, "", "c,3 e,5"), "3 open rows carried in and 1 cleared", "3 breaks, 3 pending and 0 overdue")
	r := d.run(4, "", "b,2")
	d.says(r, "2026-11-03 was skipped", "2 breaks, 0 pending and 2 overdue")
	d.expect("shop 1 a,1 paired 1", "bank 1 a,1 paired 1", "shop 1 b,2 cleared 4", "bank 4 b,2 paired 4",
		"shop 1 c,3 cleared 2", "bank 2 c,3 paired 2", "shop 1 c,3 open", "bank 2 e,5 open")
	if shop := r.Summary.Sides["shop"]; shop.Read != 2 || shop.Carried != 2 || *shop.UnmatchedAmount != "3.00" {
		t.Errorf("the summary has %+v", shop)
	}
}

func TestCarriedRowsAreNotCleanedAgain(t *testing.T) {
	d := newDesk(t, strings.Replace(exact, "amount: amt}", "amount: amt, clean: [set amt = amt * 2, \"set ref = 'x' || ref\", sum amt by ref]}", 1))
	d.run(1, "a,1 a,2", "")
	d.run(2, "a,5", "")
	d.run(3, "", "xa,6")
	d.expect("shop 1 xa,6 cleared 3", "bank 3 xa,6 paired 3", "shop 2 xa,10 open")
	if lines := d.row("shop 1 xa,6").Lines; lines != "2 3" {
		t.Errorf("its lines are %q", lines)
	}
}

func TestIdentityIgnoresLinesAndLayout(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1 b,2 b,2", "")
	ids := func() (ids []string) {
		for _, f := range d.facts() {
			ids = append(ids, f.ID+string(f.State))
		}
		return ids
	}
	before := ids()
	d.plan = strings.Replace(exact, "{ref: text, amt: decimal(2)}, amount: amt}", "{amt: decimal(4), ref: text}, amount: amt, clean: [set note = 'new']}", 1)
	d.says(d.run(1, "b,2.00  a,1.0 b,2", ""), "shop: 0 rows added, 0 removed", "no break changed")
	if after := ids(); !slices.Equal(before, after) || len(slices.Compact(after)) != 3 {
		t.Errorf("%q became %q", before, after)
	}
	if lines := d.row("shop 1 a,1.0000").Lines; lines != "4" {
		t.Errorf("the row is said to be on line %s", lines)
	}
}

func TestTheSameInputsChangeNothing(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1 b,2", "")
	d.run(2, "c,3", "a,1")
	first, err := os.ReadFile(filepath.Join(d.options.Out, "matches.csv"))
	must(t, err)
	d.run(3, "", "b,2 c,3")
	before := d.entries()
	d.says(d.run(2, "c,3", "a,1"), "nothing changed")
	if again, _ := os.ReadFile(filepath.Join(d.options.Out, "matches.csv")); d.entries() != before || string(again) != string(first) {
		t.Errorf("the log went from %d to %d, and the matches from %q to %q", before, d.entries(), first, again)
	}
}

func TestRestatementReplaysEachDateByItsOwnPlan(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1", "a,1")
	d.plan = sides + `lookups: {codes: {from: codes.csv, fields: {ref: text, also: text}, key: ref}}
match: [{where: ["lookup('codes', 'also', shop.ref) = bank.ref"]}]`
	d.write("codes.csv", "ref,also\nb,z\n")
	d.run(2, "", "z,9")
	d.plan = exact
	d.run(3, "", "b,2")
	d.run(4, "e,1", "e,1")
	must(t, os.Remove(filepath.Join(d.dir, "codes.csv")))
	d.says(d.run(1, "a,1 b,2", "a,1"), "restated 2026-11-01", "shop: 1 row added, 0 removed", "replayed 2026-11-02: matches 0 -> 1", "2 cleared")
	d.expect("shop 1 a,1 paired 1", "bank 1 a,1 paired 1", "shop 1 b,2 cleared 2", "bank 2 z,9 cleared 2", "bank 3 b,2 open", "shop 4 e,1 paired 4", "bank 4 e,1 paired 4")
}

func TestRestatementLeavesDatesThatItDoesNotReach(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1 b,2", "a,1")
	d.run(2, "", "b,2")
	if r := d.run(1, "c,3 b,2", "c,3"); len(r.Replayed) != 0 {
		t.Errorf("replayed %v", r.Replayed)
	}
}

func TestACorrectionOfAClosedDateIsAnAdjustment(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1 b,2 c,3", "a,1 c,3")
	d.run(2, "", "b,2 d,4")
	d.run(3, "", "e,5")
	d.close(2)
	d.says(d.run(1, "a,1 b,2 c,3", "a,1 c,3"), "nothing changed")
	d.says(d.run(1, "c,3 d,4 e,5 b,2.5", "a,1 c,3"), "adjustment on 2026-11-03", "shop: 3 rows added, 2 removed")
	kept := []string{"shop 1 c,3 paired 1", "bank 1 c,3 paired 1", "shop 1 d,4 paired 3", "bank 2 d,4 cleared 3", "shop 1 e,5 cleared 3", "bank 3 e,5 cleared 3"}
	d.expect(append(kept, "shop 1 a,1 withdrawn 3", "bank 1 a,1 open", "shop 1 b,2 withdrawn 3", "bank 2 b,2 open", "shop 1 b,2.50 open")...)
	d.run(1, "c,3 d,4 e,5 b,2", "a,1 c,3")
	d.expect(append(kept, "shop 1 a,1 withdrawn 3", "bank 1 a,1 open", "shop 1 b,2 cleared 3", "bank 2 b,2 cleared 3", "shop 1 b,2.50 withdrawn 3")...)
}

func TestRulesAssignAndWriteOff(t *testing.T) {
	d := newDesk(t, exact+"grace: 1\nbreaks: [{write_off: 0.05}, {assign: bo, side: bank, when: age >= 1}, {assign: cy}]\n")
	d.run(1, "a,0.05 b,0.06 c,-0.01", "d,7")
	if got := d.row("bank 1 d,7").Assignee; got != "cy" {
		t.Errorf("on its first day it is with %q", got)
	}
	d.run(2, "", "c,-0.01")
	d.run(3, "", "a,0.05")
	d.expect("shop 1 a,0.05 written_off 2", "shop 1 b,0.06 open", "shop 1 c,-0.01 cleared 2", "bank 2 c,-0.01 paired 2", "bank 1 d,7 open", "bank 3 a,0.05 open")
	if got := d.row("bank 1 d,7").Assignee; got != "bo" {
		t.Errorf("later it is with %q", got)
	}
}

func TestAPlanMustFitItsOpenRows(t *testing.T) {
	for reason, edit := range map[string][]string{
		`side "shop", which the plan does not have`:        {"shop:", "till:", "shop.ref", "till.ref", "shop.amt", "till.amt"},
		`has no field "code"`:                              {"ref: text", "code: {type: text, column: ref}", ".ref", ".code"},
		`"ref" as text`:                                    {"ref: text", "ref: integer"},
		`"amt" = 1.25, which does not fit`:                 {"decimal(2)", "decimal(1)"},
		"the amount 1.25, which the plan now makes empty":  {"amount: amt", `amount: "nullif(amt, 1.25)"`},
		"the amount 1.25, which the plan now makes -1.25":  {"amount: amt", "amount: -amt"},
		"the amount 1.25, which the plan now makes 125":    {"amount: amt", "amount: amt * 100"},
		"the currency empty, which the plan now makes EUR": {"amount: amt", `amount: amt, currency: "'EUR'"`},
	} {
		d := newDesk(t, exact)
		d.run(1, "007,1.25", "")
		d.plan = strings.NewReplacer(edit...).Replace(exact)
		d.refused(2, "", "7,1", reason)
		d.expect("shop 1 007,1.25 open")
	}
}

func TestOpenRowsKeepTheirValue(t *testing.T) {
	valued := func(amount, currency string) string {
		return strings.ReplaceAll(exact, "amount: amt", fmt.Sprintf(`amount: %q, currency: %q`, amount, currency))
	}
	d := newDesk(t, valued("amt", "'EUR'"))
	d.run(1, "a,10 b,-0.50 c,0", "")
	d.plan = valued("amt", "'USD'")
	d.refused(2, "", "a,10", "the currency EUR, which the plan now makes USD")
	d.plan = valued("amt * 1.000", "lower('EUR')") // other words for the same values
	d.run(2, "", "a,10")

	d.plan = valued("amt * 2", "'EUR'")
	d.refused(1, "a,10 b,-0.50 c,0", "", "replaying 2026-11-02 by its own plan")
	d.plan = strings.Replace(valued("amt", "'EUR'"), "amount:", "clean: [set amt = amt * 2], amount:", 1)
	d.run(1, "a,5 b,-0.50", "")
	if b := d.row("shop 1 b,-1"); b.State != "open" || d.row("shop 1 a,10").State != "cleared" {
		t.Errorf("a rule that changes the amount leaves %+v", b)
	}
}

func TestAReplayThatFailsChangesNothing(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1", "")
	d.run(2, "", "a,1")
	d.plan = strings.ReplaceAll(exact, "decimal(2)", "decimal(3)")
	d.refused(1, "a,1.125", "", "replaying 2026-11-02 by its own plan")
	d.expect("shop 1 a,1 cleared 2", "bank 2 a,1 paired 2")
}

func TestAwkwardTextIsCarriedExactly(t *testing.T) {
	for _, ref := range []string{"\"'=1,\r\n\"\"x\\\"", "a\x00b", "\u2028中"} {
		d := newDesk(t, exact)
		d.run(1, ref+",1", "")
		if r := d.run(2, "", ref+",1"); r.Open != 0 || r.Run.Figures.Matches != 1 {
			t.Errorf("%q leaves %d open", ref, r.Open)
		}
	}
}

func TestPartitionsAndWorkspacesAreApart(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1", "")
	d.args.Partition = "north"
	d.run(2, "", "a,1")
	d.expect("bank 2 a,1 open")
	d.args.Partition, d.Workspace = "", "other"
	d.run(2, "", "a,1")
	d.expect("bank 2 a,1 open")
}

func TestADateFarInTheFutureIsRefused(t *testing.T) {
	d := newDesk(t, exact)
	d.run(1, "a,1", "")
	p, err := plan.Load(filepath.Join(d.dir, "plan.yaml"), plan.Args{Date: "2926-11-02"})
	must(t, err)
	if _, err := daily.Record(t.Context(), d.Session, p, d.options); err == nil || !strings.Contains(err.Error(), "is in the future") {
		t.Errorf("got %v", err)
	}
}

// meanwhile has something happen between a run's reading of the books and its recording.
func (d *desk) meanwhile(happen func(*desk)) {
	other := *d
	other.dir = d.TempDir()
	other.options.Out = filepath.Join(other.dir, "out")
	d.options.Progress = func(string, float64) {
		if happen != nil {
			happen(&other)
			happen = nil
		}
	}
}

func TestRunsThatOverlap(t *testing.T) {
	d := newDesk(t, exact)
	d.meanwhile(func(d *desk) { d.run(1, "a,1", "") })
	d.says(d.run(2, "b,2", "a,1"), "matched the rows again")
	d.expect("shop 1 a,1 cleared 2", "bank 2 a,1 paired 2", "shop 2 b,2 open")

	d.options.Progress = nil
	d.meanwhile(func(d *desk) { d.run(3, "", "b,2") })
	d.says(d.run(3, "", "b,2"), "nothing changed")

	d.options.Progress = nil
	d.meanwhile(func(d *desk) { d.run(4, "c,3", "") })
	d.says(d.run(4, "d,4", ""), "restated 2026-11-04 of sb, as version 2")
	d.expect("shop 1 a,1 cleared 2", "bank 2 a,1 paired 2", "shop 2 b,2 cleared 3", "bank 3 b,2 paired 3", "shop 4 c,3 withdrawn 4", "shop 4 d,4 open")
}

func TestOccurrenceCountsOnlyIdenticalRows(t *testing.T) {
	d := newDesk(t, strings.Replace(exact, "shop.csv, fields: {ref: text, amt: decimal(2)}", "wide.csv, fields: {ref: text, amt: decimal(2), till: text, memo: text}", 1))
	run := func(rows string) *daily.Report {
		d.write("wide.csv", "ref,amt,till,memo\n"+strings.ReplaceAll(rows, " ", "\n"))
		return d.run(1, "", "")
	}
	if r := run("a,1,t,x a,1,t,y b,2,t,x a,1,t,x a,1,t, a,1,t,y"); r.Open != 6 {
		t.Fatalf("%d breaks are open", r.Open)
	}
	d.says(run("a,1,t,y a,1,t, a,1,t,y b,2,t,x a,1,t,x"), "shop: 0 rows added, 1 removed", "breaks: 1 withdrawn")
}

func TestManyBreaksAtOnce(t *testing.T) {
	d := newDesk(t, exact)
	var rows []string
	for i := range 5000 {
		rows = append(rows, fmt.Sprint(strings.Repeat("r", 250), i/2, ",1"))
	}
	all := strings.Join(rows, " ")
	d.says(d.run(1, all, ""), "5,000 breaks of its own")
	d.says(d.run(2, "", strings.Join(rows[1:], " ")), "5,000 open rows carried in and 4,999 cleared", "1 break, 0 pending")
	d.says(d.run(1, strings.Join(rows[100:], " "), ""), "100 removed", "99 breaks, 0 pending")
	d.audit()
}

func TestMoreBreaksVanishThanFitInMemory(t *testing.T) {
	daily.LeaveNoRoomForVanished(t)
	d := newDesk(t, exact)
	var rows []string
	for i := range 5000 {
		rows = append(rows, fmt.Sprint(i, ",1"))
	}
	d.run(1, strings.Join(rows, " "), "")
	d.says(d.run(1, strings.Join(rows[:3100], " "), strings.Join(rows[:3000], " ")), "breaks: 3,000 cleared, 1,900 withdrawn", "100 breaks, 0 pending")
	d.audit()
}

func TestTheSameFilesInAnotherPartitionDrawAWarning(t *testing.T) {
	d := newDesk(t, exact)
	d.args.Partition = "north"
	d.says(d.run(1, "a,1", "a,1"), "its first run")
	d.args.Partition = "south"
	if r := d.run(1, "b,1", "b,1"); r.Warnings != nil {
		t.Errorf("other rows give %q", r.Warnings)
	}
	d.args.Partition = ""
	d.says(d.run(1, "a,1", "a,1"), "sb (north) has the same rows of shop for 2026-11-01")
}
