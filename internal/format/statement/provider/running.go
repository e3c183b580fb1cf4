package provider

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/format/statement"
)

// running checks the balance that each row shows after itself. The balance
// before one row must be the balance after another, in whatever order they are listed.
type running struct {
	ends   map[balance]looseEnd
	gaveUp bool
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

func (r *running) add(out statement.Output, line int64, currency string, net, after statement.Money) {
	const mostEnds = 100_000
	if r.gaveUp {
		return
	}
	if r.ends == nil {
		r.ends = map[balance]looseEnd{}
	}
	for i, amount := range [...]statement.Money{after.Sub(net), after} {
		at := balance{currency, amount}
		if reached := r.ends[at].reached + 2*i - 1; reached == 0 {
			delete(r.ends, at)
		} else {
			r.ends[at] = looseEnd{at, reached, line}
		}
	}
	if len(r.ends) > mostEnds {
		r.ends, r.gaveUp = nil, true
		out.Warn(statement.Fault(line, "use the file as it was exported", "the rows are too far out of order for their balances to be checked"))
	}
}

// check allows each currency one opening balance and one closing one.
func (r *running) check(out statement.Output) error {
	ends := slices.SortedFunc(maps.Values(r.ends), func(a, b looseEnd) int {
		return cmp.Or(cmp.Compare(a.line, b.line), a.reached-b.reached, a.amount.Sub(b.amount).Sign())
	})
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
