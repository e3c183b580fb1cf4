package alert

import (
	"math"
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/spec"
)

// allowances are the waits that a file asks for, and that are therefore no stall.
type allowances struct {
	// start is the longest lateness of posted events, which give no safe point for that long after a start.
	start time.Duration
	// verdict is the window and the longest within, which follow each other where an invariant reads matches.
	verdict time.Duration
}

type settings struct{ *plan.Node }

func (s settings) Get(key string) *plan.Node { return s.Find(key) }

// allowancesOf leaves a faulty file alone, since the parts that own these keys have reported them.
func allowancesOf(w *spec.Watch) (a allowances) {
	if w.Err() != nil {
		return a
	}
	window := w.Duration(w.Root, "window", 0, math.MaxInt64, 0)
	a.verdict = window
	w.Each("invariants", "", func(_ string, _, invariant *plan.Node) {
		a.verdict = max(a.verdict, window+w.Duration(settings{invariant}, "within", 0, math.MaxInt64, 0))
	})
	for _, in := range w.Inputs {
		if in.Node.Find("http") != nil {
			a.start = max(a.start, w.Duration(settings{in.Node}, "lateness", 0, math.MaxInt64, 0))
		}
	}
	return a
}
