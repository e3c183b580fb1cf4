package propose

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/cause"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/summary"
)

// nearMiss is the pairs that have the other equalities of a pass, and fail one of its conditions.
type nearMiss struct {
	base *plan.Pass
	*cause.Gauge
	pairs []cause.Pair // in no meaningful order; dates are days
}

// nearMisses yields them for each condition on numbers, or for each on dates.
func (s *sample) nearMisses(numbers bool) iter.Seq[nearMiss] {
	return func(yield func(nearMiss) bool) {
		for _, base := range s.bases {
			for _, c := range base.Where {
				g := s.gauges[c]
				if g == nil || s.isLabel(c) || numbers != (g.Unit == cause.Number) || numbers && base.IsGrouped() && !c.Summed || !slices.ContainsFunc(base.Where, s.isLabel) {
					continue
				}
				if miss := (nearMiss{base, g, s.pairsFailing(base, g)}); len(miss.pairs) > 0 && !yield(miss) {
					return
				}
			}
		}
	}
}

func (s *sample) pairsFailing(base *plan.Pass, g *cause.Gauge) (pairs []cause.Pair) {
	type share struct{ rows, values [2]int64 }
	shares := map[uint64]*share{}
	var keyer row.Keyer
	for side := range s.sides {
		var key []row.KeyPart
		var in expr.Input
		in[side] = &s.sides[side].batch
		rows := s.sides[side].all
		for _, c := range base.Where {
			if c.Kind == plan.Filter && c.Side == side && !c.Summed {
				rows = s.eval.Filter(c.Expr, in, rows)
			} else if c.Kind == plan.Equality && c != g.Condition && !c.Summed {
				key = append(key, row.KeyPart{Expr: c.Operands[side], NullsEqual: c.NullsEqual})
			}
		}
		values := s.values(side, g.Values[side])
		if g.Unit != cause.Number {
			values = s.values(side, cause.DateOf(g.Values[side]))
		}
		rows = keyer.Eval(&s.eval, key, in, rows)
		for i, hash := range keyer.Hashes() {
			if value, ok := g.Read(values, int(rows[i])); ok {
				one := cmp.Or(shares[hash], new(share))
				if shares[hash] = one; g.Condition.Summed || one.rows[side] == 0 {
					one.values[side] += value
				}
				one.rows[side]++
			}
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(shares)) {
		one := shares[hash]
		if min(one.rows[0], one.rows[1]) > 0 && (one.rows[0] == 1 || base.Many[0]) && (one.rows[1] == 1 || base.Many[1]) && (one.values[0] != one.values[1] || g.Unit == cause.Minutes) {
			pairs = append(pairs, cause.Pair{Values: one.values, Rows: max(one.rows[0], one.rows[1])})
		}
	}
	const mostPairs = 4096
	return pairs[:min(len(pairs), mostPairs)]
}

var chargeNames = map[string]string{
	summary.CauseFee: "fee", summary.CauseRate: "rate", summary.CauseRateAndFee: "rate and fee",
	summary.CauseSign: "flipped sign", summary.CauseFactor: "other scale",
}

// exactCharges allow for a constant fee or rate, a sign or a factor, and for nothing else.
func exactCharges(s *sample) (found []candidate) {
	for miss := range s.nearMisses(true) {
		for _, f := range cause.Formulas(miss.pairs, miss.Measure) {
			from, to := miss.Values[f.Base], miss.Values[1-f.Base]
			outcome := f.Apply(s.term(from))
			if f.PerRow {
				if from.Summed() == nil {
					continue
				}
				outcome = "sum(" + f.Apply(s.term(from.Summed())) + ")"
			}
			condition := outcome + " = " + s.spell(to)
			if f.Slack != "" {
				condition = fmt.Sprintf("abs(%s%s) <= %s", outcome, s.minus(to), f.Slack)
			}
			found = append(found, candidate{pass: s.loosened(chargeNames[f.Kind], miss.base, miss.Condition, condition), reason: f.Sentence, weak: f.Steep})
		}
		if slices.ContainsFunc(found, func(c candidate) bool { return !c.weak }) {
			break // the other passes get their turn on what this one leaves
		}
	}
	return found
}

// bound is a tolerance: so many hundredths of a unit, or so many thousandths of the left value.
type bound struct{ hundredths, thousandths int64 }

// bounds are the usual ones, about in order of width.
var bounds = []bound{{1, 0}, {2, 0}, {5, 0}, {10, 0}, {50, 0}, {100, 0}, {0, 1}, {200, 0}, {0, 5}, {500, 0}, {0, 10}, {1000, 0}, {0, 20}, {0, 30}, {2500, 0}, {0, 40}, {5000, 0}, {0, 50}}

// tolerances allow for small differences that vary, if there are few just beyond them.
func tolerances(s *sample) []candidate {
	var found ranking
	for miss := range s.nearMisses(true) {
		var most int64
		for _, b := range bounds {
			inside, expected := b.weigh(miss)
			if inside <= most+most/10+min(most, 1) || !cause.StandsOut(inside, expected, 1) {
				continue // a wider bound must gain more than a stray pair
			}
			most = inside
			left, limit := miss.Values[plan.Left], string(column.AppendNumber(nil, column.Int(b.hundredths), 2))
			words := limit
			if b.thousandths > 0 {
				limit = fmt.Sprintf("abs(%s) * %s", s.spell(left), strings.TrimRight(fmt.Sprintf("0.%03d", b.thousandths), "0"))
				words = strings.TrimSuffix(fmt.Sprintf("%d.%d", b.thousandths/10, b.thousandths%10), ".0") + "%"
			}
			condition := fmt.Sprintf("abs(%s%s) <= %s", s.spell(left), s.minus(miss.Values[plan.Right]), limit)
			found.add(int(inside), candidate{
				pass: s.loosened("tolerance", miss.base, miss.Condition, condition), weak: b.hundredths == 0 || b.hundredths > 5,
				reason: fmt.Sprintf("rows with the same key differ by at most %s", words),
			})
		}
	}
	return found.best()
}

// weigh counts the pairs within the bound, and estimates how many would be if their differences were arbitrary.
func (b bound) weigh(miss nearMiss) (inside int64, expected float64) {
	var beyond, shuffled, room float64
	for i, p := range miss.pairs {
		size := math.Abs(float64(p.Values[0]))
		width := float64(b.hundredths)*math.Pow10(miss.Scale-2) + size*float64(b.thousandths)/1000
		switch gap := math.Abs(float64(p.Values[0] - p.Values[1])); {
		case gap <= width:
			inside++
		case gap <= 3*width:
			beyond += 0.5
		}
		if other := miss.pairs[(i+1)%len(miss.pairs)]; other.Values[0] != p.Values[0] && math.Abs(float64(p.Values[0]-other.Values[1])) <= width {
			shuffled++
		}
		room += min(1, width/max(size, 1))
	}
	return inside, max(beyond, shuffled, room)
}

// dateWindows widen a condition on dates, in business days if weekends make the difference.
func dateWindows(s *sample) []candidate {
	var found ranking
	for miss := range s.nearMisses(false) {
		var lags, businessLags []int64
		for _, p := range miss.pairs {
			lags, businessLags = append(lags, p.Values[1]-p.Values[0]), append(businessLags, weekdaysTo(p.Values[1])-weekdaysTo(p.Values[0]))
		}
		w, held := windowOf(lags)
		if held <= len(lags)/2 {
			continue // the key recurs, or the dates have nothing to do with each other
		}
		first, second := s.spell(cause.DateOf(miss.Values[plan.Left])), s.spell(cause.DateOf(miss.Values[plan.Right]))
		propose := func(condition string, w window, unit string) candidate {
			return candidate{
				pass: s.loosened("wider dates", miss.base, miss.Condition, condition), weak: w.high-w.low > 10,
				reason: fmt.Sprintf("rows that otherwise match are up to %s apart", english.Plural(int(max(w.high, -w.low)), unit, "")),
			}
		}
		ways := []candidate{propose(w.spell(s.term(cause.DateOf(miss.Values[plan.Left])), second), w, "day")}
		if b, n := windowOf(businessLags); n >= held && b != (window{}) && b.high-b.low+2 <= w.high-w.low {
			ways = slices.Insert(ways, 0, propose(fmt.Sprintf("business_days(%s, %s) between %d and %d", first, second, b.low, b.high), b, "business day"))
		}
		found.add(held, ways...)
	}
	return found.best()
}

// weekdaysTo counts the days from Monday to Friday up to a date, from some Monday long ago.
func weekdaysTo(day int64) int64 {
	sinceMonday := day + 3 + 7*200_000
	return sinceMonday/7*5 + min(sinceMonday%7, 4)
}
