package pricing

import (
	"fmt"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// take reads the rows of a source, and gives each its gross amount.
func (p *Pricer) take(s *terms.Source) {
	rows := p.where(s.When, p.block.Selected)
	if len(rows) == 0 || p.err != nil {
		return
	}
	amounts, currencies, dates := &p.block.Amount, &p.block.Currency, &p.facts.Cols[factBusinessDate]
	if s.Amount != nil {
		amounts = p.required(s.Amount, rows)
	} else if p.block.Shape.Amount.Kind == column.None {
		p.err = noAmount(s)
	}
	if s.Currency != nil {
		currencies = p.required(s.Currency, rows)
	}
	if s.Date != nil {
		dates = p.required(s.Date, rows)
	}
	var references []string
	if s.Reference != nil {
		references = p.spelled(p.values(s.Reference, rows), rows)
	}
	if s.Refund != nil {
		for _, i := range p.where(s.Refund, rows) {
			p.rows[i].refund = true
		}
	}
	payers, payees := p.parties(s.Payer, rows), p.parties(s.Payee, rows)
	for _, i := range rows {
		r := &p.rows[i]
		switch {
		case p.err != nil:
			return
		case r.Source != nil:
			p.fail(s.Place, i, fmt.Sprintf("this source and the one on line %d take the same row", r.Source.Place.Line), "tell them apart by when, partition, from or until")
		case amounts.IsNull(int(i)):
			p.fail(s.Place, i, "the amount is empty", "give it a default with amount: coalesce(…), or leave such rows out with when")
		case currencies.IsNull(int(i)):
			p.fail(s.Place, i, "there is no currency", "add one to this source, as in currency: EUR")
		default:
			if references != nil {
				r.Reference = fault.Shorten(references[i], longestReference)
			}
			r.Source, r.payer, r.payee, r.currency, r.day = s, payers[i], payees[i], currencies.Texts[i], dates.Ints[i]
			p.gross(i, decimalAt(amounts, i))
		}
	}
	if s.SaleAmount != nil {
		p.findSales(s.SaleAmount, rows)
	}
}

const longestReference = 500

func (p *Pricer) gross(i int32, amount money.Decimal) {
	r := &p.rows[i]
	if !money.IsCurrency(r.currency) {
		if r.currency = strings.ToUpper(strings.TrimSpace(r.currency)); !money.IsCurrency(r.currency) {
			p.fail(r.Source.Place, i, "the currency cannot be "+fault.Quote(r.currency), "make it three letters, such as EUR, with the source's currency")
		}
	}
	r.digits, r.date = money.Digits(r.currency), p.dateOf(r.day)
	if len(r.date) != len(time.DateOnly) || r.date > "9000" {
		p.fail(r.Source.Place, i, "the date cannot be "+r.date, "correct it with the source's date")
	}
	rounded, ok := p.terms.Rounding.Round(amount, r.digits)
	if !ok {
		p.fail(r.Source.Place, i, fmt.Sprintf("the amount %s has more than %d digits", amount, money.MostDigits), "no bank can pay it, so leave the row out with when")
		return
	}
	r.amount, r.refund = rounded.Abs(), r.refund || amount.Units.Hi < 0

	facts := p.facts.Cols
	facts[factPayer].Texts[i], facts[factPayee].Texts[i], facts[factCurrency].Texts[i] = r.payer, r.payee, r.currency
	p.showAmount(i, r.amount)
	facts[factDate].Ints[i], facts[factRefund].Ints[i] = r.day, 0
	kind := ledger.Gross
	if r.refund {
		kind, facts[factRefund].Ints[i] = ledger.Refund, 1
	}
	p.owe(r.Source.Place, i, ledger.Route{Kind: kind, From: r.payer, To: r.payee}, r.signed(r.amount), "")
}

// showAmount sets what expressions read as the amount of row i.
func (p *Pricer) showAmount(i int32, a money.Amount) {
	fine, _ := column.Int128(a).Shift(amountDigits - p.rows[i].digits) // it has MostDigits
	p.facts.Cols[factAmount].SetNumber(int(i), fine)
}

// signed gives an amount the sign of the row.
func (r *Priced) signed(a money.Amount) money.Amount {
	if r.refund {
		return a.Neg()
	}
	return a
}
