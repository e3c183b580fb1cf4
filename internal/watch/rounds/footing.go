package rounds

import (
	"fmt"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Footing says what the jobs' results rest on. History differs once the state of any check has been dropped, and is 0
// before the first round. Lacking says that some job is still being given its rows again.
func Footing(v *state.View) (history uint64, lacking bool, err error) {
	c, err := checkpoints.Get(v, "")
	if c == nil {
		return 0, false, err
	}
	return c.History.ID + 2*c.Beginnings, c.lacking(), nil // an ID is odd
}

// RanAlone reports whether a file has had every round from some round on.
func RanAlone(v *state.View, w *spec.Watch, round int64) (bool, error) {
	c, err := checkpoints.Get(v, "")
	return c != nil && c.File == fileOf(w) && c.FileSince < round, err
}

func fileOf(w *spec.Watch) string { return digest.Of(fmt.Append(nil, string(w.Text), w.Args.Set)) }
