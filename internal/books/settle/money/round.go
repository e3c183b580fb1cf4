package money

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
)

// Rounding is a rule for what lies between two minor units.
type Rounding string

// The rules. Up is away from zero, and down is towards it.
const (
	HalfUp   Rounding = "half_up"
	HalfEven Rounding = "half_even"
	Down     Rounding = "down"
	Up       Rounding = "up"
)

// Decimal is a number as it was written or computed.
type Decimal struct {
	Units column.Int128
	Scale int
}

// ParseDecimal reads the plain spelling of a number.
func ParseDecimal(text string) (Decimal, bool) {
	_, fraction, _ := strings.Cut(text, ".")
	if len(fraction) > column.MaxDigits {
		return Decimal{}, false
	}
	n, err := column.ParseNumber(text, len(fraction))
	return Decimal{n, len(fraction)}, err == nil
}

func (d Decimal) String() string { return string(column.AppendNumber(nil, d.Units, d.Scale)) }

// At returns d in units of a decimal place, unless it has more places or becomes too long.
func (d Decimal) At(scale int) (column.Int128, bool) {
	if d.Scale <= scale {
		return d.Units.Shift(scale - d.Scale)
	}
	n := Down.drop(d.Units, d.Scale-scale)
	return n, n == Up.drop(d.Units, d.Scale-scale)
}

// Round returns d in minor units of so many digits, and whether that Fits.
func (r Rounding) Round(d Decimal, digits int) (Amount, bool) {
	n, ok := d.Units, true
	if d.Scale > digits {
		n = r.drop(n, d.Scale-digits)
	} else if d.Scale < digits {
		n, ok = n.Shift(digits - d.Scale)
	}
	return Amount(n), ok && Amount(n).Fits()
}

// drop takes at least one decimal place off x.
func (r Rounding) drop(x column.Int128, places int) column.Int128 {
	const step = 18 // a divisor has 64 bits
	n, beyond := x.Abs(), false
	for ; places > step; places -= step {
		var lost uint64
		n, lost = divide(n, column.Pow10(step).Lo)
		beyond = beyond || lost > 0
	}
	unit := column.Pow10(places).Lo
	n, rest := divide(n, unit)
	var away bool
	switch half := unit / 2; r {
	case Up:
		away = rest > 0 || beyond
	case HalfUp:
		away = rest >= half
	case HalfEven:
		away = rest > half || rest == half && (beyond || n.Lo&1 == 1)
	case Down:
	}
	if away {
		n = n.Add(column.Int(1))
	}
	if x.Hi < 0 {
		return n.Neg()
	}
	return n
}
