package settle_test

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/column"
)

type noRules struct{}

func (noRules) Due(b *books.Break) string                    { return b.Date }
func (noRules) Apply(map[int64]*books.Shape, []*books.Break) {}

// matchLive has a watch report both rows of an order of acme's, and people match them by hand.
func (s *shop) matchLive(date, ref, amount string) {
	text := column.Type{Kind: column.Text}
	var sightings []breaks.Sighting
	for _, side := range []string{"shop", "bank"} {
		sightings = append(sightings, breaks.Sighting{
			Finding: side + ref, Date: date, Reason: "differs", Amount: amount, Currency: "EUR", Cells: `["` + ref + `","acme"]`,
			Shape: &books.Shape{Side: side, Fields: []kept.Field{{Name: "ref", Type: text}, {Name: "merchant", Type: text}}},
		})
	}
	s.must(s.ann.Write(s.Context(), "test", func(tx *books.Tx) error {
		series, err := tx.LiveSeries("orders", "")
		s.must(err)
		s.must(tx.Revise(series))
		return breaks.Report(tx, series, noRules{}, sightings)
	}))
	live := breaks.Selection{Filter: breaks.Filter{Live: true}}
	_, err := breaks.Match(s.Context(), s.ann, live, "")
	s.must(err)
	_, err = breaks.Approve(s.Context(), s.bob, live, "")
	s.must(err)
}

func TestOnlyTheNightlyResultIsSettled(t *testing.T) {
	s := newShop(t)
	s.matchLive("2026-11-01", "A1", "100.000")
	if _, err := s.prepare(plain, "2026-11-01"); err == nil || !strings.Contains(err.Error(), "only live results of orders") {
		t.Fatalf("a plan with no runs gives %v", err)
	}
	s.run("2026-11-01", "", "A1 acme 100 EUR", "shop: A2 acme 7 EUR")
	s.matchLive("2026-11-01", "A2", "7.000")
	done := s.settle(plain, "2026-11-01")
	if rows := strings.Split(strings.TrimSpace(s.export(done.ID)["statements/acme.rows.csv"]), "\n"); len(rows) != 2 || !strings.Contains(rows[1], "100") {
		t.Errorf("acme is paid for %q, want A1 once", rows[1:])
	}
	s.matchLive("2026-11-01", "A3", "9.000")
	if next := s.draft(plain, "2026-11-02"); next.ID != 0 {
		t.Errorf("a live match is owed: %+v", next)
	}
}
