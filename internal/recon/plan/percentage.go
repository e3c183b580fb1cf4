package plan

import (
	"fmt"
	"math/big"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// allowance is rate times the larger of two operands, plus floor.
type allowance struct{ rate, floor *big.Rat }

func fixedAllowance(floor *big.Rat) *allowance {
	return &allowance{new(big.Rat), new(big.Rat).Abs(floor)}
}

func (a *allowance) times(k *big.Rat) *allowance {
	if a == nil {
		return nil
	}
	k = new(big.Rat).Abs(k)
	return &allowance{new(big.Rat).Mul(a.rate, k), new(big.Rat).Mul(a.floor, k)}
}

// plus is at least as large as either. Both may be nil, for no known bound.
func (a *allowance) plus(b *allowance) *allowance {
	if a == nil || b == nil {
		return nil
	}
	return &allowance{new(big.Rat).Add(a.rate, b.rate), new(big.Rat).Add(a.floor, b.floor)}
}

func (a *allowance) or(b *allowance) *allowance {
	if a == nil || b == nil {
		return nil
	}
	return &allowance{larger(a.rate, b.rate), larger(a.floor, b.floor)}
}

func larger(x, y *big.Rat) *big.Rat {
	if x.Cmp(y) > 0 {
		return x
	}
	return y
}

// lastPlace is the most that rounding to a type can add.
func lastPlace(t column.Type) *big.Rat {
	return new(big.Rat).SetFrac(big.NewInt(1), column.Pow10(int(t.Scale)).Big())
}

func isCall(e *expr.Expr, name string) bool { return e.Op == expr.Call && e.Name == name }

// allowanceOf bounds the size of e in terms of the operands, or returns nil.
func (d *difference) allowanceOf(e *expr.Expr) *allowance {
	e = bare(e)
	switch id := fingerprint(e); {
	case constant(e) != nil:
		return fixedAllowance(constant(e))
	case id == fingerprint(bare(d.operands[Left])) || id == fingerprint(bare(d.operands[Right])):
		return &allowance{big.NewRat(1, 1), new(big.Rat)}
	case isCall(e, "abs"):
		return d.allowanceOf(e.Args[0])
	case isCall(e, "round"), isCall(e, "trunc"):
		if len(e.Args) == 2 && e.Args[1].Value.Number.Hi < 0 {
			return nil
		}
		return d.allowanceOf(e.Args[0]).plus(fixedAllowance(lastPlace(e.Type)))
	case isCall(e, "greatest"), isCall(e, "least"):
		a := d.allowanceOf(e.Args[0])
		for _, arg := range e.Args[1:] {
			a = a.or(d.allowanceOf(arg))
		}
		return a
	case e.Op == expr.Add, e.Op == expr.Sub:
		return d.allowanceOf(e.Args[0]).plus(d.allowanceOf(e.Args[1]))
	}
	if inner, k, slop := scaled(e); inner != e {
		return d.allowanceOf(inner).times(k).plus(fixedAllowance(slop))
	}
	return nil
}

// scaled takes constant factors off e, which is then inner times k, give or take slop.
func scaled(e *expr.Expr) (inner *expr.Expr, k, slop *big.Rat) {
	factor, rounding := big.NewRat(1, 1), new(big.Rat)
	switch {
	case e.Op == expr.Neg:
		inner, factor = e.Args[0], big.NewRat(-1, 1)
	case e.Op == expr.Mul && constant(e.Args[0]) != nil:
		inner, factor = e.Args[1], constant(e.Args[0])
	case e.Op == expr.Mul && constant(e.Args[1]) != nil:
		inner, factor = e.Args[0], constant(e.Args[1])
	case e.Op == expr.Div && constant(e.Args[1]) != nil && !isZero(e.Args[1]):
		inner, factor, rounding = e.Args[0], new(big.Rat).Inv(constant(e.Args[1])), lastPlace(e.Type)
	default:
		return e, factor, rounding
	}
	inner, k, slop = scaled(inner)
	return inner, k.Mul(k, factor), slop.Add(slop.Mul(slop, new(big.Rat).Abs(factor)), rounding)
}

func numbersApart(gap *expr.Expr) (d difference, ok bool) {
	d, ok = separate(terms(nil, gap, 1, oneSided))
	return d, ok && d.operands[Left].Type.IsNumber()
}

// asPercentage recognises a tolerance that grows with the amounts.
func asPercentage(c *Condition) bool {
	var d difference
	var a *allowance
	switch e := c.Expr; e.Op {
	case expr.Le, expr.Lt:
		d, a = boundedGap(e.Args[0], e.Args[1])
	case expr.Ge, expr.Gt:
		d, a = boundedGap(e.Args[1], e.Args[0])
	case expr.Between:
		var ok bool
		if d, ok = numbersApart(e.Args[0]); ok {
			a = d.allowanceOf(e.Args[1]).or(d.allowanceOf(e.Args[2]))
		} else if e.Args[0].Op == expr.Div {
			d, a = ratioBetween(e.Args[0], constant(e.Args[1]), constant(e.Args[2]))
		} else {
			d, a = betweenMultiples(e.Args[0], e.Args[1], e.Args[2])
		}
	}
	if a == nil || a.rate.Sign() == 0 || a.rate.Cmp(big.NewRat(9, 10)) > 0 {
		return false
	}
	floor := new(big.Rat).Quo(a.floor, lastPlace(d.operands[Left].Type))
	if new(big.Rat).Quo(floor, a.rate).Cmp(new(big.Rat).SetInt(widest)) > 0 {
		return false
	}
	c.Kind, c.Operands, c.Shown, c.Rate, c.Floor = Percentage, d.operands, d.shown, a.rate, floor
	c.Distance = must(expr.BuildCall("abs", must(expr.Build(expr.Sub, d.operands[Left], d.operands[Right]))))
	return true
}

// boundedGap reads abs(a - b) <= bound, abs(a - b) / abs(a) <= bound, abs((a - b) / a) <= bound and abs(a / b - 1) <= bound.
func boundedGap(size, bound *expr.Expr) (d difference, a *allowance) {
	size, k, slop := scaled(size)
	if k.Sign() <= 0 {
		return d, nil
	}
	var gap, quotient *expr.Expr
	switch {
	case isCall(size, "abs") && size.Args[0].Op == expr.Sub && size.Args[0].Args[0].Op == expr.Div && constant(size.Args[0].Args[1]) != nil:
		middle, reach := constant(size.Args[0].Args[1]), constant(bound)
		if reach == nil {
			return d, nil
		}
		reach.Quo(reach.Add(reach, slop), k)
		return ratioBetween(size.Args[0].Args[0], new(big.Rat).Sub(middle, reach), middle.Add(middle, reach))
	case isCall(size, "abs") && size.Args[0].Op == expr.Div:
		gap, quotient = size.Args[0].Args[0], size.Args[0]
	case isCall(size, "abs"):
		gap = size.Args[0]
	// Under a divisor that may be negative, any gap would do.
	case size.Op == expr.Div && isCall(size.Args[0], "abs") && isCall(size.Args[1], "abs"):
		gap, quotient = size.Args[0].Args[0], size
	default:
		return d, nil
	}
	d, ok := numbersApart(gap)
	if !ok {
		return d, nil
	}
	if a = d.allowanceOf(bound).plus(fixedAllowance(slop)).times(k.Inv(k)); a == nil || quotient == nil {
		return d, a
	}
	if a.rate.Sign() != 0 {
		return d, nil
	}
	return d, d.allowanceOf(quotient.Args[1]).times(new(big.Rat).Add(a.floor, lastPlace(quotient.Type)))
}

// betweenMultiples reads a between b * 0.97 and b.
func betweenMultiples(subject, low, high *expr.Expr) (d difference, a *allowance) {
	base, from, lowSlop := scaled(low)
	other, to, highSlop := scaled(high)
	if fingerprint(base) != fingerprint(other) {
		return d, nil
	}
	d, a = multipleOf(subject, base, from, to)
	return d, a.plus(fixedAllowance(larger(lowSlop, highSlop)))
}

// Multiples returns the side of a and the two factors, if c is a between b * 0.97 and b * 0.99.
// That side's operand then lies between those multiples of the other, give or take Floor.
func (c *Condition) Multiples() (side int, factors []*big.Rat) {
	if c.Kind != Percentage || c.Expr.Op != expr.Between || !oneSided(c.Expr.Args[0]) {
		return 0, nil
	}
	for _, bound := range c.Expr.Args[1:] {
		_, k, _ := scaled(bound)
		factors = append(factors, k.Abs(k))
	}
	side, _ = soleSide(c.Expr.Args[0])
	return side, factors
}

// ratioBetween reads a / b between 0.97 and 1.
func ratioBetween(quotient *expr.Expr, from, to *big.Rat) (d difference, a *allowance) {
	if from == nil || to == nil {
		return d, nil
	}
	d, a = multipleOf(quotient.Args[0], quotient.Args[1], from, to)
	return d, a.plus(&allowance{lastPlace(quotient.Type), new(big.Rat)})
}

// multipleOf bounds the gap between base and a subject that is from one multiple of it to another.
func multipleOf(subject, base *expr.Expr, from, to *big.Rat) (d difference, a *allowance) {
	if from.Sign() != to.Sign() || from.Sign() == 0 || !subject.Type.IsNumber() || !base.Type.IsNumber() {
		return d, nil
	}
	d, ok := separate([]term{{1, subject}, {-from.Sign(), base}})
	if !ok {
		return d, nil
	}
	beyond := func(k *big.Rat) *big.Rat { return k.Abs(k.Sub(k.Abs(k), big.NewRat(1, 1))) }
	return d, &allowance{larger(beyond(from), beyond(to)), new(big.Rat)}
}

// warnOfSignedDivisor catches abs(a - b) / a <= 0.01, which any refund meets.
func (l *loader) warnOfSignedDivisor(c *Condition) {
	if e := c.Expr; e.Op == expr.Le || e.Op == expr.Lt {
		size, _, _ := scaled(e.Args[0])
		if size.Op == expr.Div && isCall(size.Args[0], "abs") && size.Args[1].Op == expr.Field && !oneSided(size.Args[0]) {
			l.warn(c.Place, fmt.Sprintf("where %s is negative, any pair meets %s, and no index serves it", size.Args[1], excerpt(c.Text)), fmt.Sprintf("divide by abs(%s)", size.Args[1]))
		}
	}
}
