// Package money is exact arithmetic on whole numbers of a currency's minor unit.
//
// Everything here is symmetric about zero, so that a refund mirrors its sale.
package money

import (
	"math/bits"
	"slices"

	"golang.org/x/text/currency"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
)

// Amount is a number of minor units. Stored forms spell it as that whole number.
type Amount column.Int128

// MostDigits is how long an amount of a row, a fee or a payment may be. It is also the limit of ISO 20022.
const MostDigits = 18

// Of returns n minor units.
func Of(n int64) Amount { return Amount(column.Int(n)) }

// Add returns a + b. It would take 10^20 amounts of MostDigits to overflow.
func (a Amount) Add(b Amount) Amount { return Amount(column.Int128(a).Add(column.Int128(b))) }

// Sub returns a - b.
func (a Amount) Sub(b Amount) Amount { return Amount(column.Int128(a).Sub(column.Int128(b))) }

// Neg returns -a.
func (a Amount) Neg() Amount { return Amount(column.Int128(a).Neg()) }

// Abs returns a without its sign.
func (a Amount) Abs() Amount { return Amount(column.Int128(a).Abs()) }

// Cmp returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Amount) Cmp(b Amount) int { return column.Int128(a).Cmp(column.Int128(b)) }

// IsZero reports whether a is nothing.
func (a Amount) IsZero() bool { return a == Amount{} }

// IsNegative reports whether a is below zero.
func (a Amount) IsNegative() bool { return a.Hi < 0 }

// Fits reports whether a has at most MostDigits.
func (a Amount) Fits() bool { return column.Int128(a.Abs()).Less(column.Pow10(MostDigits)) }

// In spells a with the decimals of a currency.
func (a Amount) In(currency string) string { return string(a.Append(nil, Digits(currency))) }

// Append spells a with so many decimals.
func (a Amount) Append(dst []byte, digits int) []byte {
	return column.AppendNumber(dst, column.Int128(a), digits)
}

// MarshalText implements [encoding.TextMarshaler].
func (a Amount) MarshalText() ([]byte, error) { return a.Append(nil, 0), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Amount) UnmarshalText(text []byte) error {
	n, err := column.ParseNumber(string(text), 0)
	*a = Amount(n)
	return err
}

// Digits returns the decimals of a currency. Books hold minor units, so those of a currency may never change.
func Digits(currency string) int { return format.MinorDigits(currency) }

// IsCurrency reports whether code has the form of one in ISO 4217.
func IsCurrency(code string) bool {
	capital := func(c byte) bool { return 'A' <= c && c <= 'Z' }
	return len(code) == 3 && capital(code[0]) && capital(code[1]) && capital(code[2])
}

// IsListed reports whether ISO 4217 has or had a code. The library's list ends in 2017.
func IsListed(code string) bool {
	_, err := currency.ParseISO(code)
	return err == nil || slices.Contains([]string{"MRU", "SLE", "UYW", "VED", "VES", "XAD", "XCG", "ZWG"}, code)
}

// divide takes a number that is not negative.
func divide(x column.Int128, by uint64) (quotient column.Int128, remainder uint64) {
	high := uint64(x.Hi)
	if high >= by {
		quotient.Hi, high = int64(high/by), high%by
	}
	quotient.Lo, remainder = bits.Div64(high, x.Lo, by)
	return quotient, remainder
}
