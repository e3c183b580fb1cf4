package breaks

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/books/status"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/digest"
)

type noRules struct{}

func (noRules) Due(b *books.Break) string                    { return b.Date }
func (noRules) Apply(map[int64]*books.Shape, []*books.Break) {}

// seen is a sighting of a row such as shop:a, which has ended if it has no amount.
func seen(day int, name, amount string) Sighting {
	side, key, _ := strings.Cut(name, ":")
	return Sighting{
		Finding: digest.Of([]byte(name))[:24], Ended: amount == "", Date: shop.Date(day), Reason: "no_counterpart", Amount: amount, Currency: "EUR", Lines: key,
		Shape: &books.Shape{Side: side, Fields: []kept.Field{{Name: "ref", Type: column.Type{Kind: column.Text}}}}, Cells: `["` + key + `"]`,
	}
}

func (d *desk) report(sightings ...Sighting) {
	d.Helper()
	must(d, d.Write(d.Context(), "test", func(tx *books.Tx) error {
		series, err := tx.LiveSeries("p", d.partition)
		must(d, err)
		must(d, tx.Revise(series))
		_, err = tx.Log("test", "", nil)
		must(d, err)
		return Report(tx, series, noRules{}, sightings)
	}))
}

func TestAFindingHasOneBreak(t *testing.T) {
	d := newDesk(t)
	d.report(seen(1, "shop:a", "1.00"), seen(1, "shop:never", ""), seen(2, "shop:a", "2.50"), seen(1, "shop:b", "1.00"), seen(3, "shop:b", ""))
	d.report(seen(2, "shop:a", "2.50"))
	d.expect("shop:a open", "shop:b cleared 03")
	if a := d.list(Filter{MinAmount: "2"}); len(a) != 1 || a[0].Date != shop.Date(1) || *a[0].Amount != "2.50" || a[0].Version != 1 || !a[0].Live {
		t.Fatalf("the revised break is %+v", a)
	}
	d.run(2, "", "a,2.50") // no run carries it
	d.expect("shop:a open", "shop:b cleared 03", "bank:a pending")
	d.report(seen(4, "shop:b", "1.00"))
	d.expect("shop:a open", "shop:b open", "bank:a pending")

	if live, nightly := d.list(Filter{Live: true}), d.list(Filter{Nightly: true}); len(live) != 2 || len(nightly) != 1 {
		t.Errorf("%d are live and %d nightly", len(live), len(nightly))
	}
	r, err := status.Of(t.Context(), d.Session, status.Options{})
	if must(t, err); r.Open != 1 || r.LiveOpen != 2 || len(r.Plans) != 2 || r.Plans[0].Live || r.Plans[0].Breaks != 1 {
		t.Errorf("the status is %+v", r)
	}
	d.refused("ann", Match, d.pick("shop:a", "bank:a"), "", "one is live and one is a run's")
}

func TestADecisionStandsOnlyForWhatPeopleSaw(t *testing.T) {
	d := newDesk(t)
	d.report(seen(1, "shop:grows", "1"), seen(1, "shop:ends", "1"), seen(1, "shop:same", "1"), seen(1, "shop:back", "1"))
	d.do("ann", WriteOff, Selection{All: true}, "lost")
	d.report(seen(1, "shop:m", "5"), seen(1, "bank:m", "5"))
	d.do("ann", Match, d.pick("shop:m", "bank:m"), "")
	d.do("bob", Approve, ids("1", "2"), "")
	on := d.list(Filter{State: "matched"})[0].EndedOn

	d.report(seen(2, "shop:grows", "900"), seen(2, "shop:ends", ""), seen(2, "shop:same", "1"), seen(2, "shop:back", ""), seen(2, "shop:back", "1"), seen(2, "bank:m", "6"))
	d.expect("shop:grows open, flagged", "shop:ends written off "+on+", flagged", "shop:same written off "+on, "shop:back open, flagged", "shop:m open, flagged", "bank:m open, flagged")
	d.expectRequests(Approved, Undone)
	if _, err := Reopen(t.Context(), d.Session, d.pick("shop:ends", "shop:same"), ""); err != nil {
		t.Fatal(err)
	}
	d.expect("shop:grows open, flagged", "shop:ends cleared "+on+", flagged", "shop:same open", "shop:back open, flagged", "shop:m open, flagged", "bank:m open, flagged")
}

func TestAViolationShowsItsEvidence(t *testing.T) {
	d := newDesk(t)
	v := seen(1, "invariant/pool:gold", "1")
	v.Evidence = `{"paid":"1001.00","check":"a \u003c b"}`
	d.report(v, seen(1, "shop:a", "1"))
	d.refused("ann", Match, Selection{All: true}, "", "no counterpart to match")
	d.report(seen(2, "invariant/pool:gold", ""))
	stories, err := Show(t.Context(), d.Session, ids(strings.ToUpper(v.Finding)))
	must(t, err)
	var text strings.Builder
	must(t, stories[0].WriteText(&text))
	for _, want := range []string{"p (live)", `"paid": "1001.00"`, "a < b", "reported as open", "reported as cleared", v.Finding} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &text)
		}
	}
}

func TestALiveBreakCannotEnterAClosedPeriod(t *testing.T) {
	d := newDesk(t)
	d.run(5, "", "")
	d.report(seen(1, "shop:early", "1"))
	closing, err := period.Close(t.Context(), d.Session, period.Options{Through: shop.Date(5)})
	if must(t, err); len(closing.Closed) != 1 || closing.Closed[0].Open != 0 {
		t.Errorf("the close counts live breaks: %+v", closing.Closed)
	}
	d.partition = "new"
	d.report(seen(2, "shop:a", "1"), seen(3, "shop:a", ""))
	if a := d.list(Filter{State: string(books.Cleared)})[0]; a.Date != shop.Date(6) || a.EndedOn != shop.Date(6) {
		t.Errorf("it is dated %s, and cleared on %s", a.Date, a.EndedOn)
	}
}
