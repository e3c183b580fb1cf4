package provider

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/format/statement"
)

// running checks the balance that each row shows after itself. The balance
// before one row must be the balance after another, in whatever order they are listed.
type running struct {
	ends   map[balance]looseEnd
	gaveUp bool
	spans  map[string]*span // by currency
}

type balance struct {
	currency string
	amount   statement.Money
}

// looseEnd is a balance that rows have reached more often than left, or the reverse.
type looseEnd struct {
	balance
	reached int
	line    int64
}

// span is a currency's movements, and the first and last of its rows that show a balance.
type span struct {
	statement.Period
	first, last step
}

// step is the balances round one row.
type step struct{ before, after statement.Balance }

// add takes the table's record, whose balance, if it shows one, is under a heading.
func (r *running) add(t *table, heading, at, currency string, net statement.Money) {
	const mostEnds = 100_000
	if r.gaveUp || !t.has(heading) || !t.isSound() {
		return
	}
	if r.ends == nil {
		r.ends, r.spans = map[balance]looseEnd{}, map[string]*span{}
	}
	currency = strings.Clone(currency)
	s := r.spans[currency]
	if s == nil {
		s = new(span)
		r.spans[currency] = s
	}
	if s.Add(net); t.optionalMoney(heading) == "" {
		return
	}
	line, after := t.Line, t.money(heading)
	s.last.after = statement.Balance{Line: line, Amount: after, Currency: currency, Date: at}
	s.last.before = statement.Balance{Line: line, Amount: after.Sub(net), Currency: currency, Date: at}
	s.first = cmp.Or(s.first, s.last)
	for i, amount := range [...]statement.Money{after.Sub(net), after} {
		at := balance{currency, amount}
		if reached := r.ends[at].reached + 2*i - 1; reached == 0 {
			delete(r.ends, at)
		} else {
			r.ends[at] = looseEnd{at, reached, line}
		}
	}
	if len(r.ends)+len(r.spans) > mostEnds {
		r.ends, r.spans, r.gaveUp = nil, nil, true
		t.out.Warn(statement.Fault(line, "use the file as it was exported", "the rows are too far out of order for their balances to be checked"))
	}
}

// check allows each currency one opening balance and one closing one.
func (r *running) check(out statement.Output, account string) error {
	ends := slices.SortedFunc(maps.Values(r.ends), func(a, b looseEnd) int {
		return cmp.Or(cmp.Compare(a.line, b.line), a.reached-b.reached, a.amount.Sub(b.amount).Sign())
	})
	r.report(out, account, ends)
	openings := map[string]int{}
	for _, end := range ends {
		if end.reached > 0 {
			continue
		}
		if openings[end.currency] -= end.reached; openings[end.currency] > 1 {
			err := out.Disagree(statement.Fault(end.line, "rows may be missing or altered, so "+statement.AskAgain,
				"this row starts from a balance of %v %s, which no other row leaves", end.amount, end.currency))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// report gives each currency's balances. They are its loose ends if it has just two, and
// otherwise those of its earliest and latest rows.
func (r *running) report(out statement.Output, account string, ends []looseEnd) {
	byCurrency := map[string][]looseEnd{}
	for _, end := range ends {
		byCurrency[end.currency] = append(byCurrency[end.currency], end)
	}
	for _, currency := range slices.Sorted(maps.Keys(r.spans)) {
		s := r.spans[currency]
		if s.last.after.Date < s.first.after.Date {
			s.first, s.last = s.last, s.first
		}
		s.Account, s.Opening, s.Closing = account, s.first.before, s.last.after
		if own := byCurrency[currency]; len(own) == 2 {
			if own[0].reached > 0 {
				slices.Reverse(own)
			}
			s.Opening.Amount, s.Closing.Amount = own[0].amount, own[1].amount
		}
		out.Period(s.Period)
	}
}
