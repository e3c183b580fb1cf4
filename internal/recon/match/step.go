// Package match runs a plan's passes over cleaned rows, and finds what explains
// the rows that are left.
//
// It sees rows as records with an order, and knows nothing of files. For each
// step it sorts both sides by key and tolerance, and merges them. A key's rows
// pair the same way whatever else shares their partition, and whether the sort
// stayed in memory or not.
package match

import (
	"slices"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/pairing"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// Purpose says what becomes of the candidates that a step finds.
type Purpose uint8

// The purposes. The first two use rows up.
const (
	Match     Purpose = iota
	Disagree          // pairs that meet a pass's where, once those that also agree are gone
	Suggest           // for a break, the closest breaks that meet a pass
	FindTaken         // for a break, the earliest used row that would have matched it
	FindKey           // for a break, the earliest break that has its key
)

// Step is one search for candidates.
type Step struct {
	Purpose Purpose
	Pass    int     // not for FindKey
	Seekers [2]bool // the sides whose rows are told of their earliest candidate
	// Keyed says that the step's records are keyed ones, of rows that Admit let in.
	Keyed bool
	// Text, if not nil, is a condition that an index serves. The step's records are
	// then those that LinkRow and LinkEdge made.
	Text *plan.Condition
	// Offset, if not nil, is the side that both halves of the step's rows are of.
	Offset *plan.Side

	sole          bool
	exhaustive    bool // nothing narrows a row's candidates, and the plan has not said how few to try
	maxCandidates int
	filters       [2][]*plan.Condition
	equalities    []*plan.Condition
	tolerances    []test
	general       []test
	distances     int
	indexed       *scale // by which rows are sorted, if any
	key           [2][]row.KeyPart
	shared        []*plan.Condition // the equalities by which rows may be partitioned

	groups  *grouping
	subsets *subsetting
}

// test is a condition that is judged pair by pair.
type test struct {
	*plan.Condition
	place int // among a pair's distances, or noDistance
}

const noDistance = -1

// UsesRows reports whether the step pairs rows, rather than only looking.
func (s *Step) UsesRows() bool { return s.Purpose <= Disagree }

// IsPass reports whether the plan asked for the step. The others explain breaks.
func (s *Step) IsPass() bool { return s.Purpose <= Suggest }

// ReadsAdmitted returns the expressions that Admit evaluates.
func (s *Step) ReadsAdmitted() []*expr.Expr {
	return reads(slices.Concat(s.filters[0], s.filters[1], s.equalities))
}

// ReadsPaired returns those that are evaluated among the rows of a key.
func (s *Step) ReadsPaired() []*expr.Expr { return readsOf(slices.Concat(s.tolerances, s.general)) }

// judged reports whether sorting leaves some conditions to test pair by pair.
func (s *Step) judged() bool {
	return len(s.tolerances) > 1 || len(s.general) > 0 || s.Purpose == Suggest || s.groups != nil && s.groups.hasTests()
}

func newStep(purpose Purpose, conditions []*plan.Condition) *Step {
	s := &Step{Purpose: purpose}
	var indexed *plan.Condition
	for _, c := range conditions {
		switch c.Kind {
		case plan.Filter:
			s.filters[c.Side] = append(s.filters[c.Side], c)
		case plan.Equality:
			s.equalities = append(s.equalities, c)
		case plan.Tolerance:
			s.tolerances = append(s.tolerances, s.measure(c))
		default:
			s.general = append(s.general, s.measure(c))
		}
		// Many rows share a date, so any other tolerance leaves fewer candidates.
		if (c.Kind == plan.Tolerance || c.Kind == plan.Percentage) && (indexed == nil || indexed.CountsDays() && !c.CountsDays()) {
			indexed = c
		}
	}
	s.key, s.shared, s.indexed = keyOf(s.equalities), s.equalities, newScale(indexed)
	return s
}

func (s *Step) measure(c *plan.Condition) test {
	if c.Kind != plan.Tolerance && c.Distance == nil {
		return test{c, noDistance}
	}
	s.distances++
	return test{c, s.distances - 1}
}

func keyOf(equalities []*plan.Condition) (key [2][]row.KeyPart) {
	for _, c := range equalities {
		for side := range key {
			key[side] = append(key[side], row.KeyPart{Expr: c.Operands[side], NullsEqual: c.NullsEqual})
		}
	}
	return key
}

// rowStep compares single rows under some conditions of a pass.
func rowStep(purpose Purpose, p *plan.Plan, pass int, conditions []*plan.Condition) *Step {
	s := newStep(purpose, conditions)
	s.Pass, s.maxCandidates, s.Offset = pass, p.Passes[pass].MaxCandidates, p.Passes[pass].Offset
	written := slices.ContainsFunc(s.equalities, func(c *plan.Condition) bool { return !c.Implied || s.Offset != nil })
	s.exhaustive = s.IsPass() && !written && s.indexed == nil && len(s.general) > 0 && !p.Passes[pass].Capped
	return s
}

func passStep(purpose Purpose, p *plan.Plan, index int, agree []*plan.Condition) *Step {
	switch pass := p.Passes[index]; {
	case pass.Subset != nil:
		return subsetStep(purpose, p, index)
	case pass.IsGrouped():
		return groupStep(purpose, p, index, agree)
	default:
		return rowStep(purpose, p, index, slices.Concat(pass.Where, agree)).withText()
	}
}

// Passes returns the steps that pair rows, in order. If the first can do with keys alone, it is Keyed.
func Passes(p *plan.Plan) (steps []*Step) {
	for i, pass := range p.Passes {
		if pass.Suggest {
			continue
		}
		s := passStep(Match, p, i, pass.Agree)
		if len(pass.Agree) > 0 {
			s.sole = pass.SkipAmbiguous
			steps, s = append(steps, s), passStep(Disagree, p, i, nil)
		}
		// A row that is ambiguous with agree is so without it, and is reported once.
		s.sole, s.Seekers = pass.SkipAmbiguous, [2]bool{pass.SkipAmbiguous, pass.SkipAmbiguous}
		steps = append(steps, s)
	}
	if len(steps) > 0 {
		steps[0].Keyed = !steps[0].standsAlone() && !p.Passes[steps[0].Pass].IsGrouped()
	}
	return steps
}

// Suggestions returns the steps of the passes that only suggest.
func Suggestions(p *plan.Plan) (steps []*Step) {
	for i, pass := range p.Passes {
		if pass.Suggest {
			s := passStep(Suggest, p, i, nil)
			s.Seekers[plan.Left] = true
			steps = append(steps, s)
		}
	}
	return steps
}

// Taken returns the steps that look, for one side's breaks, among the other's used rows.
func Taken(p *plan.Plan, side int) (steps []*Step) {
	for i, pass := range p.Passes {
		if pass.Compares() {
			s := rowStep(FindTaken, p, i, pass.Where).withText()
			if s.Seekers[side] = true; !pass.Capped {
				s.maxCandidates = pairing.DefaultCandidates // a subset's own limit would make this search quadratic
			}
			steps = append(steps, s)
		}
	}
	return steps
}

// SameKey returns the steps that look, for every break, among the other side's.
func SameKey(p *plan.Plan) (steps []*Step) {
	for _, key := range p.Keys {
		s := newStep(FindKey, key)
		s.Seekers = [2]bool{true, true}
		steps = append(steps, s)
	}
	return steps
}

// Fields returns the columns of a side that matching and explaining may read.
func Fields(p *plan.Plan, side int) (slots []int) {
	for _, pass := range p.Passes {
		exprs := append(reads(slices.Concat(pass.Where, pass.Agree)), pass.GroupBy[side]...)
		switch {
		case pass.Offset == nil:
			slots = append(slots, row.Fields(side, exprs...)...)
		case pass.Offset.Index == side: // cases and previews run copies of the sides
			slots = slices.Concat(slots, row.Fields(plan.Left, exprs...), row.Fields(plan.Right, exprs...))
		}
	}
	for _, key := range p.Keys {
		slots = append(slots, row.Fields(side, reads(key)...)...)
	}
	return slots
}

func readsOf(tests []test) (exprs []*expr.Expr) {
	for _, t := range tests {
		exprs = append(exprs, t.Expr)
	}
	return exprs
}

func reads(conditions []*plan.Condition) (exprs []*expr.Expr) {
	for _, c := range conditions {
		exprs = append(exprs, c.Expr)
	}
	return exprs
}
