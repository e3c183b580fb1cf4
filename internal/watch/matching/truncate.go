package matching

import (
	"cmp"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/matching/hold"
	"github.com/tieout/tieout/internal/wire"
)

// mostSwept is how many rows a round looks at for a truncate. Each may be a finding.
const mostSwept = 1 << 15

// moment is a change's place in its source's order. The zero value is before all.
type moment struct{ Time, Seq int64 }

func (m moment) compare(other moment) int {
	return cmp.Or(cmp.Compare(m.Time, other.Time), cmp.Compare(m.Seq, other.Seq))
}

func (v *version) moment() moment { return moment{v.time, v.seq} }

// truncate is one whose rows in play are still there. Capture truncates a shard before it reads it again, so they go
// only once the tables are whole, and only if nothing has been heard of them since.
type truncate struct {
	At      moment
	Side    int
	Origins change.Row // empty for all
}

func (c *truncate) covers(side int, origin string) bool {
	return side == c.Side && (len(c.Origins) == 0 || slices.ContainsFunc(c.Origins.Cells(nil), func(cell change.Cell) bool { return string(cell) == origin }))
}

// truncateAfter returns the first that removes a shard's row which was last heard of at some moment, or nil.
func (t *task) truncateAfter(heard moment, side int, origin string) *truncate {
	for i := range t.Truncates {
		if c := &t.Truncates[i]; c.At.compare(heard) > 0 && c.covers(side, origin) {
			return c
		}
	}
	return nil
}

// heard is when a row at the source last had a change. That is noted only while it may matter.
func (e *entry) heard() moment {
	if e.note == "" {
		return moment{}
	}
	in := wire.Reader(e.note)
	return moment{in.Int(), in.Int()}
}

// renew saves a row from the truncates before a change to it.
func (t *task) renew(s *subject, v *version) {
	if (len(t.Truncates) > 0 || t.released) && v.op < change.Truncate {
		var room [20]byte
		s.note, s.origin, s.dirty = t.mail.Keep(wire.AppendInt(wire.AppendInt(room[:0], v.time), v.seq)), v.origin, true
	}
}

func (t *task) noteTruncates() {
	if len(t.truncates) == 0 {
		return
	}
	var come []truncate
	for _, body := range t.truncates {
		var v version
		v.parse(body)
		come = append(come, truncate{v.moment(), v.side, change.Row(v.key)})
	}
	slices.SortStableFunc(come, func(a, b truncate) int { return a.At.compare(b.At) })
	t.markMissing(come)
	t.Truncates, t.Swept, t.truncates = append(t.Truncates, come...), hold.Cursor{}, nil
}

// sweep gives the source a change for each of the next rows that the earliest truncates remove. The rows that were due
// before those are decided first, even in a backlog, and no other falls due until it is done.
func (t *task) sweep() {
	first, last := t.Truncates[0].At.Time, t.Truncates[len(t.Truncates)-1].At.Time
	if due := first - t.window - 1; t.Decided < due {
		t.curb(due)
		t.turn.Again = true
		return
	}
	const strides = 4 // so that many truncates take few sweeps
	until := first + (last-first)/strides
	var e entry
	// The round's own changes must be stored first, and so it takes another.
	done := len(t.source.letters) == 0 && t.source.table.Walk(&t.Swept, t.sweepLot, func(data []byte, state uint8) {
		e.parse(column.String(data))
		if c := t.truncateAfter(e.heard(), e.side, e.origin); c != nil && c.At.Time <= until && state != altered {
			// It comes after any postponed change to the row, and so says which truncate it is.
			v := version{id: e.hash, op: change.Truncate, side: e.side, key: e.key, origin: e.origin, time: math.MaxInt64, committed: c.At.Time, seq: c.At.Seq}
			t.data = v.append(t.data[:0])
			t.enqueue(t.mail.Keep(t.data))
		}
	})
	if done {
		t.Truncates, t.Swept = slices.DeleteFunc(t.Truncates, func(c truncate) bool { return c.At.Time <= until }), hold.Cursor{}
	}
	if len(t.Truncates) == 0 {
		return
	}
	t.curb(hold.Never)
	t.turn.Broadcast(t.envelope(lagging, t.source.number))
}

// spares reports whether a change that sweep made leaves its row be.
func (v *version) spares(s *subject) bool {
	return s.state == unknown || s.state == altered || s.heard().compare(moment{v.committed, v.seq}) > 0
}
