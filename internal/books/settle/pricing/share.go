package pricing

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/column"
)

// applies returns the rows of a split or a holdback. Of those with one name, a row takes the first that fits it.
func (p *Pricer) applies(rule *terms.Rule, taken []int32, applied map[string][]int32) []int32 {
	rows := column.Without(nil, p.filter(taken, func(r *Priced) bool { return rule.Has(r.date) }), applied[rule.Name])
	rows = p.where(rule.When, rows)
	applied[rule.Name] = append(applied[rule.Name], rows...)
	slices.Sort(applied[rule.Name])
	return rows
}

// left returns what a party has from a row so far. What the row's payer pays for it does not count.
func (p *Pricer) left(r *Priced, party string) (sum money.Amount) {
	for _, leg := range r.Legs {
		route := p.routes.At(leg.Route)
		if route.To == party && route.Kind != ledger.Volume {
			sum = sum.Add(leg.Amount)
		}
		if route.From == party && (route.Kind == ledger.Fee || route.Kind == ledger.Split || route.Kind == ledger.Held) {
			sum = sum.Sub(leg.Amount)
		}
	}
	return sum
}

// shared returns what a split shares, and whose it is until then.
func (p *Pricer) shared(s *terms.Split, r *Priced) (owner string, amount money.Amount) {
	switch s.Of {
	case terms.Net:
		return r.payee, p.left(r, r.payee)
	case terms.Gross:
		return r.payee, r.signed(r.amount)
	}
	for _, leg := range r.Legs {
		if route := p.routes.At(leg.Route); route.Kind == ledger.Fee && route.Name == s.Of {
			return route.To, leg.Amount
		}
	}
	return "", money.Amount{}
}

func (p *Pricer) split(s *terms.Split, rows []int32) {
	parties := make([][]string, len(s.Parties))
	for n, e := range s.Parties {
		parties[n] = p.parties(e, rows)
	}
	for _, i := range rows {
		owner, amount := p.shared(s, &p.rows[i])
		if !amount.Fits() {
			p.fail(s.Place, i, fmt.Sprintf("the amount to share has more than %d digits", money.MostDigits), "give the fees a cap")
		}
		if p.err != nil {
			return
		}
		p.parts = s.Shares.Allocate(p.parts, amount)
		for n, part := range p.parts {
			p.owe(s.Place, i, ledger.Route{Kind: ledger.Split, Name: s.Name, From: owner, To: parties[n][i]}, part, "")
		}
	}
}

func (p *Pricer) hold(h *terms.Holdback, rows []int32) {
	rows = p.filter(rows, func(r *Priced) bool { return !r.refund })
	parties, holders := p.parties(h.Party, rows), p.parties(h.HeldBy, rows)
	figures := p.figures(&terms.Rate{Bands: []terms.Band{{Percent: h.Percent}}}, rows)
	for _, i := range rows {
		if p.err != nil {
			return
		}
		r, c := &p.rows[i], calculation{figures: figures, row: i, rounding: p.terms.Rounding}
		if left := p.left(r, parties[i]); !left.IsNegative() {
			held := c.round(h.Place, c.percentOf(h.Percent, left))
			p.owe(h.Place, i, ledger.Route{Kind: ledger.Held, Name: h.Name, From: parties[i], To: holders[i]}, held, p.dateOf(r.day+int64(h.Days)))
		}
		if c.err != nil {
			p.fail(c.err.Place, i, c.err.Problem, c.err.Mend)
		}
	}
}
