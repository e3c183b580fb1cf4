package lockstep

import (
	"bytes"
	"encoding/binary"

	"github.com/tieout/tieout/internal/watch/job"
)

// What the last step of a job tells every process. It has no other mail.
const (
	asksAgain  = 'a'
	hasEmitted = 'e'
)

// pruneEvery is in rounds.
const pruneEvery = 1024

// CausesOf names the state that a job has besides its own, if it reads other jobs' outputs.
func CausesOf(job string) string { return "causes/" + job }

// causes maps the stamp of each round in which a job was given output to the earliest moment that this may stand for.
// An output is stamped at the end of its round, and a match a whole window after its rows, so what the job times by
// stamps would otherwise be later than its cause. Both times only rise.
type causes struct{ job.State }

func timeKey(at int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(max(at, 0))) }

// earliest returns the first moment that something timed at another may rest on.
func (c causes) earliest(at int64) int64 {
	c.Scan(timeKey(at), nil, func(_, since []byte) bool {
		at = min(at, int64(binary.BigEndian.Uint64(since)))
		return false
	})
	return at
}

// told reports whether any partition sent a sign in the last step of a job.
func (c *Crew) told(mail [][]job.Parcel, sign byte) bool {
	for _, sent := range mail {
		if bytes.IndexByte(sent[c.Members[0].Index], sign) >= 0 {
			return true
		}
	}
	return false
}

// noteCauses is for the start of a job, once it is known which of those before it have emitted.
func (c *Crew) noteCauses(i int, emitted []bool, emitAt int64) {
	j, since := c.Jobs[i], emitAt
	if c.Standings == nil || len(j.From) == 0 {
		return
	}
	isFed := false
	for _, from := range j.From {
		isFed, since = isFed || emitted[from], min(since, c.Standings[from].Checked+1)
	}
	if since == 1 { // nothing has been decided yet
		since = 0
	}
	for _, m := range c.Members {
		state := m.Store.Of(CausesOf(j.Name()))
		if isFed {
			state.Set(timeKey(emitAt), timeKey(since))
		}
		// What was found up to Checked has been reported, and the books keep the earliest moment of a finding that is revised.
		if c.Rounds[i].Number%pruneEvery == 0 {
			state.DeleteRange(timeKey(0), timeKey(c.Standings[i].Checked))
		}
	}
}

// traceBack has a job's findings and doubts reach back to the changes that made the outputs which it reads.
func (c *Crew) traceBack(m *Member, i int) {
	j, r := c.Jobs[i], &m.Results[i]
	if c.Standings == nil || len(j.From) == 0 {
		return
	}
	known := causes{m.Store.Of(CausesOf(j.Name()))}
	for n := range r.Findings {
		if f := &r.Findings[n]; !f.Ended {
			f.Lead = f.Time - known.earliest(f.Time)
		}
	}
	if checked := max(known.earliest(r.Checked+1)-1, 0); checked < r.Checked {
		if r.Checked = checked; r.Why == "" {
			r.Why = j.Name() + " has yet to judge the last changes to the tables that it reads"
		}
	}
	for _, from := range j.From {
		if earlier := &m.Results[from]; earlier.Checked < r.Checked {
			r.Checked, r.Why = earlier.Checked, earlier.Why
		}
	}
}
