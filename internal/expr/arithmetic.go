package expr

import (
	"cmp"
	"fmt"
	"math"
	"math/big"

	"github.com/tieout/tieout/internal/column"
)

// Each kernel first tries the whole batch in 64 bits, noting overflow without
// a branch, and does it again in 128 if there was any.

func add(c call) {
	a, b := c.args[0], c.args[1]
	common := c.e.Type
	if isMoment(a.t) && isMoment(b.t) {
		common, _ = Common(a.t, b.t)
	}
	x, y := c.scaled(a, common, c.rows), c.scaled(b, common, c.rows)
	subtract := c.e.Op == Sub
	if x.isWide() || y.isWide() || !addInts(c.out.Ints, x.v.Ints, x.mask, y.v.Ints, y.mask, subtract, c.rows) {
		for _, r := range c.rows {
			if sum, fits := c.addWide(x.number(r), y.number(r), r); fits {
				c.out.SetNumber(int(r), sum)
			} else {
				c.overflow(c.out, r, c.operation(r))
			}
		}
	}
	if isMoment(c.e.Type) {
		for _, r := range c.rows {
			if !inCalendar(c.out.Number(int(r)), c.e.Type) && !c.out.IsNull(int(r)) {
				c.outsideCalendar(r, c.operation(r))
			}
		}
	}
}

func addInts(out, xs []int64, xMask int32, ys []int64, yMask int32, subtract bool, rows []int32) (ok bool) {
	var overflow int64
	if subtract {
		for _, r := range rows {
			x, y := xs[r&xMask], ys[r&yMask]
			out[r] = x - y
			overflow |= (x ^ y) & (x ^ (x - y))
		}
	} else {
		for _, r := range rows {
			x, y := xs[r&xMask], ys[r&yMask]
			out[r] = x + y
			overflow |= (x ^ (x + y)) & (y ^ (x + y))
		}
	}
	return overflow >= 0
}

// addWide adds or subtracts the scaled operands of row r.
func (c *call) addWide(x, y column.Int128, r int32) (column.Int128, bool) {
	if !x.Fits() || !y.Fits() { // scaling overflowed, but the terms may still cancel
		p, q := c.alignBig(r)
		if c.e.Op == Sub {
			q.Neg(q)
		}
		return column.FromBig(p.Add(p, q))
	}
	if c.e.Op == Sub {
		y = y.Neg()
	}
	sum := x.Add(y)
	return sum, sum.Fits()
}

func (c *call) alignBig(r int32) (x, y *big.Int) {
	a, b, scale := c.args[0], c.args[1], c.e.Type.Scale
	return shiftBig(a.number(r), int(scale-a.t.Scale)), shiftBig(b.number(r), int(scale-b.t.Scale))
}

func multiply(c call) {
	a, b := c.args[0], c.args[1]
	if !a.isWide() && !b.isWide() && multiplyInts(c.out.Ints, a.v.Ints, a.mask, b.v.Ints, b.mask, c.rows) {
		return
	}
	for _, r := range c.rows {
		if product, fits := a.number(r).Mul(b.number(r)); fits {
			c.out.SetNumber(int(r), product)
		} else {
			c.overflow(c.out, r, c.operation(r))
		}
	}
}

func multiplyInts(out, xs []int64, xMask int32, ys []int64, yMask int32, rows []int32) (ok bool) {
	var overflow int64
	for _, r := range rows {
		product, over := multiply64(xs[r&xMask], ys[r&yMask])
		out[r] = product
		overflow |= over
	}
	return overflow == 0
}

func divideRows(c call) {
	a, b := c.args[0], c.args[1]
	places := divisionPlaces + int(b.t.Scale)
	if !a.isWide() && !b.isWide() && places <= maxPlaces64 &&
		divideInts(c.out.Ints, a, int64(column.Pow10(places).Lo), b.v.Ints, b.mask, c.rows) {
		return
	}
	for _, r := range c.rows {
		if b.number(r) == zero {
			c.divisionByZero(r)
		} else if q, fits := quotient(a.number(r), b.number(r), places); fits {
			c.out.SetNumber(int(r), q)
		} else {
			c.overflow(c.out, r, c.operation(r))
		}
	}
}

// maxPlaces64 is the largest power of ten that an int64 holds.
const maxPlaces64 = 18

// divideInts computes a * by / ys, rounded half away from zero.
func divideInts(out []int64, a operand, by int64, ys []int64, yMask int32, rows []int32) (ok bool) {
	xs := a.v.Ints
	for _, r := range rows {
		x, overflow := multiply64(xs[r&a.mask], by)
		y := ys[r&yMask]
		if overflow != 0 || y == 0 || x == math.MinInt64 {
			return false
		}
		n, d := uint64(max(x, -x)), uint64(max(y, -y))
		q, sign := int64((n+d/2)/d), (x^y)>>63
		out[r] = q ^ sign - sign
	}
	return true
}

func modulo(c call) {
	x, y := c.scaled(c.args[0], c.e.Type, c.rows), c.scaled(c.args[1], c.e.Type, c.rows)
	for _, r := range c.rows {
		var rest column.Int128
		switch a, b := x.number(r), y.number(r); {
		case b == zero:
			c.divisionByZero(r)
		case a.Fits() && b.Fits():
			_, rest = divide(a, b)
		default:
			p, q := c.alignBig(r)
			rest, _ = column.FromBig(p.Rem(p, q)) // no larger than the operand that was not scaled
		}
		c.out.SetNumber(int(r), rest)
	}
}

func negate(c call) { changeSign(c, -1) }

func absolute(c call) { changeSign(c, 0) }

// changeSign negates the negative values, and the others too if always is -1.
func changeSign(c call, always int64) {
	a := c.args[0]
	if !a.isWide() {
		out, xs, overflow := c.out.Ints, a.v.Ints, int64(0)
		for _, r := range c.rows {
			x := xs[r&a.mask]
			flip := x>>63 | always
			y := x ^ flip - flip
			out[r] = y
			overflow |= x & y
		}
		if overflow >= 0 {
			return
		}
	}
	for _, r := range c.rows {
		x := a.number(r)
		if x.Hi|always < 0 {
			x = x.Neg()
		}
		c.out.SetNumber(int(r), x)
	}
}

func sign(c call) {
	for _, r := range c.rows {
		c.out.Ints[r] = int64(c.args[0].number(r).Cmp(zero))
	}
}

// roundTo rounds the first argument to the given number of places.
func (c *call) roundTo(places int, mode rounding) {
	a := c.args[0]
	dropped := int(a.t.Scale) - places
	if mode == halfAway && !a.isWide() && places >= 0 && dropped >= 0 && dropped <= maxPlaces64 &&
		divideInts(c.out.Ints, a, 1, []int64{int64(column.Pow10(dropped).Lo)}, 0, c.rows) {
		return
	}
	for _, r := range c.rows {
		if x, fits := rescale(a.number(r), int(a.t.Scale), places, mode); fits {
			c.out.SetNumber(int(r), x)
		} else {
			c.overflow(c.out, r, fmt.Sprintf("%s rounded to %d places", a.shown(r), places))
		}
	}
}

func rounder(mode rounding) func(call) {
	return func(c call) {
		places := 0
		if len(c.args) > 1 {
			places = c.args[1].count(0)
		}
		c.roundTo(places, mode)
	}
}

func checkRound(c *checker, e *Expr) {
	e.Type = integerType
	if len(e.Args) == 1 {
		return
	}
	places := int(clamp(e.Args[1].Value.Number))
	if places < -column.MaxDigits || places > column.MaxDigits {
		c.reject(e.Args[1], fmt.Sprintf("cannot round to %s places", e.Args[1].brief()),
			fmt.Sprintf("give a number from -%d to %[1]d", column.MaxDigits))
	}
	e.Type = numberType(places)
}

// operation spells a binary operation with the values of row r.
func (c *call) operation(r int32) string {
	return c.args[0].shown(r) + " " + cmp.Or(operators[c.e.Op].text, "%") + " " + c.args[1].shown(r)
}

func (c *call) divisionByZero(r int32) {
	c.fail(c.out, r, c.operation(r)+" is a division by zero",
		"leave such rows out with a condition, or divide by nullif(x, 0) to get null")
}

func (ev *Evaluator) overflow(out *column.Vector, r int32, what string) {
	ev.fail(out, r, fmt.Sprintf("%s has more than %d digits", what, column.MaxDigits),
		"check the values, or round to fewer decimal places first")
}
