package record_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/watch/job"
	. "github.com/tieout/tieout/internal/watch/record/recordtest"
)

const ruled = `
partition: north
timezone: Asia/Shanghai
cutoff: "17:00"
grace: 2
window: 1m
sides:
  shop: {from: {http: true, lateness: 1s}, fields: {ref: text, at: timestamp, total: decimal(2)}, time: at, amount: total}
  bank: {from: {http: true, lateness: 1s}, fields: {ref: text, at: timestamp, paid: decimal(2)}, time: at, amount: paid}
match: [where: [shop.ref = bank.ref, total = -paid]]
breaks:
`

func TestThePlanDatesAndRulesLiveBreaks(t *testing.T) {
	t.Parallel()
	r := New(t, ruled+"  - {assign_by: \"'team ' || ref\", side: bank, when: 10 / paid > 0}")
	row := func(ref, paid string, at int64) job.Finding {
		f := Break(ref, at)
		f.Amount, f.Fields = paid, []job.Field{{Name: "paid", Type: column.DecimalType(2), Value: &paid}, {Name: "ref", Type: column.Type{Kind: column.Text}, Value: &ref}}
		return f
	}
	expect := func(want map[string]string) {
		t.Helper()
		got := map[string]string{}
		Must(t, breaks.Each(t.Context(), r.Books(), breaks.Listing{Filter: breaks.Filter{State: breaks.AnyState, Partition: "north"}}, func(i *breaks.Item) error {
			got[i.Lines] = fmt.Sprintf("%s %s %s, %s, %t", i.Date, i.Due, i.State, i.Assignee, i.Flag != "")
			return nil
		}))
		if !maps.Equal(got, want) {
			t.Fatalf("the breaks are\n%q\nwant\n%q", got, want)
		}
	}
	stop := r.Start(r.Board)
	const year = 365 * 86_400 // so that no clock has these pending
	r.Record(At(1), row("a", "5.00", At(-year-3601)), row("b", "0.01", At(-year)), row("c", "0.00", At(-year)))
	want := map[string]string{"a": "2025-11-30 2025-12-02 open, team a, false", "b": "2025-12-01 2025-12-03 open, team b, false", "c": "2025-12-01 2025-12-03 open, , true"}
	expect(want)

	Must(t, stop())
	r.Start(r.Process(r.Watch.Books, ruled+"  - {write_off: 0.05, when: ref <> 'c' and age > 2}"))
	for at := int64(2); r.States(r.Board)["b"] == "open" && at < 200; at++ { // the review takes turns with the lots
		r.Record(At(at))
	}
	want["b"] = "2025-12-01 2025-12-03 written_off, team b, false"
	expect(want)
	r.Audit()
}
