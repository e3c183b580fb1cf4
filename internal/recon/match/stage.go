package match

import (
	"slices"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// Stage is consecutive steps whose candidates all share Key, so that one set of
// hash partitions serves them all.
type Stage struct {
	Key   [2][]row.KeyPart
	Steps []*Step
}

// Stages groups steps for as long as they have an equality in common.
func Stages(steps []*Step) []Stage { return stagesOf(steps, false) }

// FineStages is Stages for a caller that cannot Split once it sees the rows: a stage's key is the whole key of one of its steps.
func FineStages(steps []*Step) []Stage { return stagesOf(steps, true) }

func stagesOf(steps []*Step, fine bool) (stages []Stage) {
	var common []*plan.Condition
	for _, s := range steps {
		shared := slices.DeleteFunc(slices.Clone(common), func(c *plan.Condition) bool {
			return !slices.ContainsFunc(s.shared, func(d *plan.Condition) bool { return sameEquality(c, d) })
		})
		coarse := fine && len(shared) < min(len(common), len(s.shared))
		if common = shared; len(shared) == 0 || coarse || s.standsAlone() {
			common, stages = s.shared, append(stages, Stage{})
		}
		last := &stages[len(stages)-1]
		if last.Key, last.Steps = keyOf(common), append(last.Steps, s); s.standsAlone() {
			common = nil
		}
	}
	return stages
}

// standsAlone reports whether the step needs its rows arranged in a way of its own.
func (s *Step) standsAlone() bool { return s.Text != nil || s.Offset != nil }

// Two sums that read alike may be over different groups.
func sameEquality(a, b *plan.Condition) bool {
	same := func(x, y *expr.Expr) bool { return x.Type == y.Type && x.String() == y.String() }
	return !a.Summed && !b.Summed && a.NullsEqual == b.NullsEqual && same(a.Operands[0], b.Operands[0]) && same(a.Operands[1], b.Operands[1])
}

// Split returns a stage for each step, or nil if none would have a finer key.
// It is the remedy when the common key has few values.
func (s Stage) Split() (stages []Stage) {
	finer := false
	for _, step := range s.Steps {
		finer = finer || len(step.shared) > len(s.Key[0])
		stages = append(stages, Stage{keyOf(step.shared), []*Step{step}})
	}
	if !finer {
		return nil
	}
	return stages
}

// StandsAlone reports whether the stage is one step, whose rows are not simply partitioned by Key.
func (s Stage) StandsAlone() bool { return s.Steps[0].standsAlone() }
