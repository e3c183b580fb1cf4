// Package figures adds up the amounts of breaks, exactly and each currency apart, and lays them out for a terminal.
package figures

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/report"
)

// Sum adds decimal strings of any scale and size. The zero value is zero.
type Sum struct {
	units, term big.Int
	scale       int
}

// Add adds an amount, as the books spell it.
func (s *Sum) Add(amount string) error {
	whole, fraction, _ := strings.Cut(amount, ".")
	if _, ok := s.term.SetString(whole+fraction, 10); !ok {
		return fmt.Errorf("the stored amount %s of a break is damaged", fault.Quote(amount))
	}
	s.addTerm(len(fraction))
	return nil
}

func (s *Sum) addTerm(scale int) {
	for ; s.scale < scale; s.scale++ {
		s.units.Mul(&s.units, ten)
	}
	for range s.scale - scale {
		s.term.Mul(&s.term, ten)
	}
	s.units.Add(&s.units, &s.term)
}

var ten = big.NewInt(10)

// Negate changes the sign of what has been added so far.
func (s *Sum) Negate() { s.units.Neg(&s.units) }

// String has as many decimals as the finest of the terms.
func (s *Sum) String() string {
	unit := new(big.Int).Exp(ten, big.NewInt(int64(s.scale)), nil)
	return new(big.Rat).SetFrac(&s.units, unit).FloatString(s.scale)
}

// Total is the breaks of one side in one currency.
type Total struct {
	Side     string  `json:"side"`
	Currency string  `json:"currency"`
	Breaks   int64   `json:"breaks"`
	Amount   *string `json:"amount"` // nil if the side has none
}

func (t Total) String() string {
	if t.Amount == nil {
		return report.Counted(t.Breaks, "break", "breaks") + " in " + t.Side
	}
	return Money(*t.Amount, t.Currency) + " in " + t.Side
}

// Totals gather breaks by side and currency.
type Totals map[[2]string]*total

type total struct {
	breaks  int64
	sum     Sum
	hasSome bool
}

func (t Totals) of(key [2]string) *total {
	if t[key] == nil {
		t[key] = new(total)
	}
	return t[key]
}

// Add counts a break. Its amount is "" if it has none.
func (t Totals) Add(side, currency, amount string) error {
	one := t.of([2]string{side, currency})
	if one.breaks++; amount == "" {
		return nil
	}
	one.hasSome = true
	return one.sum.Add(amount)
}

// Merge adds other totals.
func (t Totals) Merge(others Totals) {
	for key, other := range others {
		one := t.of(key)
		one.breaks, one.hasSome = one.breaks+other.breaks, one.hasSome || other.hasSome
		one.sum.term.Set(&other.sum.units)
		one.sum.addTerm(other.sum.scale)
	}
}

// List returns the totals by side, then currency.
func (t Totals) List() []Total {
	list := []Total{}
	for _, key := range slices.SortedFunc(maps.Keys(t), func(a, b [2]string) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }) {
		one := Total{Side: key[0], Currency: key[1], Breaks: t[key].breaks}
		if t[key].hasSome {
			one.Amount = new(t[key].sum.String())
		}
		list = append(list, one)
	}
	return list
}
