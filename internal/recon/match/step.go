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

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// Purpose says what becomes of the candidates that a step finds.
type Purpose uint8

// The purposes. The first two use rows up.
const (
	Match     Purpose = iota
	Disagree          // pairs that meet a pass's where, once those that also agree are gone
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

	sole          bool
	maxCandidates int
	filters       [2][]*plan.Condition
	equalities    []*plan.Condition
	tolerances    []*plan.Condition
	indexed       *plan.Condition // the tolerance by which rows are sorted, if any
	general       []*plan.Condition
	key           [2][]row.KeyPart
}

// UsesRows reports whether the step pairs rows, rather than only looking.
func (s *Step) UsesRows() bool { return s.Purpose <= Disagree }

// ReadsAdmitted returns the expressions that Admit evaluates.
func (s *Step) ReadsAdmitted() []*expr.Expr {
	return reads(slices.Concat(s.filters[0], s.filters[1], s.equalities))
}

// ReadsPaired returns those that are evaluated among the rows of a key.
func (s *Step) ReadsPaired() []*expr.Expr { return reads(slices.Concat(s.tolerances, s.general)) }

// judged reports whether sorting leaves some conditions to test pair by pair.
func (s *Step) judged() bool { return len(s.tolerances) > 1 || len(s.general) > 0 }

func newStep(purpose Purpose, conditions []*plan.Condition) *Step {
	s := &Step{Purpose: purpose}
	for _, c := range conditions {
		switch c.Kind {
		case plan.Filter:
			s.filters[c.Side] = append(s.filters[c.Side], c)
		case plan.Equality:
			s.equalities = append(s.equalities, c)
		case plan.Tolerance:
			s.tolerances = append(s.tolerances, c)
			// Many rows share a date, so any other tolerance leaves fewer candidates.
			if s.indexed == nil || isDate(s.indexed) && !isDate(c) {
				s.indexed = c
			}
		default:
			s.general = append(s.general, c)
		}
	}
	s.key = keyOf(s.equalities)
	return s
}

func isDate(c *plan.Condition) bool { return c.Operands[0].Type.Kind == column.Date }

func keyOf(equalities []*plan.Condition) (key [2][]row.KeyPart) {
	for _, c := range equalities {
		for side := range key {
			key[side] = append(key[side], row.KeyPart{Expr: c.Operands[side], NullsEqual: c.NullsEqual})
		}
	}
	return key
}

func passStep(purpose Purpose, p *plan.Plan, pass int, agree []*plan.Condition) *Step {
	s := newStep(purpose, slices.Concat(p.Passes[pass].Where, agree))
	s.Pass, s.maxCandidates = pass, p.Passes[pass].MaxCandidates
	return s
}

// Passes returns the steps that pair rows, in order. The first is Keyed.
func Passes(p *plan.Plan) (steps []*Step) {
	for i, pass := range p.Passes {
		s := passStep(Match, p, i, pass.Agree)
		if len(pass.Agree) > 0 {
			s.sole = pass.SkipAmbiguous
			steps, s = append(steps, s), passStep(Disagree, p, i, nil)
		}
		// A row that is ambiguous with agree is so without it, and is reported once.
		s.sole, s.Seekers = pass.SkipAmbiguous, [2]bool{pass.SkipAmbiguous, pass.SkipAmbiguous}
		steps = append(steps, s)
	}
	steps[0].Keyed = true
	return steps
}

// Taken returns the steps that look, for one side's breaks, among the other's used rows.
func Taken(p *plan.Plan, side int) (steps []*Step) {
	for i := range p.Passes {
		s := passStep(FindTaken, p, i, nil)
		s.Seekers[side] = true
		steps = append(steps, s)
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

// Stage is consecutive steps whose candidates all share Key, so that one set of
// hash partitions serves them all.
type Stage struct {
	Key   [2][]row.KeyPart
	Steps []*Step
}

// Stages groups steps for as long as they have an equality in common.
func Stages(steps []*Step) (stages []Stage) {
	var common []*plan.Condition
	for _, s := range steps {
		shared := slices.DeleteFunc(slices.Clone(common), func(c *plan.Condition) bool {
			return !slices.ContainsFunc(s.equalities, func(d *plan.Condition) bool { return sameEquality(c, d) })
		})
		if common = shared; len(shared) == 0 {
			common, stages = s.equalities, append(stages, Stage{})
		}
		last := &stages[len(stages)-1]
		last.Key, last.Steps = keyOf(common), append(last.Steps, s)
	}
	return stages
}

func sameEquality(a, b *plan.Condition) bool {
	same := func(x, y *expr.Expr) bool { return x.Type == y.Type && x.String() == y.String() }
	return a.NullsEqual == b.NullsEqual && same(a.Operands[0], b.Operands[0]) && same(a.Operands[1], b.Operands[1])
}

// Split returns a stage for each step, or nil if none would have a finer key.
// It is the remedy when the common key has few values.
func (s Stage) Split() (stages []Stage) {
	finer := false
	for _, step := range s.Steps {
		finer = finer || len(step.equalities) > len(s.Key[0])
		stages = append(stages, Stage{step.key, []*Step{step}})
	}
	if !finer {
		return nil
	}
	return stages
}

// Reads returns every expression that matching and explaining may evaluate.
func Reads(p *plan.Plan) (exprs []*expr.Expr) {
	for _, pass := range p.Passes {
		exprs = append(exprs, reads(slices.Concat(pass.Where, pass.Agree))...)
	}
	for _, key := range p.Keys {
		exprs = append(exprs, reads(key)...)
	}
	return exprs
}

func reads(conditions []*plan.Condition) (exprs []*expr.Expr) {
	for _, c := range conditions {
		exprs = append(exprs, c.Expr)
	}
	return exprs
}
