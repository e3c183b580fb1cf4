package spec

import "github.com/tieout/tieout/internal/recon/plan"

// Timing says when a flow runs. It is stored with each version as JSON, so that a scheduler need not load a flow that is idle.
type Timing struct{}

// Watching says by when a step must be done, and who hears if it is not, or fails.
type Watching struct{}

// The keys that these are read from.
var (
	timingKeys   = []string{"schedule", "timezone", "triggers"}
	watchingKeys = []string{"deadline", "alert"}
)

func (l *loader) timing(root *plan.Mapping) Timing { return Timing{} }

func (l *loader) watching(m *plan.Mapping, usual Watching) Watching { return usual }
