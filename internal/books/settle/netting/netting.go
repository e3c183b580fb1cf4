// Package netting turns debts into payments. Whatever the method, each party ends up with
// the same balance in each currency, and the same debts give the same payments in the same order.
package netting

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books/settle/money"
)

// Pair is one direction between two parties, in one currency.
type Pair struct {
	Currency string `json:"currency"`
	From     string `json:"from"`
	To       string `json:"to"`
}

// Debt is an amount above zero that one party owes another.
type Debt struct {
	Pair
	Amount money.Amount `json:"amount"`
}

// Debts add up what is owed in each direction.
type Debts map[Pair]money.Amount

// Add notes a debt. A negative one is owed the other way.
func (d Debts) Add(p Pair, a money.Amount) {
	if a.IsNegative() {
		p.From, p.To, a = p.To, p.From, a.Neg()
	}
	if p.From != p.To && !a.IsZero() {
		d[p] = d[p].Add(a)
	}
}

// Gross returns the debts as they are.
func (d Debts) Gross() (payments []Debt) {
	for p, a := range d {
		payments = append(payments, Debt{p, a})
	}
	slices.SortFunc(payments, func(a, b Debt) int {
		return cmp.Or(cmp.Compare(a.Currency, b.Currency), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return payments
}

// Bilateral leaves one payment between each two parties.
func (d Debts) Bilateral() []Debt {
	net := Debts{}
	for p, a := range d {
		if rest := a.Sub(d[Pair{p.Currency, p.To, p.From}]); !rest.IsNegative() {
			net.Add(p, rest)
		}
	}
	return net.Gross()
}

// Through has each party pay its balance to a clearing party, or receive it from there.
func (d Debts) Through(clearing string) []Debt {
	net := Debts{}
	for currency, balances := range d.balances() {
		for _, b := range balances {
			net.Add(Pair{currency, clearing, b.party}, b.owed)
		}
	}
	return net.Gross()
}

type balance struct {
	party string
	owed  money.Amount // to the party
}

// balances returns, by currency and in order of party, those that are not zero.
func (d Debts) balances() map[string][]balance {
	sums := map[string]map[string]money.Amount{}
	for p, a := range d {
		if sums[p.Currency] == nil {
			sums[p.Currency] = map[string]money.Amount{}
		}
		in := sums[p.Currency]
		in[p.From], in[p.To] = in[p.From].Sub(a), in[p.To].Add(a)
	}
	balances := map[string][]balance{}
	for currency, in := range sums {
		for _, party := range slices.Sorted(maps.Keys(in)) {
			if !in[party].IsZero() {
				balances[currency] = append(balances[currency], balance{party, in[party]})
			}
		}
	}
	return balances
}
