// Package tally counts records and adds up money while a run goes on, proves
// that the figures agree, and turns them into the summary's totals.
//
// Each figure is counted where it arises and derived from no other, so that a
// row lost or doubled anywhere in between stops the run before it publishes.
package tally

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
)

// MostCurrencies bounds the totals that a run keeps. ISO 4217 has about 180.
const MostCurrencies = 1000

// Amounts are the amounts and currencies of some rows. Either may be nil.
type Amounts struct {
	Values, Currencies *column.Vector
}

// Currency returns row i's currency. A null one, or none, is "".
func (a Amounts) Currency(i int) string {
	if a.Currencies == nil || a.Currencies.IsNull(i) {
		return ""
	}
	return a.Currencies.Texts[i]
}

// Sums are totals by currency.
type Sums struct {
	totals map[string]*sum
	last   *sum
	// Unknown says that some amount could not be worked out, or that there are
	// more than MostCurrencies.
	Unknown bool
}

type sum struct {
	currency string
	column.Total
}

func (s *Sums) of(currency string) *sum {
	if s.last != nil && s.last.currency == currency {
		return s.last
	}
	if s.last = s.totals[currency]; s.last != nil {
		return s.last
	}
	s.last = &sum{currency: strings.Clone(currency)}
	switch {
	case len(s.totals) == MostCurrencies:
		s.Unknown = true
	case s.totals == nil:
		s.totals = map[string]*sum{s.last.currency: s.last}
	default:
		s.totals[s.last.currency] = s.last
	}
	return s.last
}

// Add adds row i's amount, unless it is null.
func (s *Sums) Add(a Amounts, i int) {
	if a.Values != nil && !a.Values.IsNull(i) {
		s.of(a.Currency(i)).Add(a.Values.Number(i))
	}
}

// AddRows adds the amounts of some rows.
func (s *Sums) AddRows(a Amounts, rows []int32) {
	if v := a.Values; v != nil && a.Currencies == nil && len(v.Nulls)+len(v.High) == 0 && len(rows) > 0 {
		var sum column.Int128 // which so many of 64 bits cannot overflow
		for _, r := range rows {
			sum = sum.Add(column.Int(v.Ints[r]))
		}
		s.of("").Add(sum)
		return
	}
	for _, r := range rows {
		s.Add(a, int(r))
	}
}

func (s *Sums) merge(other *Sums) {
	s.Unknown = s.Unknown || other.Unknown
	for currency, t := range other.totals {
		s.of(currency).Merge(t.Total)
	}
}

func (s *Sums) total(currency string) column.Total {
	if t := s.totals[currency]; t != nil {
		return t.Total
	}
	return column.Total{}
}
