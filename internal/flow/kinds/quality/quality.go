// Package quality checks a table against rules, as a task of its own or before another publishes it.
package quality

import (
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Kinds are those of this package.
var Kinds []task.Kind

// Rules are those of one table. Their methods may be called on nil, which has none.
type Rules struct{}

// Read reads the value of a writer's quality: key. It returns nil if there is none.
func Read(s *task.Source, n *plan.Node, t engine.Target) *Rules {
	if n != nil {
		s.Fail(n, "quality rules are not supported yet", "remove them")
	}
	return nil
}

// AddTo adds the tables that the rules read, and their lints, to the writer's footprint.
func (r *Rules) AddTo(f *task.Footprint) {}

// Audit returns what engine.Write takes. It keeps the results in the books, and adds its warnings to the run's.
func (r *Rules) Audit() engine.Audit { return nil }
