package tally

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// bridges leads from the left total to the right, in each currency.
func (t *totaller) bridges() []summary.Bridge {
	bridges, sides := []summary.Bridge{}, t.plan.Sides
	if sides[plan.Left].Amount == nil || sides[plan.Right].Amount == nil {
		return bridges
	}
	var names []string
	for _, side := range sides {
		if side.Currency != nil {
			names = append(names, currencies(t.sheet.matched(side), t.sheet.Sides[side.Index].unmatched())...)
		}
	}
	slices.Sort(names)
	switch names = slices.Compact(names); {
	case len(names) == 0:
		names = []string{""}
	case len(names) > 1 && (sides[plan.Left].Currency == nil || sides[plan.Right].Currency == nil):
		t.warnings = append(t.warnings, "one side has several currencies and the other has no currency:, so its total adds them together "+
			"and there is no bridge between the totals; give both sides a currency")
		return bridges
	}
	for _, currency := range names {
		bridges = append(bridges, t.bridge(currency))
	}
	return bridges
}

func (t *totaller) bridge(currency string) summary.Bridge {
	sides := t.plan.Sides
	var totals, breaks [2]money
	for i, side := range sides {
		own := currency
		if side.Currency == nil {
			own = ""
		}
		breaks[i] = t.value(t.sheet.Sides[i].unmatched(), own, side.Amount)
		totals[i] = t.add(t.value(t.sheet.matched(side), own, side.Amount), breaks[i])
	}
	zero := money{scale: max(totals[0].scale, totals[1].scale)}
	b := summary.Bridge{Currency: currency, From: t.add(zero, totals[0]).String(), To: t.add(zero, totals[1]).String()}
	step := func(kind, name string, terms ...money) {
		amount := t.add(append(terms, zero)...)
		if amount.units != (column.Int128{}) || kind == summary.StepBreaks || kind == summary.StepDifference {
			b.Steps = append(b.Steps, summary.Step{Kind: kind, Name: name, Amount: amount.String()})
		}
	}
	step(summary.StepBreaks, sides[plan.Left].Name, breaks[plan.Left].negated())
	for i, pass := range t.plan.Passes {
		if !pass.Compares() {
			continue // what it matches adds up to nothing
		}
		figures := &t.sheet.Passes[i]
		if pass.Opposite {
			// The right amount is the difference less the left one.
			left := t.value(&figures.Alike[plan.Left], currency, sides[plan.Left].Amount).negated()
			step(summary.StepSign, pass.Name, left, left)
			step(summary.StepDifference, pass.Name, t.difference(i, currency))
		} else {
			step(summary.StepDifference, pass.Name, t.difference(i, currency).negated())
		}
		step(summary.StepCurrency, pass.Name,
			t.value(&figures.Crossed[plan.Left], currency, sides[plan.Left].Amount).negated(),
			t.value(&figures.Crossed[plan.Right], currency, sides[plan.Right].Amount))
	}
	step(summary.StepBreaks, sides[plan.Right].Name, breaks[plan.Right])
	return b
}
