package proof

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/summary"
)

// figures are a summary's counts and amounts by name. Zeros are left out.
type figures map[string]*big.Rat

func label(parts ...string) string { return strings.Join(parts, " / ") }

func (f figures) get(name ...string) *big.Rat {
	if n := f[label(name...)]; n != nil {
		return n
	}
	return whole(0)
}

func (f figures) add(n *big.Rat, name ...string) {
	if f[label(name...)] = add(f.get(name...), n); f.get(name...).Sign() == 0 {
		delete(f, label(name...))
	}
}

func (f figures) count(n int, name ...string) { f.add(whole(n), name...) }

func (f figures) amount(a *string, name ...string) {
	if a != nil {
		f.add(rat(*a), name...)
	}
}

func (f figures) against(want figures) error {
	for _, name := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(f)), maps.Keys(want)))) {
		if a, b := f.get(name), want.get(name); a.Cmp(b) != 0 {
			return fmt.Errorf("the summary has %s for %q, want %s", a.FloatString(9), name, b.FloatString(9))
		}
	}
	return nil
}

// perCurrency puts the figures of a side without currencies under "".
func perCurrency[T any](by map[string]T, plain T) map[string]T {
	if len(by) == 0 {
		return map[string]T{"": plain}
	}
	return by
}

func amounts(m summary.Money) map[string]string {
	if m.Amount == nil {
		return m.ByCurrency
	}
	return perCurrency(m.ByCurrency, *m.Amount)
}

func figuresOf(s *summary.Summary) figures {
	f := figures{}
	for name, side := range s.Sides {
		for what, n := range map[string]int64{
			"read": side.Read, "rejected": side.Rejected, "dropped": side.Dropped,
			"matched": side.Matched, "unmatched": side.Unmatched, "breaks": side.Breaks,
		} {
			f.count(int(n), name, what)
		}
		for currency, t := range perCurrency(side.ByCurrency, side.Totals) {
			f.amount(t.MatchedAmount, name, "matched amount", currency)
			f.amount(t.UnmatchedAmount, name, "unmatched amount", currency)
			f.amount(t.TotalAmount, name, "total amount", currency)
		}
		for _, r := range side.Reasons {
			f.count(int(r.Breaks), name, r.Reason)
			for currency, a := range amounts(r.Money) {
				f.add(rat(a), name, r.Reason, "amount", currency)
			}
		}
		for _, d := range side.DroppedBy {
			f.count(int(d.Records), name, "dropped by", d.Rule)
		}
	}
	for _, p := range s.Passes {
		f.count(int(p.Matches), p.Name, "matches")
		f.count(int(p.Disagreeing), p.Name, "disagreeing")
		f.count(int(p.CutShort), p.Name, "cut short")
		f.count(int(p.OutOfSteps), p.Name, "out of steps")
		f.count(int(p.Suggestions), p.Name, "suggestions")
		for currency, t := range perCurrency(p.ByCurrency, p.PassTotals) {
			f.amount(t.LeftAmount, p.Name, s.Left, "amount", currency)
			f.amount(t.RightAmount, p.Name, s.Right, "amount", currency)
			f.amount(t.Difference, p.Name, "difference", currency)
		}
		for _, w := range s.Warnings {
			if strings.Contains(w, `"`+p.Name+`" paired rows of two currencies`) {
				f.count(1, p.Name, "pairs two currencies")
			}
		}
	}
	return f
}

// checkTotals checks what a summary's own figures must say of each other.
func checkTotals(s *summary.Summary, want figures) error {
	for name, side := range s.Sides {
		if len(side.ByCurrency) > 1 && side.Totals != (summary.Totals{}) {
			return fmt.Errorf("%s has a total across currencies", name)
		}
		for currency, t := range side.ByCurrency {
			if len(side.ByCurrency) == 1 && (side.TotalAmount == nil || *side.TotalAmount != *t.TotalAmount) {
				return fmt.Errorf("%s has only %q, but its plain total is not that currency's", name, currency)
			}
		}
	}
	for _, b := range s.Bridges {
		end := rat(b.From)
		for _, step := range b.Steps {
			end = add(end, rat(step.Amount))
		}
		from, to := want.get(s.Left, "total amount", b.Currency), want.get(s.Right, "total amount", b.Currency)
		if rat(b.From).Cmp(from) != 0 || rat(b.To).Cmp(to) != 0 || end.Cmp(to) != 0 {
			return fmt.Errorf("the bridge %+v does not lead from %s to %s", b, from.FloatString(9), to.FloatString(9))
		}
	}
	return nil
}

// checkDropped checks the amounts that a summary gives for its dropping rules.
func checkDropped(s *summary.Summary, want figures) error {
	for name, side := range s.Sides {
		for _, d := range side.DroppedBy {
			// The reference tells rules apart only by their text.
			if len(only(side.DroppedBy, func(other summary.Drop) bool { return other.Rule == d.Rule })) > 1 {
				continue
			}
			for currency, a := range amounts(d.Money) {
				if w := want.get(name, d.Rule, currency); rat(a).Cmp(w) != 0 {
					return fmt.Errorf("%s lost %s %s to %q, want %s", name, a, currency, d.Rule, w.FloatString(9))
				}
			}
		}
	}
	return nil
}
