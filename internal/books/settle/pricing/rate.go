package pricing

import (
	"fmt"

	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// fineDigits are the decimals of a minor unit that a percentage of it can have.
const fineDigits = terms.PercentDigits + 2

// calculation is the arithmetic of one fee. Its sums are exact, in fineDigits, and it keeps its first fault.
type calculation struct {
	figures  map[*terms.Expr]*column.Vector
	row      int32
	currency string
	digits   int
	rounding money.Rounding
	err      *fault.Error
}

func (c *calculation) fail(at fault.Place, problem, mend string) {
	if c.err == nil {
		c.err = &fault.Error{Place: at, Problem: problem, Mend: mend}
	}
}

// fee prices an amount that is not negative.
func (c *calculation) fee(rate *terms.Rate, amount money.Amount) money.Amount {
	if !amount.Fits() {
		c.fail(rate.Place, fmt.Sprintf("the volume has more than %d digits", money.MostDigits), "charge the fee per row")
		return money.Amount{}
	}
	var sum column.Int128
	var below money.Amount // the part that graduated bands have priced
	for _, band := range rate.Bands {
		top, reaches := amount, true
		if band.UpTo != nil {
			if bound := c.whole(band.UpTo); bound.Cmp(amount) < 0 {
				top, reaches = bound, false
			}
		}
		if reaches || rate.Graduated {
			sum, below = sum.Add(c.percentOf(band.Percent, top.Sub(below))).Add(c.fine(band.Fixed)), top
		}
		if reaches {
			break
		}
	}
	if least := c.fine(rate.Minimum); rate.Minimum != nil && sum.Less(least) {
		sum = least
	}
	if most := c.fine(rate.Cap); rate.Cap != nil && most.Less(sum) {
		sum = most
	}
	return c.round(rate.Place, sum)
}

func (c *calculation) round(at fault.Place, fine column.Int128) money.Amount {
	a, ok := c.rounding.Round(money.Decimal{Units: fine, Scale: fineDigits}, 0)
	if !ok {
		c.fail(at, fmt.Sprintf("the fee has more than %d digits", money.MostDigits), "give it a cap")
	}
	return a
}

func (c *calculation) value(e *terms.Expr) money.Decimal {
	if e.Parsed == nil {
		return e.Value
	}
	return decimalAt(c.figures[e], c.row)
}

func (c *calculation) percentOf(e *terms.Expr, amount money.Amount) column.Int128 {
	if e == nil {
		return column.Int128{}
	}
	percent, ok := terms.Percentage(c.value(e))
	product, fits := column.Int128(amount).Mul(percent)
	if !ok || !fits {
		c.fail(e.Place, fmt.Sprintf("percent cannot be %s", c.value(e)), terms.PercentMend)
	}
	return product
}

// whole reads a constant amount. One that a currency cannot hold was surely meant for another.
func (c *calculation) whole(e *terms.Expr) money.Amount {
	n, ok := e.Value.At(c.digits)
	if !ok || !money.Amount(n).Fits() {
		c.fail(e.Place, fmt.Sprintf("%s is %s, which is not an amount of %s", e.Key, e.Text, c.currency), "give that currency a rate of its own, with currency: "+c.currency)
	}
	return money.Amount(n)
}

func (c *calculation) fine(e *terms.Expr) column.Int128 {
	if e == nil {
		return column.Int128{}
	}
	if e.Parsed == nil {
		c.whole(e)
	}
	n, ok := c.value(e).At(c.digits + fineDigits)
	if n.Hi < 0 {
		c.fail(e.Place, fmt.Sprintf("%s is %s, which is negative", e.Key, c.value(e)), "wrap it in abs, since a refund turns the sign itself")
	}
	if !ok || !n.Abs().Less(column.Pow10(money.MostDigits+fineDigits)) {
		c.fail(e.Place, fmt.Sprintf("%s is %s, which has too many digits", e.Key, c.value(e)), "round it")
	}
	return n
}
