package breaks

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest/shop"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/period"
	"github.com/tieout/tieout/internal/column"
)

// seen is a sighting of the shop's row with a key, which has found its counterpart if cents is 0.
func seen(position int64, day int, key string, cents int64) Sighting {
	s := Sighting{Side: "shop", PrimaryKey: key, Date: shop.Date(day), Position: position, Reason: "no_counterpart"}
	if cents != 0 {
		s.Rows = new(kept.Rows)
		s.Rows.Reset(&kept.Shape{Side: "shop", Fields: []kept.Field{{Name: "ref", Type: column.Type{Kind: column.Text}}}, Amount: column.DecimalType(2)}, 1)
		s.Rows.Fields.Cols[0].Set(0, column.Value{Text: key})
		s.Rows.Amount.Set(0, column.Value{Number: column.Int(cents)})
	}
	return s
}

// report also replays the sightings, which must change nothing.
func (d *desk) report(sightings ...Sighting) {
	d.Helper()
	for _, replay := range []bool{false, true} {
		before := d.state()
		_, err := Report(d.Context(), d.Session, "p", d.partition, sightings...)
		if must(d, err); replay && d.state() != before {
			d.Fatal("a replay changed the books")
		}
	}
}

func TestAKeyHasOneBreak(t *testing.T) {
	d := newDesk(t)
	d.run(1, "", "")
	d.report(seen(1, 1, "a", 100), seen(2, 1, "never", 0), seen(3, 2, "a", 250), seen(4, 1, "b", 100), seen(5, 3, "b", 0))
	d.expect("shop:a open", "shop:b cleared 03")
	if a := d.list(Filter{MinAmount: "2"}); len(a) != 1 || a[0].Date != shop.Date(1) || *a[0].Amount != "2.50" || a[0].Version != 2 {
		t.Fatalf("the revised break is %+v", a)
	}
	d.run(2, "", "a,2.50") // no run carries it
	d.report(seen(4, 1, "b", 100))
	d.expect("shop:a open", "shop:b cleared 03", "bank:a pending")
	d.report(seen(6, 4, "b", 100))
	d.expect("shop:a open", "shop:b open", "bank:a pending")
}

func TestAStreamOnlyFlagsWhatPeopleEnded(t *testing.T) {
	d := newDesk(t)
	d.run(1, "", "")
	d.report(seen(0, 1, "a", 100), seen(0, 1, "b", 100), seen(0, 1, "c", 100))
	d.do("ann", WriteOff, Selection{All: true}, "lost")
	d.do("bob", Approve, ids("1"), "")
	d.report(seen(0, 2, "a", 900), seen(0, 2, "b", 0), seen(0, 2, "c", 100))
	d.expect("shop:a written off 01, flagged", "shop:b written off 01, flagged", "shop:c written off 01")
	d.do("ann", Reopen, d.pick("shop:c"), "")
	d.run(2, "", "c,1")
	d.expect("shop:a written off 01, flagged", "shop:b written off 01, flagged", "shop:c open", "bank:c pending")
}

func TestANewPartitionCannotWriteIntoAClosedPeriod(t *testing.T) {
	d := newDesk(t)
	d.run(5, "", "")
	_, err := period.Close(t.Context(), d.Session, period.Options{Through: shop.Date(5)})
	must(t, err)
	d.partition = "new"
	d.report(seen(1, 2, "a", 100), seen(2, 3, "a", 0))
	if a := d.list(Filter{State: string(books.Cleared)})[0]; a.Date != shop.Date(6) || a.EndedOn != shop.Date(6) {
		t.Errorf("it is dated %s, and cleared on %s", a.Date, a.EndedOn)
	}
	if _, err := Report(t.Context(), d.Session, "p", "", seen(3, 7, "b", 100), seen(4, 7, "", 100)); err == nil || !strings.Contains(err.Error(), "primary key") {
		t.Errorf("a row with no key gives %v", err)
	}
	d.expect("shop:a cleared 06")
}
