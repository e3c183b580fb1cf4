package topic

import (
	"time"

	"github.com/tieout/tieout/internal/stream/envelope/decode"
)

// clock works out the time up to which all commits have been handed over.
//
// By lateness: a change committed by B - lateness was in its topic at B. The round that began at B
// asked for the ends after B, so the change lay before them, and has been handed over when the round finishes.
//
// By heartbeats: the writer sends in the order of its log, so what was committed before a heartbeat's
// time was sent before the heartbeat. Other partitions' ends may have been asked for before those
// messages arrived, so a heartbeat counts only for the round after the one that read it.
//
// If either premise fails, nothing is lost: capture times the late change after the safe point.
type clock struct {
	lateness time.Duration
	aim      int64 // what holds once this round finishes
	heard    int64 // the latest heartbeat
	// changed is the latest commit that was read since the last heartbeat, or 0.
	changed int64
	through int64
}

func (c *clock) begin(now time.Time) {
	if c.lateness > 0 {
		c.aim = now.Add(-c.lateness).UnixMicro()
	} else {
		c.aim = c.heard - 1 // more may follow with the heartbeat's own time
	}
}

// saw hears of each event, and of whether it is in the topic of the heartbeats.
func (c *clock) saw(e *decode.Event, beats bool) {
	switch {
	case e.What == decode.Read: // a snapshot's time says nothing of the log
	case !beats:
		c.changed = max(c.changed, e.Time)
	case e.Loose && c.changed > 0:
		// The writer is alive, but may be working through a backlog.
		c.heard, c.changed = max(c.heard, min(e.Time, c.changed)), 0
	default:
		c.heard = max(c.heard, e.Time)
	}
}

// finish returns the time that now holds, if it has risen.
func (c *clock) finish() (through int64, risen bool) {
	risen = c.aim > c.through
	c.through = max(c.through, c.aim)
	return c.through, risen
}
