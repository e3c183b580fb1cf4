package expr

import (
	"math/big"
	"math/bits"

	"github.com/tieout/tieout/internal/column"
)

var (
	zero = column.Int128{}
	one  = column.Int(1)
)

// bit compiles to a flag move, which keeps unpredictable branches out of loops.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// multiply64 returns the product, and a word that is zero unless it overflowed.
func multiply64(a, b int64) (product, overflow int64) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	signedHi := int64(hi) - a>>63&b - b>>63&a
	return int64(lo), signedHi ^ int64(lo)>>63
}

// divide returns the quotient, cut towards zero, and the remainder, which has
// the sign of a. The divisor must not be zero.
func divide(a, b column.Int128) (quotient, remainder column.Int128) {
	x, y := a.Abs(), b.Abs()
	switch {
	case x.Less(y):
		return zero, a
	case y.Hi != 0:
		q, r := new(big.Int).QuoRem(a.Big(), b.Big(), new(big.Int))
		quotient, _ = column.FromBig(q)
		remainder, _ = column.FromBig(r)
		return quotient, remainder
	}
	carry := uint64(x.Hi)
	if carry >= y.Lo {
		quotient.Hi, carry = int64(carry/y.Lo), carry%y.Lo
	}
	quotient.Lo, remainder.Lo = bits.Div64(carry, x.Lo, y.Lo)
	if (a.Hi < 0) != (b.Hi < 0) {
		quotient = quotient.Neg()
	}
	if a.Hi < 0 {
		remainder = remainder.Neg()
	}
	return quotient, remainder
}

// rounding says where a quotient goes when it is not whole.
type rounding uint8

const (
	halfAway rounding = iota
	towardsZero
	downwards
	upwards
)

func divideRounding(a, b column.Int128, mode rounding) column.Int128 {
	q, r := divide(a, b)
	negative := (a.Hi < 0) != (b.Hi < 0)
	var away bool
	switch r = r.Abs(); mode {
	case halfAway:
		away = !r.Less(b.Abs().Sub(r))
	case downwards:
		away = negative && r != zero
	case upwards:
		away = !negative && r != zero
	}
	switch {
	case !away:
		return q
	case negative:
		return q.Sub(one)
	}
	return q.Add(one)
}

// rescale moves x from one scale to another, and reports whether it fits. A
// negative scale rounds to tens, hundreds and so on, and gives a whole number.
func rescale(x column.Int128, from, to int, mode rounding) (column.Int128, bool) {
	if to >= from {
		return x.Shift(to - from)
	}
	if from-to > column.MaxDigits {
		return zero, true // less than a tenth of the unit; floor and ceil never get here
	}
	return divideRounding(x, column.Pow10(from-to), mode).Shift(max(-to, 0))
}

// quotient returns a * 10^places / b, rounded half away from zero.
func quotient(a, b column.Int128, places int) (column.Int128, bool) {
	if places <= column.MaxDigits {
		if shifted, fits := a.Shift(places); fits {
			return divideRounding(shifted, b, halfAway), true
		}
	}
	divisor := b.Big()
	q, r := new(big.Int).QuoRem(shiftBig(a, places), divisor, new(big.Int))
	if r.Lsh(r, 1).CmpAbs(divisor) >= 0 {
		q.Add(q, big.NewInt(int64(r.Sign()*divisor.Sign())))
	}
	return column.FromBig(q)
}

func shiftBig(x column.Int128, places int) *big.Int {
	z := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return z.Mul(z, x.Big())
}

// clamp narrows a count of characters, days or months. Its bound is beyond
// any real one, yet leaves room for arithmetic in a 32-bit int.
func clamp(x column.Int128) int64 {
	const bound = 1 << 29
	if !x.IsInt64() {
		return bound * (x.Hi>>63 | 1)
	}
	return min(max(int64(x.Lo), -bound), bound)
}

// floorDiv divides by a positive number, rounding down, as times before 1970 need.
func floorDiv(a, b int64) int64 { return a/b - int64(bit(a%b < 0)) }
