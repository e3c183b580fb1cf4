package booking

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/settle"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func TestNothingIsPaidTwice(t *testing.T) {
	g := newRig(t, "  match: {reconcile: plan.yaml}\n  pay: {settle: {terms: terms.yaml, approval: wait}}", filePlan)
	const first, second = "2026-11-29", "2026-11-30"
	book := func(date, rows string) {
		g.deliver(date, rows, rows)
		g.succeeds(g.newRun("match", date), "")
	}
	waits := func(r *task.Run, id int) *task.Run {
		t.Helper()
		if later, ok := errors.AsType[*task.Later](g.attempt(r)); !ok || !strings.Contains(later.Why, fmt.Sprint("approve ", id)) || strings.Contains(fmt.Sprint(r.Result.Files), "payments") {
			t.Fatal(later, r.Result)
		}
		return r
	}
	approve := func(id int64) {
		_, err := settle.Approve(t.Context(), bookstest.As(g.site.Books, "bob"), id, "")
		bookstest.Must(t, err)
	}
	book(first, "B,10.00\n")
	r := waits(waits(g.newRun("pay", first), 1), 1)
	waits(g.newRun("pay", first), 1) // as after a kill
	approve(1)
	paid := fmt.Sprint(g.succeeds(r, "settlement=1 state=approved amount_EUR=10.00").Result.Files)
	if again := fmt.Sprint(g.succeeds(g.newRun("pay", first), "settlement=1").Result.Files); again != paid || !strings.Contains(paid, "pain.001/acquirer.xml") {
		t.Error(paid, again)
	}
	another := g.newRun("pay", first)
	if another.RunID++; g.succeeds(another, "settlement=1 files=0").Result.Files != nil {
		t.Error("another run passes on the same payment")
	}

	book(first, "B,12.50\n")
	r = waits(g.newRun("pay", first), 2)
	_, err := settle.Discard(t.Context(), g.site.Books, 2)
	bookstest.Must(t, err)
	g.stops(r, "discarded")

	r = waits(g.newRun("pay", first), 3)
	book(second, "C,1.00\n")
	later := waits(g.newRun("pay", second), 4)
	waits(r, 4)
	waits(g.newRun("pay", first), 4)
	late := g.newRun("pay", second)
	late.Began = late.Began.AddDate(0, 0, -8)
	g.stops(late, "deadline")
	approve(4)
	if g.succeeds(later, "amount_EUR=3.50"); g.succeeds(r, "settlement=4").Result.Files != nil {
		t.Error("two runs pass on one payment")
	}
	if owed, err := settle.Owed(t.Context(), g.site.Books, ""); err != nil || owed.Parties[1].Net != "13.50" {
		t.Error(owed, err)
	}
}

func TestAMonthIsSettledOnceItIsOver(t *testing.T) {
	for date, want := range map[string]string{"2026-11-29": "2026-10-31", "2026-11-30": "2026-11-30", "2027-01-01": "2026-12-31", "2028-02-29": "2028-02-29"} {
		if got := (&settlement{isMonthly: true}).through(date); got != want {
			t.Errorf("%s: %s", date, got)
		}
	}
}

func TestAFaultOfTheTermsIsNotRetried(t *testing.T) {
	g := newRig(t, "  match: {reconcile: plan.yaml}\n  pay: {settle: terms.yaml}", filePlan)
	g.deliver(tasktest.Date, "B,10.00\n", "B,10.00\n")
	g.succeeds(g.newRun("match", tasktest.Date), "")
	for want, change := range map[string][2]string{"no account into which to pay": {"payee: merchant", "payee: \"'nobody'\""}, "has no side": {"side: bank", "side: till"}} {
		tasktest.Write(t, g.flow.Dir, "terms.yaml", strings.Replace(someTerms, change[0], change[1], 1))
		g.stops(g.newRun("pay", tasktest.Date), want)
	}
}
