package cause

import (
	"math/big"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// amounts are totals by currency. The map is nil if they are not known.
type amounts struct {
	totals map[string]*big.Rat
	scale  int
}

func amountsOf(s *plan.Side, account *Account) amounts {
	if s.Amount == nil {
		return amounts{}
	}
	a := amounts{map[string]*big.Rat{}, int(s.Amount.Type.Scale)}
	for currency, t := range account.totals {
		units, fits := t.Value()
		if !fits {
			return amounts{}
		}
		a.totals[currency] = new(big.Rat).SetFrac(units.Big(), column.Pow10(a.scale).Big())
	}
	return a
}

// difference returns how far apart the sides of some pairs are. A pair has one currency.
func difference(sides [2]amounts, opposite bool) amounts {
	left, right := sides[plan.Left], sides[plan.Right]
	if left.totals == nil || right.totals == nil {
		return amounts{}
	}
	d := amounts{map[string]*big.Rat{}, max(left.scale, right.scale)}
	for currency, total := range left.totals {
		other := new(big.Rat)
		if r := right.totals[currency]; r != nil && opposite {
			other.Set(r)
		} else if r != nil {
			other.Neg(r)
		}
		d.totals[currency] = other.Abs(other.Add(other, total))
	}
	return d
}

// money lists the totals by currency, or else adds them up: a side without a currency has only borrowed its counterparts'.
func (a amounts) money(byCurrency bool) (m summary.Money) {
	if a.totals == nil {
		return m
	}
	all := new(big.Rat)
	if byCurrency {
		m.ByCurrency = map[string]string{}
	}
	for currency, total := range a.totals {
		if all.Add(all, total); byCurrency {
			m.ByCurrency[currency] = total.FloatString(a.scale)
		}
	}
	if len(m.ByCurrency) <= 1 {
		m.Amount = new(all.FloatString(a.scale))
	}
	return m
}
