package cause

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tieout/tieout/summary"
)

// fees returns the commonest differences.
func fees(pairs []Pair, of Measure) (all []*model) {
	const each = 8
	forms := []model{{}, {bySize: true}, {perRow: true}}
	if of.Unit != Number {
		forms = forms[:1]
	} else if of.Opposite {
		forms[0], forms[1] = forms[1], forms[0]
	}
	for _, form := range forms {
		form.kind = summary.CauseFee
		counts := map[int64]int{}
		for _, p := range pairs {
			if gap, _, _ := form.predict(p); !form.perRow {
				counts[gap]++
			} else if gap%p.Rows == 0 && abs(gap/p.Rows) < 1<<20 {
				counts[gap/p.Rows]++
			}
		}
		maps.DeleteFunc(counts, func(_ int64, n int) bool { return n < 2 })
		gaps := slices.SortedFunc(maps.Keys(counts), func(a, b int64) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
		for _, form.fixed = range gaps[:min(len(gaps), each)] {
			all = append(all, new(form))
		}
	}
	return all
}

// rates returns the commonest rate for each way to take and round one, the simplest first.
func rates(pairs []Pair) (all []*model) {
	for _, grain := range grains(pairs) {
		for _, r := range []rounding{nearest, down, up} {
			for base := range 2 {
				m := &model{kind: summary.CauseRate, base: base, grain: grain, rounding: r}
				if m.simplify(m.commonestRate(pairs), pairs); m.rate != 0 {
					all = append(all, m)
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *model) int { return digits(a.rate) - digits(b.rate) })
	return all
}

// grains returns the units to which differences may have been rounded. Yen in a
// column of two decimals are rounded to 100.
func grains(pairs []Pair) []int64 {
	found, coarser := []int64{1}, len(pairs)
	for grain := int64(10); grain <= 1e8 && coarser > 0; grain *= 10 {
		coarser = 0
		for _, p := range pairs {
			if p.Values[0]%grain == 0 && p.Values[1]%grain == 0 {
				coarser++
			}
		}
		if coarser >= 3 && coarser > len(pairs)/8 && len(found) < 5 {
			found = append(found, grain)
		}
	}
	return found
}

// commonestRate returns a rate within the most pairs' intervals: a rounded share allows many rates.
func (m *model) commonestRate(pairs []Pair) (rate int64) {
	var starts, ends []int64
	for _, p := range pairs {
		gap, _, _ := m.predict(p)
		base, halves := abs(p.Values[m.base]), 2*abs(gap)
		if base == 0 || gap >= base || gap/1000 < -base {
			continue
		}
		halves += [...]int64{nearest: 0, down: 1, up: -1}[m.rounding] * m.grain
		reach := m.grain * (1 + 2*drift(p.Rows))
		low, high := scale(max(halves-reach, 0), wholeRate, 2*base, down), scale(max(halves+reach, 0), wholeRate, 2*base, up)
		if gap < 0 {
			low, high = -high, -low
		}
		starts, ends = append(starts, low), append(ends, high)
	}
	slices.Sort(starts)
	slices.Sort(ends)
	deepest, ended := 0, 0
	for i, start := range starts {
		for ends[ended] < start {
			ended++
		}
		if depth := i + 1 - ended; depth > deepest {
			deepest, rate = depth, (start+ends[ended])/2
		}
	}
	return rate
}

// simplify gives the model the shortest rounding of a rate that fits about as many pairs as any.
func (m *model) simplify(rate int64, pairs []Pair) {
	var best, most int64
	for unit := int64(wholeRate); unit > 0; unit /= 10 {
		for _, r := range []rounding{nearest, down, up} {
			if m.rate = divide(rate, unit, r) * unit; m.rate == 0 || m.rate == best || m.rate >= wholeRate {
				continue
			}
			lead := most / 50
			if digits(m.rate) > 3 {
				lead++
			}
			if hits := m.hits(pairs); hits > most+lead {
				best, most = m.rate, hits
			}
		}
	}
	m.rate = best
}

// ratesWithFees tries every hundredth of a percent that a card might cost, and
// returns those that most often leave the same rest.
func ratesWithFees(pairs []Pair) (all []*model) {
	const mostPairs = 1024 // they are in no meaningful order
	pairs = pairs[:min(len(pairs), mostPairs)]
	for base := range 2 {
		if m := commonestRest(pairs, base); m != nil {
			all = append(all, m)
		}
	}
	return all
}

func commonestRest(pairs []Pair, base int) (best *model) {
	const hundredth, highest, largestFee, largestValue = wholeRate / 10_000, 1500, 1 << 14, 1 << 50
	type charge struct{ value, gap, rows int64 }
	var charges []charge
	for _, p := range pairs {
		gap, _, _ := (&model{kind: summary.CauseRateAndFee, base: base}).predict(p)
		if value := abs(p.Values[base]); gap > 0 && value < largestValue && gap < value/5+largestFee*p.Rows {
			charges = append(charges, charge{value, gap, p.Rows})
		}
	}
	counts, most := make([]uint16, largestFee), uint16(2)
	var rests []int64
	for rate := int64(1); rate <= highest && len(charges) > int(most); rate++ {
		for _, c := range charges {
			rest := c.gap - (c.value*rate+5000)/10_000
			if c.rows > 1 {
				fee := divide(rest, c.rows, nearest)
				if abs(rest-fee*c.rows) > drift(c.rows) {
					continue
				}
				rest = fee
			}
			if rest <= 0 || rest >= largestFee {
				continue
			}
			rests, counts[rest] = append(rests, rest), counts[rest]+1
			if n := counts[rest]; n > most || n == most && best != nil && digits(rate) < digits(best.rate) {
				most, best = n, &model{kind: summary.CauseRateAndFee, base: base, rate: rate * hundredth, grain: 1, fixed: rest, perRow: c.rows > 1}
			}
		}
		for _, rest := range rests {
			counts[rest] = 0
		}
		rests = rests[:0]
	}
	return best
}
