package match

import (
	"math/big"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
)

// scale places the operands of a tolerance on a line, on which a left row's place
// minus that of any candidate is from low to high.
//
// For a percentage the line is logarithmic, which makes its width constant. That
// only narrows the search: the condition itself is still tested, exactly.
type scale struct {
	*plan.Condition
	low, high column.Int128
	origin    column.Int128 // of a percentage: added to a size, so that its fixed part is a percentage too
}

const logBits = 32

func newScale(c *plan.Condition) *scale {
	if c == nil {
		return nil
	}
	s := &scale{Condition: c, low: c.Low, high: c.High}
	if c.Kind == plan.Percentage {
		// With the origin added, the smaller size is at least 1-Rate of the larger, and log's slope at x is below 2/x.
		s.origin = above(new(big.Rat).Quo(c.Floor, c.Rate))
		s.high = above(new(big.Rat).Mul(overRest(c.Rate, c), big.NewRat(2<<logBits, 1))).Add(column.Int(2))
		s.low = s.high.Neg()
	}
	return s
}

// partners returns bounds on the operands that can meet a condition with one of the given side.
func partners(c *plan.Condition, side int, operand column.Int128) (from, to column.Int128) {
	if c.Kind != plan.Percentage {
		return around(side, operand, c.Low, c.High)
	}
	subject, factors := c.Multiples()
	if factors == nil {
		reach := reachOf(c, operand)
		return operand.Sub(reach), operand.Add(reach)
	}
	var ends []*big.Rat
	for _, k := range factors {
		for _, slop := range []*big.Rat{c.Floor, new(big.Rat).Neg(c.Floor)} {
			if x := new(big.Rat).SetInt(operand.Big()); side == subject {
				ends = append(ends, x.Quo(x.Add(x, slop), k))
			} else {
				ends = append(ends, x.Add(x.Mul(x, k), slop))
			}
		}
	}
	least, most := slices.MinFunc(ends, (*big.Rat).Cmp), slices.MaxFunc(ends, (*big.Rat).Cmp)
	return floor(new(big.Rat).Neg(least)).Neg(), floor(most)
}

// reachOf returns a gap that no pair with this operand exceeds, if it meets a percentage.
func reachOf(c *plan.Condition, operand column.Int128) column.Int128 {
	allowed := new(big.Rat).Mul(c.Rate, new(big.Rat).SetInt(operand.Abs().Big()))
	return above(overRest(allowed.Add(allowed, c.Floor), c))
}

// overRest returns x / (1 - Rate).
func overRest(x *big.Rat, c *plan.Condition) *big.Rat {
	return new(big.Rat).Quo(x, new(big.Rat).Sub(big.NewRat(1, 1), c.Rate))
}

// above returns the next whole number after x, which is not negative and has at most 38 digits.
func above(x *big.Rat) column.Int128 { return floor(x).Add(column.Int(1)) }

func floor(x *big.Rat) column.Int128 {
	n, _ := column.FromBig(new(big.Int).Div(x.Num(), x.Denom()))
	return n
}

// place never falls as x rises.
func (s *scale) place(x column.Int128) column.Int128 {
	if s.Kind != plan.Percentage {
		return x
	}
	place := column.Int(log(x.Abs().Add(s.origin)) - log(s.origin))
	if x.Hi < 0 {
		return place.Neg()
	}
	return place
}

// log is the binary logarithm of x, in fixed point, drawn straight between the powers of two.
func log(x column.Int128) int64 {
	power := x.BitLen() - 1
	leading := x.Lo << max(0, logBits-power)
	if power > logBits {
		leading = x.ShiftRight(power - logBits).Lo
	}
	return int64(power)<<logBits + int64(leading)
}

// around returns the places of the candidates of a row of the given side.
func around(side int, place, low, high column.Int128) (from, to column.Int128) {
	if side == plan.Left {
		return place.Sub(high), place.Sub(low)
	}
	return place.Add(low), place.Add(high)
}
