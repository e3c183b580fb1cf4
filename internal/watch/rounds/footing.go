package rounds

import "github.com/tieout/tieout/internal/stream/state"

// Footing says what the jobs' results rest on. History differs once the state of any check has been dropped, and is 0
// before the first round. Lacking says that some job is still being given its rows again.
func Footing(v *state.View) (history uint64, lacking bool, err error) {
	c, err := checkpoints.Get(v, "")
	if c == nil {
		return 0, false, err
	}
	return c.History.ID + 2*c.Beginnings, c.lacking(), nil // an ID is odd
}
