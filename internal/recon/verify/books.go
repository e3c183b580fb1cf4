package verify

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/summary"
)

// account is something that is counted and added up.
type account struct {
	of          topic
	side, which int
}

type topic int

const (
	ofTable   topic = iota // records, by kind of table
	ofReason               // breaks
	ofRule                 // dropped records
	ofUnknown              // those of them whose amount could not be worked out
	ofAlike                // matches in one currency, by pass
	ofCrossed              // matches across two
	ofHeld                 // breaks that took part in no pass
	ofUnequal              // matches with a difference
)

// books are one worker's accounts, or all of them once merged.
type books map[account]*balance

type balance struct {
	count  int64
	totals map[string]*column.Total // by currency
}

func (b books) balance(a account) *balance {
	found := b[a]
	if found == nil {
		found = &balance{totals: map[string]*column.Total{}}
		b[a] = found
	}
	return found
}

// mostCurrencies are totalled. A run stops at more, unless a rule drops them, and then gives that rule no amount.
const mostCurrencies = 1000

func (b *balance) total(currency string) *column.Total {
	found := b.totals[currency]
	if found == nil {
		if found = new(column.Total); len(b.totals) <= mostCurrencies {
			b.totals[strings.Clone(currency)] = found
		}
	}
	return found
}

func (b books) count(a account, n int64) { b.balance(a).count += n }

func (b books) add(a account, currency string, n int64, amount column.Value) {
	to := b.balance(a)
	if to.count += n; !amount.Null {
		to.total(currency).Add(amount.Number)
	}
}

func (b books) merge(other books) {
	for a, from := range other {
		b.count(a, from.count)
		for currency, total := range from.totals {
			b[a].total(currency).Merge(*total)
		}
	}
}

// currencies returns, in order, those in which the accounts have any amount.
func (b books) currencies(accounts ...account) (names []string) {
	for _, a := range accounts {
		names = slices.AppendSeq(names, maps.Keys(b.balance(a).totals))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// money is an exact amount, and the decimal places with which it is written.
type money struct {
	*big.Rat
	scale int
}

// sum returns an account's total in one currency. The amount gives its scale.
func (b books) sum(a account, currency string, amount *expr.Expr) money {
	var units column.Int128
	if total := b.balance(a).totals[currency]; total != nil {
		units, _ = total.Value() // a run stops at a total that does not fit
	}
	scale := int(amount.Type.Scale)
	return money{new(big.Rat).SetFrac(units.Big(), column.Pow10(scale).Big()), scale}
}

func (m money) plus(n money) money {
	return money{new(big.Rat).Add(m.Rat, n.Rat), max(m.scale, n.scale)}
}
func (m money) negated() money { return money{new(big.Rat).Neg(m.Rat), m.scale} }
func (m money) text() *string  { return new(m.FloatString(m.scale)) }

// perCurrency gives figures as the summary does: plain if there are not several currencies, and by currency if asked.
func perCurrency[T any](currencies []string, byCurrency bool, figures func(currency string) T) (plain T, each map[string]T) {
	if len(currencies) <= 1 {
		plain = figures(strings.Join(currencies, ""))
	}
	if byCurrency {
		each = map[string]T{}
		for _, currency := range currencies {
			each[currency] = figures(currency)
		}
	}
	return plain, each
}

// large is a break that may be among a side's largest.
type large struct {
	size  column.Int128
	order int64
	summary.Break
}

const mostLargest = 10

func compareLarge(a, b large) int { return cmp.Or(b.size.Cmp(a.size), cmp.Compare(a.order, b.order)) }

func (c *checker) offerLarge(b *batch, i int) {
	s, list := b.side, c.largest[b.side.Index]
	amount, currency := b.money(i)
	l := large{size: amount.Number.Abs(), order: b.order(i)}
	at, _ := slices.BinarySearchFunc(list, l, compareLarge)
	if at == mostLargest {
		return
	}
	l.Break = summary.Break{Lines: s.Names.Brief(&c.Lister, l.order, b.others(i)), Reason: reasons[b.fates[i].reason], Currency: strings.Clone(currency)}
	if !amount.Null {
		l.Amount = new(string(b.amounts.Append(nil, i)))
	}
	c.largest[s.Index] = slices.Insert(list, at, l)[:min(len(list)+1, mostLargest)]
}
