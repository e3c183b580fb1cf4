package pricing

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

const noRateMend = "add one, with percent: 0 if nothing is due"

func (p *Pricer) fee(f *terms.Fee, taken []int32) {
	returns := f.Refunds == terms.Returned && !f.Monthly
	if returns {
		defer p.showSales(taken)()
	}
	rows := p.where(f.When, p.filter(taken, func(r *Priced) bool { return !r.refund || f.Refunds != terms.Kept }))
	bearers, earners := p.parties(f.ChargedTo, rows), p.parties(f.To, rows)
	if p.err != nil {
		return
	}
	charge := func(i int32, route ledger.Route, a money.Amount) {
		if f.Refunds == terms.Returned {
			a = p.rows[i].signed(a)
		}
		route.Name, route.From, route.To = f.Name, bearers[i], earners[i]
		p.owe(f.Place, i, route, a, "")
	}
	if f.Monthly {
		for _, i := range rows {
			charge(i, ledger.Route{Kind: ledger.Volume, Month: p.rows[i].date[:len("2026-11")]}, p.rows[i].amount)
		}
		return
	}
	p.byRate(f, rows, bearers, func(rate *terms.Rate, rows []int32) {
		figures := p.figures(rate, rows)
		for _, i := range rows {
			if p.err != nil {
				return
			}
			r := &p.rows[i]
			c := calculation{figures: figures, row: i, currency: r.currency, digits: r.digits, rounding: p.terms.Rounding}
			var a money.Amount
			if returns && r.refund {
				a = c.returned(f, rate, r)
			} else {
				a = c.fee(rate, r.amount)
			}
			if c.err == nil {
				charge(i, ledger.Route{Kind: ledger.Fee}, a)
			} else {
				p.fail(c.err.Place, i, c.err.Problem, c.err.Mend)
			}
		}
	})
}

func inForce(rate *terms.Rate, date, currency string) bool {
	return rate.Has(date) && (rate.Currency == "" || rate.Currency == currency)
}

// byRate visits each rate with the rows that it prices.
func (p *Pricer) byRate(f *terms.Fee, rows []int32, bearers []string, visit func(*terms.Rate, []int32)) {
	try := func(rates []*terms.Rate, rows []int32) (left []int32) {
		for _, rate := range rates {
			some := p.where(rate.When, p.filter(rows, func(r *Priced) bool { return inForce(rate, r.date, r.currency) }))
			if len(some) > 0 {
				visit(rate, some)
				rows = column.Without(nil, rows, some)
			}
		}
		return rows
	}
	var special []string
	var others []int32
	own := map[string][]int32{}
	for _, i := range rows {
		if bearer := bearers[i]; f.Rates[bearer] == nil {
			others = append(others, i)
		} else if own[bearer] = append(own[bearer], i); len(own[bearer]) == 1 {
			special = append(special, bearer)
		}
	}
	for _, bearer := range special {
		others = append(others, try(f.Rates[bearer], own[bearer])...)
	}
	slices.Sort(others)
	if left := try(f.Rates[""], others); len(left) > 0 {
		i := left[0]
		p.fail(f.Place, i, fmt.Sprintf("the fee %s has no rate in force on %s for %s in %s",
			fault.Quote(f.Name), p.rows[i].date, fault.Quote(bearers[i]), p.rows[i].currency), noRateMend)
	}
}

// figures works out those of a rate that are not constants.
func (p *Pricer) figures(rate *terms.Rate, rows []int32) (values map[*terms.Expr]*column.Vector) {
	all := []*terms.Expr{rate.Minimum, rate.Cap}
	for _, b := range rate.Bands {
		all = append(all, b.Percent, b.Fixed)
	}
	for _, e := range all {
		if e != nil && e.Parsed != nil {
			if values == nil {
				values = map[*terms.Expr]*column.Vector{}
			}
			values[e] = p.required(e, rows)
		}
	}
	return values
}

// MonthlyFee returns the fee on a party's volume in a month.
func MonthlyFee(t *terms.Terms, f *terms.Fee, of *ledger.Route, volume money.Amount) (money.Amount, error) {
	if volume.IsZero() || volume.IsNegative() {
		return money.Amount{}, nil
	}
	rates := slices.Concat(f.Rates[of.From], f.Rates[""])
	c := calculation{currency: of.Currency, digits: money.Digits(of.Currency), rounding: t.Rounding}
	var fee money.Amount
	if at := slices.IndexFunc(rates, func(r *terms.Rate) bool { return inForce(r, of.Month+"-01", of.Currency) }); at < 0 {
		c.fail(f.Place, fmt.Sprintf("the fee %s has no rate in force in %s", fault.Quote(f.Name), of.Currency), noRateMend)
	} else if fee = c.fee(rates[at], volume); c.err == nil {
		return fee, nil
	}
	c.err.Problem += fmt.Sprintf(", for %s in %s", fault.Quote(of.From), of.Month)
	return fee, c.err
}
