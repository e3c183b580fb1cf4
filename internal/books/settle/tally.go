package settle

import (
	"slices"

	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/netting"
)

// tally adds up the changes to rows.
type tally struct {
	routes *ledger.Routes
	counts ledger.Counts
	totals []*ledger.Total // by route; nil for one that no change touched
	// debts are kept row by row only if sales and refunds must not offset each other.
	debts netting.Debts
	apart bool
	owed  []netting.Debt
}

func newTally(routes *ledger.Routes, apart bool) tally {
	return tally{routes: routes, debts: netting.Debts{}, apart: apart}
}

func (t *tally) add(_ *ledger.Row, cause ledger.Cause, legs []ledger.Leg) error {
	switch {
	case cause.Adjusts():
		t.counts.Adjusted++
	case cause == ledger.Release:
		t.counts.Released++
	default:
		t.counts.New++
	}
	t.addLegs(cause, legs)
	return nil
}

func (t *tally) addLegs(cause ledger.Cause, legs []ledger.Leg) {
	for _, leg := range legs {
		for int(leg.Route) >= len(t.totals) {
			t.totals = append(t.totals, nil)
		}
		if t.totals[leg.Route] == nil {
			t.totals[leg.Route] = &ledger.Total{Route: *t.routes.At(leg.Route)}
		}
		total := t.totals[leg.Route]
		if cause.Adjusts() {
			total.Adjusted = total.Adjusted.Add(leg.Amount)
		} else {
			total.Current = total.Current.Add(leg.Amount)
		}
		if t.apart {
			t.owe(&total.Route, leg.Amount)
		}
	}
	t.flush()
}

// owe notes an amount as two debts of the party that has the row's money. Until flush, those to one party offset each other.
func (t *tally) owe(r *ledger.Route, a money.Amount) {
	if r.Kind != ledger.Volume {
		t.offset(netting.Pair{Currency: r.Currency, From: r.Via, To: r.To}, a)
		t.offset(netting.Pair{Currency: r.Currency, From: r.Via, To: r.From}, a.Neg())
	}
}

func (t *tally) offset(p netting.Pair, a money.Amount) {
	for i := range t.owed {
		if t.owed[i].Pair == p {
			t.owed[i].Amount = t.owed[i].Amount.Add(a)
			return
		}
	}
	t.owed = append(t.owed, netting.Debt{Pair: p, Amount: a})
}

func (t *tally) flush() {
	for _, d := range t.owed {
		t.debts.Add(d.Pair, d.Amount)
	}
	t.owed = t.owed[:0]
}

// finish returns the totals that move money, and completes the debts.
func (t *tally) finish() (totals []ledger.Total) {
	for _, total := range t.totals {
		if total == nil || total.Kind == ledger.Volume {
			continue
		}
		if totals = append(totals, *total); !t.apart {
			t.owe(&total.Route, total.Current.Add(total.Adjusted))
			t.flush()
		}
	}
	slices.SortFunc(totals, func(a, b ledger.Total) int { return a.Compare(&b.Route) })
	return totals
}
