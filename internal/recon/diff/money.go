package diff

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/summary"
)

// amount is an exact number. Two results may keep one amount at two scales.
type amount struct {
	units big.Int
	scale int
}

// parseAmount reads a number as results spell it, or returns nil.
func parseAmount(text string) *amount {
	whole, fraction, _ := strings.Cut(text, ".")
	a, digits := &amount{scale: len(fraction)}, whole+fraction
	if a.scale > column.MaxDigits || len(digits) > column.MaxDigits+2 {
		return nil
	}
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		a.units.SetInt64(n)
	} else if _, ok := a.units.SetString(digits, 10); !ok {
		return nil
	}
	return a
}

// add adds b, or with a sign of -1 takes it away, and returns a.
func (a *amount) add(b *amount, sign int) *amount {
	units := &b.units
	if b.scale > a.scale {
		a.units.Mul(&a.units, column.Pow10(b.scale-a.scale).Big())
		a.scale = b.scale
	} else if b.scale < a.scale {
		units = new(big.Int).Mul(units, column.Pow10(a.scale-b.scale).Big())
	}
	if sign < 0 {
		a.units.Sub(&a.units, units)
	} else {
		a.units.Add(&a.units, units)
	}
	return a
}

func (a *amount) plus(b *amount, sign int) *amount { return new(amount).add(a, 1).add(b, sign) }

func (a *amount) equals(b *amount) bool { return a.plus(b, -1).units.Sign() == 0 }

func (a *amount) String() string {
	if units, fits := column.FromBig(&a.units); fits {
		return string(column.AppendNumber(nil, units, a.scale))
	}
	return new(big.Rat).SetFrac(&a.units, column.Pow10(a.scale).Big()).FloatString(a.scale)
}

// worth is an amount in a currency. The amount is nil if it is not known.
type worth struct {
	*amount
	currency string
}

// money is amounts by currency, which is "" if there is none. Nil is not known.
type money map[string]*amount

func (m money) add(currency string, a *amount) { m.addSigned(currency, a, 1) }

func (m money) addSigned(currency string, a *amount, sign int) {
	if m == nil {
		return
	}
	if m[currency] == nil {
		m[strings.Clone(currency)] = new(amount)
	}
	m[currency].add(a, sign)
}

func (m money) minus(other money) money {
	if m == nil || other == nil {
		return nil
	}
	rest := money{}
	for currency, a := range m {
		rest.add(currency, a)
	}
	for currency, a := range other {
		rest.addSigned(currency, a, -1)
	}
	return rest
}

func (m money) isZero() bool {
	for _, a := range m {
		if a.units.Sign() != 0 {
			return false
		}
	}
	return m != nil
}

func (m money) spell() (s summary.Money) {
	for currency, a := range m {
		if len(m) == 1 {
			s.Amount = new(a.String())
		}
		if len(m) > 1 || currency != "" {
			if s.ByCurrency == nil {
				s.ByCurrency = map[string]string{}
			}
			s.ByCurrency[currency] = a.String()
		}
	}
	return s
}

// moneyOf takes a figure from a summary.
func moneyOf[T any](plain T, byCurrency map[string]T, pick func(T) *string) money {
	if len(byCurrency) == 0 {
		byCurrency = map[string]T{"": plain}
	}
	m := money{}
	for currency, totals := range byCurrency {
		if text := pick(totals); text != nil && parseAmount(*text) != nil {
			m[currency] = parseAmount(*text)
		}
	}
	if len(m) == 0 {
		return nil
	}
	return m
}
