package workspace

import (
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/daily"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/trace"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

const payments = `name: pay
sides:
  shop:
    from: shop.csv
    fields: {ref: text, phone: text, amt: decimal(2)}
    amount: amt
    clean: ["set tail = substr(phone, 4)"]
  bank: {from: bank.csv, fields: {ref: text, msisdn: text, paid: decimal(2)}, amount: paid}
match:
  - {name: exact, where: [shop.ref = bank.ref], agree: [shop.amt = bank.paid, shop.phone = bank.msisdn]}
  - {name: caller, where: [shop.phone = bank.msisdn, shop.amt = bank.paid]}
`

// record runs a day in which every number has XYZ in it, and every amount 77.
func (o *office) record(s books.Session, more string) *daily.Report {
	o.Helper()
	dir := o.TempDir()
	tasktest.Write(o, dir, "plan.yaml", payments,
		"shop.csv", "ref,phone,amt\nA1,138XYZ1,1.77\nA2,138XYZ2,2.77\n,138XYZ3,3.77\n"+more,
		"bank.csv", "ref,msisdn,paid\nA1,138XYZ1,1.77\nA2,139XYZ2,5.77\n")
	p, err := plan.Load(filepath.Join(dir, "plan.yaml"), plan.Args{Date: tasktest.Date})
	must(o, err)
	report, err := daily.Record(o.Context(), s, p, engine.Options{Out: filepath.Join(dir, "out"), Workers: 1})
	must(o, err)
	return report
}

// everything is all that somebody is shown of the day, as text and as JSON.
func (o *office) everything(s books.Session) string {
	o.Helper()
	var out strings.Builder
	add := func(answer interface{ WriteText(io.Writer) error }, err error) {
		o.Helper()
		must(o, err)
		must(o, answer.WriteText(&out))
		must(o, json.NewEncoder(&out).Encode(answer))
	}
	all := breaks.Selection{All: true}
	add(breaks.List(o.Context(), s, breaks.Listing{}))
	stories, err := breaks.Show(o.Context(), s, all)
	for _, story := range stories {
		add(story, err)
		add(trace.Follow(o.Context(), s, trace.Query{Value: story.ID}))
	}
	add(trace.Follow(o.Context(), s, trace.Query{Value: "A1"}))
	all.DryRun = true
	add(breaks.WriteOff(o.Context(), s, all, "why"))
	return out.String()
}

func TestBreaksAreMasked(t *testing.T) {
	o, ctx := staffed(t), t.Context()
	li := o.as("li")
	o.record(li, "")
	equal(t, strings.Contains(o.everything(li), "139XYZ2"), true)
	mayHaveFiles := func(s books.Session, plan string) bool {
		may, err := access.MayHaveFiles(ctx, s, plan)
		must(t, err)
		return may
	}
	equal(t, mayHaveFiles(li, "pay"), true)

	o.release("plan pay.phone<ods.c.tel")
	o.mark(access.Masked, "ods.c.tel")
	equal(t, mayHaveFiles(li, "PAY") || mayHaveFiles(o.Session, "pay"), false)
	equal(t, mayHaveFiles(li, "other"), true)
	shown := o.everything(li)
	if strings.Contains(shown, "XYZ") || !strings.Contains(shown, `"key":"A2"`) || !strings.Contains(shown, "(shop 2.77, bank 5.77); shop.phone = bank.msisdn (****)") {
		t.Errorf("with the numbers masked:\n%s", shown)
	}
	count := func(f breaks.Filter) int {
		page, err := breaks.List(ctx, li, breaks.Listing{Filter: f})
		must(t, err)
		return len(page.Breaks)
	}
	equal(t, count(breaks.Filter{Search: "xyz"}), 0)
	equal(t, count(breaks.Filter{Search: "a2", MinAmount: "1"}), 2)
	refused(t, failure(breaks.List(ctx, li, breaks.Listing{Filter: breaks.Filter{Fields: map[string]string{"tail": "XYZ2"}}})), "is masked")
	found, err := trace.Follow(ctx, li, trace.Query{Value: "138XYZ1"})
	must(t, err)
	equal(t, len(found.Trails), 0)
	if restated := encode(o.record(li, "A4,138XYZ4,4.77\n")); strings.Contains(restated, "XYZ") || !strings.Contains(restated, "A4") {
		t.Errorf("the restatement: %s", restated)
	}

	o.grant("sensitive", "ods.c", "li")
	equal(t, count(breaks.Filter{Search: "xyz2"}), 2)
	equal(t, mayHaveFiles(li, "pay"), true)
	o.did(Mark(ctx, o.Session, Marking{Plan: "PAY", Columns: []string{"amt"}, As: access.Masked}))
	if shown := o.everything(li); strings.Contains(shown, ".77") || strings.Contains(shown, ".31") {
		t.Errorf("with the amounts masked:\n%s", shown)
	}
	refused(t, failure(breaks.List(ctx, li, breaks.Listing{Sort: breaks.ByAmount})), "are masked")
	refused(t, failure(breaks.List(ctx, li, breaks.Listing{Filter: breaks.Filter{MinAmount: "3"}})), "are masked")

	trial := li
	trial.Workspace += access.DevelopmentSuffix
	o.record(trial, "")
	equal(t, strings.Contains(o.everything(trial), ".77"), false)
	equal(t, mayHaveFiles(trial, "pay"), false)
	o.did(GrantTo(ctx, o.Session, Granting{To: []string{"li"}, Privileges: []string{"sensitive"}, Plans: []string{"pay"}}))
	equal(t, strings.Contains(o.everything(trial), "2.77"), true)
}

type noRules struct{}

func (noRules) Due(b *books.Break) string                    { return b.Date }
func (noRules) Apply(map[int64]*books.Shape, []*books.Break) {}

func TestALiveBreakShowsNoEvidence(t *testing.T) {
	o := staffed(t)
	seen := breaks.Sighting{
		Finding: digest.Of(nil)[:24], Date: tasktest.Date, Reason: "no_counterpart", Lines: "XYZ", Key: "A1, XYZ", Detail: "XYZ is late", Evidence: `{"phone":"XYZ"}`,
		Shape: &books.Shape{Side: "shop", Fields: []kept.Field{{Name: "ref"}, {Name: "phone"}}}, Cells: `["A1","XYZ"]`,
	}
	must(t, o.Write(t.Context(), "test", func(tx *books.Tx) error {
		series, err := tx.LiveSeries("pay", "")
		must(t, err)
		must(t, tx.Revise(series))
		return breaks.Report(tx, series, noRules{}, []breaks.Sighting{seen, {Finding: seen.Finding, Date: seen.Date, Ended: true, Detail: "XYZ came"}})
	}))
	o.did(Mark(t.Context(), o.Session, Marking{Plan: "pay", Columns: []string{"shop.phone"}, As: access.Masked}))
	stories, err := breaks.Show(t.Context(), o.Session, breaks.Selection{Filter: breaks.Filter{State: breaks.AnyState}})
	must(t, err)
	if shown := encode(stories); strings.Contains(shown, "XYZ") || !strings.Contains(shown, `"key":"A1, ****"`) {
		t.Error(shown)
	}
}
