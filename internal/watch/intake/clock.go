package intake

import (
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
)

// mostRecent is how many keys above the safe point have their last time remembered.
const mostRecent = 1 << 18

// clock times an input's changes, and keeps its safe point. Its exported fields are stored.
//
// A change has its event's own time, so that the safe point which passes that time brings it, in whatever order
// events came. It is timed later only to stay above the safe point and above its key's last change, and earlier only
// if its sender's clock is ahead. So no event moves the safe point, or another key's time.
type clock struct {
	Safe int64 `json:"safe,omitempty"`
	// Highest is the latest time of a change, and Latest that of an event by its sender's clock.
	Highest int64 `json:"highest,omitempty"`
	Latest  int64 `json:"latest,omitempty"`
	// The safe point skips from GapFrom to just before GapTo: events of those times were timed at GapTo, after a restart.
	GapFrom int64 `json:"gap_from,omitempty"`
	GapTo   int64 `json:"gap_to,omitempty"`

	recent map[uint64]int64
	// No key that is missing from recent had a change above both of these.
	restarted, forgotten int64
	sweepAt              int
}

func (c *clock) resume() { c.recent, c.restarted = map[uint64]int64{}, c.Highest }

// time returns the time of a key's next change. The key is nil for one that never comes again.
func (c *clock) time(key []byte, own, arrived int64) int64 {
	at := max(min(own, arrived), c.Safe+1)
	if key != nil {
		id := xxh3.Hash(key)
		if at < c.restarted {
			if c.GapTo <= c.Safe || at < c.GapFrom {
				c.GapFrom = at
			}
			at, c.GapTo = c.restarted, c.restarted
		}
		at = max(at, c.forgotten, c.recent[id])
		if c.recent[id] = at; len(c.recent) > c.sweepAt {
			c.sweep()
		}
	}
	c.Highest, c.Latest = max(c.Highest, at), max(c.Latest, own)
	return at
}

// sweep forgets the keys that the safe point has passed, and the older half if too many are left.
func (c *clock) sweep() {
	through := c.Safe
	if len(c.recent) > mostRecent {
		if middle := slices.Sorted(maps.Values(c.recent))[len(c.recent)/2]; middle > through {
			through, c.forgotten = middle, max(c.forgotten, middle)
		}
	}
	maps.DeleteFunc(c.recent, func(_ uint64, at int64) bool { return at <= through })
	c.sweepAt = min(2*len(c.recent)+1024, mostRecent)
}

// raise hears that every event up to a time has been timed.
func (c *clock) raise(through int64) {
	if through >= c.GapFrom && through < c.GapTo {
		through = c.GapFrom - 1
	}
	c.Safe = max(c.Safe, through)
}
