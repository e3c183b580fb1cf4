package tally

import (
	"fmt"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Prove checks a merged sheet: every record that was read is named once in the
// result, and the matched and unmatched amounts add up to the cleaned total.
func (s *Sheet) Prove(p *plan.Plan) error {
	for i, side := range p.Sides {
		figures := &s.Sides[i]
		if figures.Cleaned.Unknown {
			return &fault.Error{
				Place:   side.CurrencyAt.Place,
				Problem: fmt.Sprintf("%s has more than %d different currencies", side.Name, MostCurrencies),
				Mend:    "give currency the field that holds the currency's code",
			}
		}
		var named Census
		for _, c := range []Census{figures.Rejected, figures.Dropped, figures.Matched, figures.Unmatched} {
			named.merge(c)
		}
		if named != figures.Read {
			return unproven("%s: the %d records that the result names are not the %d that were read",
				side.Name, named.Records, figures.Read.Records)
		}
		var accounted Sums
		accounted.merge(s.matched(side))
		accounted.merge(figures.unmatched())
		accounted.merge(&figures.Optional)
		for _, currency := range currencies(&accounted, &figures.Cleaned) {
			if accounted.total(currency) != figures.Cleaned.total(currency) {
				return unproven("%s: the matched and unmatched amounts do not add up to the total", side.Name+" "+currency)
			}
		}
	}
	return nil
}

func unproven(format string, args ...any) error {
	return &fault.Error{
		Problem: "the run failed its own check, so nothing was published: " + fmt.Sprintf(format, args...),
		Mend:    "this is a fault in Tieout or the machine, not in your data: please report it",
	}
}

func (s *Sheet) matched(side *plan.Side) *Sums {
	var all, plain Sums
	for i := range s.Passes {
		all.merge(s.Passes[i].amounts(side.Index))
	}
	if side.Currency != nil {
		return &all
	}
	for _, t := range all.totals {
		plain.of("").Merge(t.Total)
	}
	return &plain
}

func (p *Pass) amounts(side int) *Sums {
	var all Sums
	all.merge(&p.Alike[side])
	all.merge(&p.Crossed[side])
	return &all
}

func (s *Side) unmatched() *Sums {
	var all Sums
	for i := range s.Reasons {
		all.merge(&s.Reasons[i].Sums)
	}
	return &all
}
