package cause

import (
	"slices"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// search returns the models that some pairs bear out, in the order in which to try them.
// Without a reference, some pairs are unrelated rows, whose dates are often close.
func search(pairs []Pair, of Measure, most int, referenced bool) (found []*model) {
	var doubt float64
	if of.Unit != Number && !referenced {
		doubt = 0.25
	}
	accept := func(m *model) {
		m.cause, found = m.describe(of), append(found, m)
		pairs = slices.DeleteFunc(pairs, m.fits)
	}
	for _, m := range slips(of.Unit) {
		hits := m.hits(pairs)
		if hits > 0 && isNoAccident(hits, m.byChance(pairs)+doubt) && (of.Unit != Number || isNoAccident(hits, m.byRecurrence(pairs))) {
			accept(m)
		}
	}
	for len(found) < most {
		m := bestCharge(pairs, of)
		if m == nil {
			break
		}
		accept(m)
	}
	if of.Unit == Number {
		for _, m := range transpositions(pairs) {
			accept(m)
		}
	}
	return found
}

// isNoAccident is for models that were not fitted to the pairs, and which one pair can bear out.
func isNoAccident(hits int64, expected float64) bool { return StandsOut(hits, expected, 0.2) }

// slips are the mistakes that have no figure to be found.
func slips(unit Unit) (all []*model) {
	switch unit {
	case Days:
		return []*model{{kind: summary.CauseFee, fixed: -1}, {kind: summary.CauseFee, fixed: 1}}
	case Number:
		all = append(all, &model{kind: summary.CauseSign})
		for _, factor := range []int64{100, 10, 1000} {
			all = append(all, &model{kind: summary.CauseFactor, factor: factor, base: plan.Right}, &model{kind: summary.CauseFactor, factor: factor})
		}
	}
	return all
}

// transpositions weighs each place by itself: small random differences often swap the last two digits, and never the first.
func transpositions(pairs []Pair) []*model {
	var likely, sure []*model
	var allHits int64
	var allExpected float64
	trials := 0.2 + float64(min(len(pairs), 100))/20 // one swap says less among many pairs that nothing explains
	for place := int64(1); place < 1e17; place *= 10 {
		m := &model{kind: summary.CauseTransposedAmount, place: place}
		hits, expected := m.hits(pairs), m.byChance(pairs)
		if allExpected += expected; hits > 0 && float64(hits) >= contrast*expected {
			likely, allHits = append(likely, m), allHits+hits
		}
		if StandsOut(hits, expected, trials) {
			sure = append(sure, m)
		}
	}
	if StandsOut(allHits, allExpected, trials) {
		return likely
	}
	return sure
}

func isTransposed(p Pair) bool {
	place, gap := int64(1), abs(p.Values[0]-p.Values[1])
	if gap%9 != 0 {
		return false
	}
	for gap /= 9; gap >= 10; gap /= 10 {
		place *= 10
	}
	return (&model{kind: summary.CauseTransposedAmount, place: place}).fits(p)
}

// bestCharge returns the fee or rate that explains the most pairs, or nil. The
// simpler of two wins unless the other is clearly better.
func bestCharge(pairs []Pair, of Measure) (best *model) {
	var most int64
	consider := func(candidates []*model, lead int64) {
		for _, m := range candidates {
			hits := m.hits(pairs)
			if (best == nil || hits > most+most/50+lead) && m.isBorneOut(pairs, of.Unit) {
				best, most = m, hits
			}
		}
	}
	beatable := func() bool { return of.Unit == Number && most+most/50 < int64(len(pairs)) }
	if consider(fees(pairs, of), 0); beatable() {
		consider(rates(pairs), 0)
	}
	if beatable() {
		consider(ratesWithFees(pairs), 2)
	}
	return best
}
