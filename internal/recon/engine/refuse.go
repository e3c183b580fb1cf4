package engine

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
)

// allPairs says why a step would compare all pairs of so many rows, and what to add.
func (r *run) allPairs(step *match.Step, rows [2]int64) *fault.Error {
	pass, left, right := r.plan.Passes[step.Pass], r.sides[plan.Left].Name, r.sides[plan.Right].Name
	if pass.Offset != nil {
		left, right = plan.OffsetNames[plan.Left], plan.OffsetNames[plan.Right]
	}
	key := fmt.Sprintf("add an equality such as %s.FIELD = %s.FIELD, or a tolerance on an amount or a date", left, right)
	e := &fault.Error{Place: pass.Place}
	counted, why := "rows", "too little narrows the candidates for a subset"
	conditions := slices.Concat(pass.Where, pass.Agree)
	i := slices.IndexFunc(conditions, func(c *plan.Condition) bool { return c.Kind == plan.General && !c.Summed })
	switch {
	case step.Text != nil:
		e.Place, why = step.Text.Place, fmt.Sprintf("so many texts look alike to the index for `%s`", step.Text.Text)
		if e.Mend = key + ", or leave out the very short references with a filter"; step.Text.Kind == plan.Similar {
			e.Mend = key + ", or ask for a higher similarity"
		}
	case pass.IsGrouped() && pass.Subset == nil:
		counted, why = "groups", "whole groups are looked up only by an equality or a tolerance"
		e.Mend = key + "; it may be on a sum, or on a key that regexp_extract takes out of a text"
	case i >= 0:
		c := conditions[i]
		e.Place, why = c.Place, fmt.Sprintf("no index serves `%s`", c.Text)
		e.Mend = key + "; contains(text, part) and similarity(a, b) >= t have an index too, and each branch of an or can be a pass of its own"
	default:
		e.Mend = fmt.Sprintf("add an equality such as %s.customer = %s.customer, or a narrower window of dates", left, right)
	}
	e.Problem = fmt.Sprintf("pass %q would compare all pairs of %d %s of %s and %d of %s, because %s", pass.Name, rows[0], counted, left, rows[1], right, why)
	return e
}
