package plan

import (
	"math/big"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// estimate is a number to within slop, as a constant plus multiples of sums and of a target's values.
type estimate struct {
	many           int // the side that is summed
	parts          []part
	constant, slop big.Rat
}

type part struct {
	of     *expr.Expr
	factor *big.Rat
}

// add adds k times e, and reports whether e is of that form.
func (s *estimate) add(e *expr.Expr, k *big.Rat) bool {
	times := func(x *big.Rat) *big.Rat { return new(big.Rat).Mul(x, k) }
	round := func(by *big.Rat) { s.slop.Add(&s.slop, new(big.Rat).Abs(times(by))) }
	inner, factor, slop := scaled(e)
	switch {
	case !e.Type.IsNumber():
		return false
	case constant(e) != nil:
		s.constant.Add(&s.constant, times(constant(e)))
		return true
	case inner != e:
		round(slop)
		return s.add(inner, times(factor))
	case e.Op == expr.Add:
		return s.add(e.Args[0], k) && s.add(e.Args[1], k)
	case e.Op == expr.Sub:
		return s.add(e.Args[0], k) && s.add(e.Args[1], new(big.Rat).Neg(k))
	case e.Summed() != nil, reads(e) == 1<<(1-s.many):
		if i := slices.IndexFunc(s.parts, func(p part) bool { return fingerprint(p.of) == fingerprint(e) }); i >= 0 {
			s.parts[i].factor.Add(s.parts[i].factor, k)
		} else {
			s.parts = append(s.parts, part{e, new(big.Rat).Set(k)})
		}
		return true
	case e.Op == expr.Cast, (isCall(e, "round") || isCall(e, "trunc")) && (len(e.Args) == 1 || e.Args[1].Value.Number.Hi >= 0), isCall(e, "floor"), isCall(e, "ceil"):
		round(lastPlace(e.Type))
		return s.add(e.Args[0], k)
	}
	return false
}

// gapOf estimates a - b, or returns nil.
func gapOf(a, b *expr.Expr, many int) *estimate {
	s := &estimate{many: many}
	if !s.add(a, big.NewRat(1, 1)) || !s.add(b, big.NewRat(-1, 1)) {
		return nil
	}
	return s
}

// looseBand returns a tolerance on plain sums that holds wherever a condition on rounded or divided ones does, or nil.
func looseBand(e *expr.Expr, many int) *expr.Expr {
	var above, below *estimate // the condition has one at least 0, and the other at most
	b, isBand := asBand(e)
	switch {
	case isBand:
		zero := expr.Constant(column.Value{}, column.Type{Kind: column.Integer})
		if above, below = gapOf(b.sum, zero, many), gapOf(b.sum, zero, many); above != nil {
			above.constant.Sub(&above.constant, b.low)
			below.constant.Sub(&below.constant, b.high)
		}
	case e.Op == expr.Eq:
		above = gapOf(e.Args[0], e.Args[1], many)
		below = above
	case e.Op == expr.Between:
		above, below = gapOf(e.Args[0], e.Args[1], many), gapOf(e.Args[0], e.Args[2], many)
	}
	if above == nil || below == nil || len(above.parts) == 0 ||
		!slices.EqualFunc(above.parts, below.parts, func(p, q part) bool { return fingerprint(p.of) == fingerprint(q.of) && p.factor.Cmp(q.factor) == 0 }) {
		return nil
	}
	return above.within(new(big.Rat).Neg(new(big.Rat).Add(&above.constant, &above.slop)), new(big.Rat).Sub(&below.slop, &below.constant))
}

// within builds the condition that the parts add up to from low to high, scaled so that every factor is whole.
func (s *estimate) within(low, high *big.Rat) *expr.Expr {
	const places, largestScale = 6, 1_000_000_000
	scale := big.NewRat(1, 1)
	for _, p := range s.parts {
		scale.Mul(scale, new(big.Rat).SetInt(new(big.Rat).Mul(p.factor, scale).Denom()))
	}
	fits := scale.Cmp(big.NewRat(largestScale, 1)) <= 0
	number := func(x *big.Rat, t column.Type, outward int64) *expr.Expr {
		n, ok := column.FromBig(new(big.Int).Add(roundInward(new(big.Rat).Mul(x, scale), t, 1, false), big.NewInt(outward)))
		fits = fits && ok
		return expr.Constant(column.Value{Number: n}, t)
	}
	var multiples []term
	for _, p := range s.parts {
		multiples = append(multiples, term{1, must(expr.Build(expr.Mul, p.of, number(p.factor, column.Type{Kind: column.Integer}, 0)))})
	}
	band, err := expr.Build(expr.Between, total(multiples, 1), number(low, column.DecimalType(places), 0), number(high, column.DecimalType(places), 1))
	if err != nil || !fits {
		return nil
	}
	return band
}
