package statement

import "github.com/tieout/tieout/internal/column"

// Money is an amount in major units, to MoneyScale places.
type Money column.Int128

// MoneyScale is more decimal places than any format writes.
const MoneyScale = 8

// mostDigits leaves room to add up any number of amounts that a file could hold.
const mostDigits = 26

// ParseMoney reads [sign]digits[.digits]. Its errors are those of column.ParseNumber.
func ParseMoney(s string) (Money, error) { return parseScaled(s, MoneyScale) }

// ParseMinor reads a number of minor units, such as cents with 2 places.
func ParseMinor(s string, places int) (Money, error) { return parseScaled(s, MoneyScale-places) }

func parseScaled(s string, scale int) (Money, error) {
	x, err := column.ParseNumber(s, scale)
	if err == nil && !Money(x).IsPlausible() {
		return Money{}, column.ErrOverflow
	}
	return Money(x), err
}

// IsPlausible reports whether m is small enough to be added up.
func (m Money) IsPlausible() bool { return column.Int128(m).Abs().Less(column.Pow10(mostDigits)) }

// Add returns m + n.
func (m Money) Add(n Money) Money { return Money(column.Int128(m).Add(column.Int128(n))) }

// Sub returns m - n.
func (m Money) Sub(n Money) Money { return m.Add(n.Neg()) }

// Neg returns -m.
func (m Money) Neg() Money { return Money(column.Int128(m).Neg()) }

// Abs returns m without its sign.
func (m Money) Abs() Money { return Money(column.Int128(m).Abs()) }

// Sign returns -1, 0 or 1.
func (m Money) Sign() int { return column.Int128(m).Cmp(column.Int128{}) }

// String spells m with two decimal places, or as many more as it needs.
func (m Money) String() string {
	var buffer [48]byte
	text := column.AppendNumber(buffer[:0], column.Int128(m), MoneyScale)
	for places := MoneyScale; places > 2 && text[len(text)-1] == '0'; places-- {
		text = text[:len(text)-1]
	}
	return string(text)
}
