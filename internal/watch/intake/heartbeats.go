package intake

import (
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// silence is how long a lane may send no heartbeat before that is given as the reason for a wait.
const silence = 10 * time.Second

// byHeartbeats trusts that each lane, a partition or a sender, sends a heartbeat after all its events up to that time.
type byHeartbeats struct {
	heard map[string]int64 // the last time from each, which is stored with the position
	lanes map[string]*lane
	// inOrder says that a lane's events are read before its heartbeat. If not, a heartbeat
	// counts only after the next pass, which began once those events were there.
	inOrder bool
	// uncounted says that the lanes are a topic's partitions, and that this run has yet to learn how many there are.
	uncounted bool
	asOf      time.Time
}

type lane struct {
	beats        int // that said something new
	at           time.Time
	queued, sure int64 // what had been heard when this pass began, and the last whole one
}

func (p *byHeartbeats) expect(name string) {
	if p.lanes[name] == nil {
		p.lanes[name] = &lane{at: time.Now(), queued: p.heard[name]}
	}
}

func (p *byHeartbeats) beat(name string, through int64) *fault.Error {
	l := p.lanes[name]
	if l == nil {
		return &fault.Error{Problem: "the heartbeat is from " + name + ", which is not expected", Mend: "list every sender under senders:"}
	}
	if through > p.heard[name] {
		l.beats, l.at, p.heard[name] = l.beats+1, time.Now(), through
	}
	return nil
}

func (p *byHeartbeats) alive(time.Time)  {}
func (p *byHeartbeats) excuse(time.Time) {}

func (p *byHeartbeats) passed(asOf time.Time) {
	p.asOf = asOf
	for name, l := range p.lanes {
		l.sure, l.queued = l.queued, p.heard[name]
	}
}

func (p *byHeartbeats) through() (through int64, why string) {
	if p.uncounted {
		return 0, ""
	}
	var last string
	for name := range p.lanes {
		if last == "" || p.heard[name] < p.heard[last] || p.heard[name] == p.heard[last] && name < last {
			last = name
		}
	}
	switch through = p.heard[last]; {
	case last == "":
	case through == 0:
		why = "no heartbeat has come from " + last
	case time.Since(p.lanes[last].at) > silence:
		why = fmt.Sprintf("the last heartbeat from %s was for %s", last, change.AppendTime(nil, through))
	}
	for _, l := range p.lanes {
		if !p.inOrder {
			through = min(through, l.sure)
		}
	}
	return through, why
}

// marker reads to the end, and then waits for two more heartbeats in each lane, since the first may have been on its way.
func (p *byHeartbeats) marker(now time.Time) func() bool {
	var base map[string]int
	var heard time.Time
	return func() bool {
		if p.asOf.Before(now) {
			return false
		}
		if base == nil {
			base = map[string]int{}
			for name, l := range p.lanes {
				base[name] = l.beats
			}
		}
		for name, l := range p.lanes {
			if l.beats < base[name]+2 {
				return false
			}
		}
		if heard.IsZero() {
			heard = time.Now()
		}
		return p.inOrder || !p.asOf.Before(heard)
	}
}
