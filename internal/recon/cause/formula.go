package cause

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/summary"
)

// Formula is a cause of some pairs that a condition could allow for.
type Formula struct {
	*Cause
	Base   int  // the side from whose value the other's follows
	PerRow bool // it applies to each row of a group, and not to their sum
	Steep  bool // it takes off or adds so much that it may be a part payment
	// Slack is how far the other value may be from the outcome, or "" if not at all.
	Slack string

	model    *model
	scale    int
	negative bool
}

// Formulas returns those that some pairs bear out, the one with the most pairs first.
// The pairs are in no meaningful order.
func Formulas(pairs []Pair, of Measure) (all []Formula) {
	hits := map[*model]int{}
	for _, m := range search(slices.Clone(pairs), of, mostModels, true) {
		if m.kind == summary.CauseTransposedAmount {
			continue
		}
		f, slack := Formula{Cause: m.cause, Base: m.base, PerRow: m.perRow, Steep: abs(m.rate) > wholeRate/4, model: m, scale: of.Scale}, int64(0)
		for _, p := range pairs {
			if !m.fits(p) {
				continue
			}
			hits[m], f.negative = hits[m]+1, f.negative || p.Values[m.base] < 0
			if m.rate != 0 {
				slack = max(slack, m.grain*(1+drift(p.Rows)))
			} else if m.factor != 0 && p.Values[m.base]%m.factor != 0 {
				slack = 1
			}
		}
		if slack > 0 {
			f.Slack = string(column.AppendNumber(nil, column.Int(slack), of.Scale))
		}
		all = append(all, f)
	}
	slices.SortStableFunc(all, func(a, b Formula) int { return hits[b.model] - hits[a.model] })
	return all
}

// Apply spells the formula as an expression over a value, which is safe to multiply and negate.
func (f Formula) Apply(value string) string {
	m, outcome := f.model, value
	switch {
	case m.kind == summary.CauseSign:
		return "-" + value
	case m.factor != 0:
		return value + " * " + trimmed(wholeRate/m.factor, ratePlaces)
	case m.rate != 0:
		outcome += " * " + trimmed(wholeRate-m.rate, ratePlaces)
	}
	if m.fixed == 0 {
		return outcome
	}
	operator := "-"
	if m.fixed < 0 {
		operator = "+"
	}
	outcome = fmt.Sprintf("%s %s %s", outcome, operator, column.AppendNumber(nil, column.Int(abs(m.fixed)), f.scale))
	if f.negative && (m.bySize || m.rate != 0) {
		outcome += " * sign(" + value + ")"
	}
	return outcome
}
