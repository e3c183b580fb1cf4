package pricing

import (
	"fmt"

	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// findSales gives the refunds among some rows the amounts of their sales.
func (p *Pricer) findSales(e *terms.Expr, rows []int32) {
	rows = p.filter(rows, func(r *Priced) bool { return r.refund })
	sales := p.values(e, rows)
	for _, i := range rows {
		if sales == nil || sales.IsNull(int(i)) {
			continue
		}
		r := &p.rows[i]
		sale, fits := p.terms.Rounding.Round(decimalAt(sales, i), r.digits)
		if r.sale = sale.Abs(); !fits || r.sale.Cmp(r.amount) < 0 {
			p.fail(e.Place, i, fmt.Sprintf("a refund of %s cannot be of a sale of %s", r.amount.In(r.currency), decimalAt(sales, i)), "make sale_amount the whole amount of the sale")
		}
	}
}

// showSales has expressions read the amounts of refunds' sales until undo, so that a refund meets the fee that its sale did.
func (p *Pricer) showSales(rows []int32) (undo func()) {
	rows = p.filter(rows, func(r *Priced) bool { return !r.sale.IsZero() })
	for _, i := range rows {
		p.showAmount(i, p.rows[i].sale)
	}
	return func() {
		for _, i := range rows {
			p.showAmount(i, p.rows[i].amount)
		}
	}
}

// returned is what a refund gets back of a fee. It rounds down, so that the parts of a sale never get more than the whole paid.
func (c *calculation) returned(f *terms.Fee, rate *terms.Rate, r *Priced) money.Amount {
	var none column.Int128
	switch {
	case r.amount.IsZero():
		return money.Amount{}
	case !r.sale.IsZero():
		return c.fee(rate, r.sale).Part(r.amount, r.sale)
	case len(rate.Bands) > 1 || rate.Cap != nil || c.fine(rate.Minimum) != none || c.fine(rate.Bands[0].Fixed) != none:
		c.fail(rate.Place, fmt.Sprintf("the fee %s is not a plain percent, so a refund's part of it depends on the amount of its sale, which is not given", fault.Quote(f.Name)),
			"give the source a sale_amount that is never empty for a refund, or give the fee refunds: kept")
	}
	return c.fee(rate, r.amount)
}
