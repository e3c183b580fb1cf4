package money

import "github.com/tieout/tieout/internal/column"

// Shares divide an amount so that the parts add up to it exactly.
type Shares struct {
	// Weights add up to Whole, which has at most MostDigits.
	Weights []uint64
	Whole   uint64
	// Last is the share that takes all that rounding towards zero leaves over, or LargestRemainder.
	Last int
}

// LargestRemainder gives one unit each to the shares that lost most, and among equals to the first.
const LargestRemainder = -1

// Part returns a * part / whole, rounded towards zero. All three Fit, and none is negative.
func (a Amount) Part(part, whole Amount) Amount {
	product, _ := column.Int128(a).Mul(column.Int128(part)) // 36 digits at most
	quotient, _ := divide(product, whole.Lo)
	return Amount(quotient)
}

// Allocate returns the parts of an amount that Fits, reusing the storage of parts.
func (s *Shares) Allocate(parts []Amount, a Amount) []Amount {
	var few [8]uint64
	parts, lost, left := parts[:0], few[:0], a.Abs()
	for _, weight := range s.Weights {
		product, _ := column.Int128(a.Abs()).Mul(column.Int128{Lo: weight}) // 36 digits at most
		part, rest := divide(product, s.Whole)
		parts, lost, left = append(parts, Amount(part)), append(lost, rest), left.Sub(Amount(part))
	}
	if s.Last != LargestRemainder {
		parts[s.Last], left = parts[s.Last].Add(left), Amount{}
	}
	for range left.Lo {
		most := 0
		for i := range lost {
			if lost[i] > lost[most] {
				most = i
			}
		}
		parts[most], lost[most] = parts[most].Add(Of(1)), 0
	}
	if a.IsNegative() {
		for i := range parts {
			parts[i] = parts[i].Neg()
		}
	}
	return parts
}
