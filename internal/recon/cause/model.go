package cause

import (
	"cmp"
	"math/bits"

	"github.com/tieout/tieout/summary"
)

// Pair is two breaks, or two groups of them, that are about the same thing but apart in some Measure.
type Pair struct {
	Values [2]int64
	Rows   int64 // in the larger of its groups, or 1
}

// rounding says what becomes of a fraction of the last place.
type rounding uint8

const (
	nearest rounding = iota
	down
	up
)

// A rate is held in units of its eighth decimal place.
const (
	ratePlaces = 8
	wholeRate  = 100_000_000
)

// model is a rule by which one value of a pair would follow from the other.
type model struct {
	kind string // of summary.Cause, as if the values were amounts
	base int    // the side from whose value the other's follows

	factor int64 // the base is so many times the other
	place  int64 // the power of ten of the lower of two swapped digits

	// The other value is lower by a rate of the base, rounded to a grain, and by a fixed part.
	rate, grain, fixed int64
	rounding           rounding
	perRow             bool // of a group, for the fixed part
	bySize             bool // the fixed part is taken off the value without its sign

	cause *Cause
}

// predict returns a figure of the pair, what the model expects it to be, and by
// how much it may miss. The expected figure is 0 if the model does not apply.
func (m *model) predict(p Pair) (actual, expected, slack int64) {
	base, other := p.Values[m.base], p.Values[1-m.base]
	if m.kind == summary.CauseSign {
		return other, -base, 0
	}
	if base < 0 && (m.kind != summary.CauseFee || m.bySize) {
		base, other = -base, -other
	}
	switch m.kind {
	case summary.CauseFactor:
		// A lone digit that was rounded could have come from anything.
		if base%m.factor == 0 || base >= 10*m.factor {
			expected = divide(base, m.factor, nearest)
		}
		return other, expected, 0
	case summary.CauseTransposedAmount:
		high, low := base/m.place/10, base/m.place%10
		if high >= 10 || high > 0 && low > 0 {
			expected = (high%10 - low) * 9 * m.place
		}
		return base - other, expected, 0
	}
	if expected = m.fixed; m.perRow {
		expected *= p.Rows
	}
	if m.rate != 0 {
		expected += m.share(base)
		slack = m.grain * drift(p.Rows)
		// Programs differ in where they round an exact half.
		if base-other == expected-m.grain*int64(cmp.Compare(m.rate, 0)) && m.rounding == nearest && m.isHalfway(base) {
			expected = base - other
		}
	}
	return base - other, expected, slack
}

func (m *model) fits(p Pair) bool {
	actual, expected, slack := m.predict(p)
	return expected != 0 && abs(actual-expected) <= slack
}

// share returns the rate of a value that is not negative.
func (m *model) share(value int64) int64 {
	share := scale(value, abs(m.rate), wholeRate*m.grain, m.rounding) * m.grain
	if m.rate < 0 {
		return -share
	}
	return share
}

func (m *model) isHalfway(value int64) bool {
	high, low := bits.Mul64(uint64(value), uint64(abs(m.rate)))
	return 2*bits.Rem64(high, low, uint64(wholeRate*m.grain)) == uint64(wholeRate*m.grain)
}

// drift is how many grains the rounded shares of so many rows may be from the
// share of their sum: half a grain each, but seven standard deviations at most.
func drift(rows int64) (grains int64) {
	for grains < rows/2 && grains*grains < 4*rows {
		grains++
	}
	return grains
}

// scale returns x * by / over. None is negative, and a result past 2^61 is cut to that.
func scale(x, by, over int64, r rounding) int64 {
	const most = 1 << 61
	high, low := bits.Mul64(uint64(x), uint64(by))
	if high >= uint64(over) {
		return most
	}
	whole, rest := bits.Div64(high, low, uint64(over))
	if r == up && rest > 0 || r == nearest && 2*rest >= uint64(over) {
		whole++
	}
	return int64(min(whole, most))
}

// divide rounds the size of x / over, and keeps its sign.
func divide(x, over int64, r rounding) int64 {
	if x < 0 {
		return -scale(-x, 1, over, r)
	}
	return scale(x, 1, over, r)
}

// digits counts those of x, less any zeros at its end.
func digits(x int64) (n int) {
	for x = abs(x); x > 0; x /= 10 {
		if n > 0 || x%10 != 0 {
			n++
		}
	}
	return n
}
