package intake

import (
	"fmt"
	"time"
)

// promise is what an input's writers say of time, by lateness or by heartbeats.
type promise interface {
	// alive hears that the input can be reached, and excuse that the time since then was no interruption.
	alive(now time.Time)
	excuse(now time.Time)
	// passed hears that all which was there at a moment has been taken.
	passed(asOf time.Time)
	// through is the time up to which every event has been taken, or 0. why says what it waits for, if that is unusual.
	through() (through int64, why string)
	// marker returns a test of whether all that had happened by now has been taken.
	marker(now time.Time) (reached func() bool)
}

// byLateness trusts that an event arrives within a length of time, while the input can be read. Writers
// cannot write while it cannot be, so after an interruption they are given that long again.
type byLateness struct {
	lateness  time.Duration
	back      time.Time // when the last interruption ended, if there was one
	lastAlive time.Time
	asOf      time.Time
}

func (p *byLateness) alive(now time.Time) {
	// The monotonic clock stands still while a machine sleeps.
	if max(now.Sub(p.lastAlive), now.Round(0).Sub(p.lastAlive)) > min(max(p.lateness, time.Second), 5*time.Second) {
		p.back = now
	}
	p.lastAlive = now
}

func (p *byLateness) excuse(now time.Time) { p.lastAlive = now }

func (p *byLateness) passed(asOf time.Time) { p.asOf = asOf }

func (p *byLateness) isRecovering() bool { return !p.back.IsZero() && p.asOf.Sub(p.back) < p.lateness }

func (p *byLateness) through() (int64, string) {
	switch {
	case p.isRecovering():
		return 0, fmt.Sprintf("it has only just come up, and its writers have their lateness of %v to catch up", p.lateness)
	case p.asOf.IsZero():
		return 0, ""
	}
	return p.asOf.Add(-p.lateness).UnixMicro(), ""
}

func (p *byLateness) marker(now time.Time) func() bool {
	return func() bool { return !p.isRecovering() && p.asOf.Sub(now) >= p.lateness }
}
