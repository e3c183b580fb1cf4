package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

const (
	// mostMessage is the bytes of one message. A finding carries them all, so that it can be replayed.
	mostMessage = 1 << 20
	// mostAhead is how far a sender's clock may be ahead. A wrong time zone is further.
	mostAhead = 10 * time.Minute
	// tombstoneMark ends the position of a tombstone, so that its key is not replayed as an event.
	tombstoneMark = "/tombstone"
)

// The reasons of an input's findings.
const (
	unreadable = "unreadable"
	future     = "future"
	lost       = "lost"
)

// take turns a message into a change, a heartbeat or a finding.
func (d *duty) take(m *message) {
	if _, reason, bad := d.admit(m); bad != nil {
		d.quarantine(m, d.safe, reason, bad)
	}
}

// admit returns the time of the change that it made, if any.
func (d *duty) admit(m *message) (at int64, reason string, bad *fault.Error) {
	d.taken, d.unsaved = d.taken+1, d.unsaved+1
	if len(m.text) > mostMessage {
		return 0, unreadable, &fault.Error{Problem: fmt.Sprintf("the message %s is longer than %d MiB", fault.Quote(string(m.text[:200])), mostMessage>>20), Mend: "replay it with shorter text"}
	}
	e, bad := d.decoder.decode(m)
	switch {
	case bad != nil:
		return 0, unreadable, bad
	case e.timed && e.time > m.arrived+mostAhead.Microseconds() && e.time > time.Now().Add(mostAhead).UnixMicro():
		return 0, future, &fault.Error{Problem: fmt.Sprintf("its time, %s, has not come yet", change.AppendTime(nil, e.time)), Mend: "check the sender's clock, and timezone: on the input"}
	case e.op != 0:
		d.warnOfEmptyFields()
		return d.publish(m, e), "", nil
	case e.timed && m.partition >= 0:
		return 0, unreadable, d.beats.beat(d.in.laneOf(e.sender, m.partition), e.time)
	}
	return 0, "", nil
}

// warnOfEmptyFields speaks once, since a misspelt key is null in every event.
func (d *duty) warnOfEmptyFields() {
	const enough = 100
	for i := 0; d.decoder.events == enough && i < d.in.needed; i++ {
		if f := d.in.columns[i]; !d.decoder.filled[i] {
			d.Log.Warn("a field has been empty in every event; if that is wrong, name its key with column:", "input", d.in.name, "field", f.Name, "column", f.Column, "events", enough)
		}
	}
}

func (d *duty) publish(m *message, e *event) int64 {
	c := change.Change{Op: e.op, Schema: d.in.schema, Origin: d.in.name + "/" + d.in.kind, Key: e.key, After: e.row, Committed: e.time, Txn: m.position, Position: m.position}
	if e.op == change.Delete {
		c.Before, c.After = e.row, nil
	}
	own, key := e.time, e.key
	if !e.timed {
		if c.Committed, own = m.arrived, m.arrived; d.in.time >= 0 {
			// It goes with the events around it, whose clock may be far from this one.
			own = min(own, cmp.Or(d.at.Highest, own))
		}
	}
	if !d.in.keyed {
		key = nil
	}
	d.at.Seq++
	c.Time, c.Seq = d.at.time(key, own, m.arrived), d.at.Seq
	start := len(d.stored)
	d.stored = c.AppendStored(d.stored)
	d.add(bus.Record{Stream: board.InputStream(d.in.name), Time: c.Time, Value: slices.Clip(d.stored[start:])})
	return c.Time
}

func (d *duty) add(r bus.Record) {
	d.batch.Records, d.size = append(d.batch.Records, r), d.size+len(r.Value)
}

// laneOf names, for people too, whose heartbeat one is.
func (in *input) laneOf(sender string, partition int) string {
	switch {
	case in.heartbeat.senders != nil:
		return "the sender " + fault.Quote(sender)
	case in.kind == topicKind:
		return "partition " + strconv.Itoa(partition) + " of " + in.topic
	}
	return "its sender"
}

// quarantine keeps a line's header with it, so that it can be replayed when its file is gone.
func (d *duty) quarantine(m *message, spoils int64, reason string, bad *fault.Error) {
	said := *bad
	said.Mend = strings.ReplaceAll(said.Mend, "on this side", "on the input")
	f := job.Finding{Key: m.position, Time: spoils, Reason: reason, Detail: said.Error()}
	if len(m.text) <= mostMessage {
		if f.Raw = m.text; m.header != nil {
			f.Raw = slices.Concat(m.header, []byte("\n"), m.text)
		}
	}
	d.report(f)
}

// lose reports messages that can no longer be read.
func (d *duty) lose(where, problem string) {
	d.report(job.Finding{Key: where, Time: d.safe, Reason: lost, Detail: problem + "; have what is missing sent again, and then discard this"})
}

func (d *duty) report(f job.Finding) {
	f.Kind, f.Subject = job.Quarantined, d.in.job()
	var one bus.Batch
	board.Report(&one, max(d.safe+1, f.Time), &f) // only evidence can fail to be written
	d.add(one.Records[0])
}
