package metric

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// fate is what a change makes of its row. Stored rows hold these numbers.
type fate uint8

const (
	absent    fate = iota // it is deleted, or does not pass where
	counted               // the body is its contribution
	held                  // the body is its finding, and once stored, that finding's key
	truncated             // the body is the origins whose rows go
)

// update is a change, as the owner of its row hears of it.
type update struct {
	time, seq              int64
	fate                   fate
	origin, identity, body string
}

func (u *update) append(dst []byte) []byte {
	dst = wire.AppendInt(wire.AppendInt(wire.AppendInt(dst, u.time), u.seq), u.fate)
	return append(wire.AppendText(wire.AppendText(dst, u.origin), u.identity), u.body...)
}

func readUpdate(r wire.Reader) (u update) {
	u.time, u.seq, u.fate = r.Int(), r.Int(), fate(r.Int())
	u.origin, u.identity = r.Text(), r.Text()
	u.body = string(r)
	return u
}

func (u *update) source() string {
	source, _, _ := strings.Cut(u.origin, "/")
	return source
}

// kept is a row in the state.
type kept struct {
	era          int64
	fate         fate
	origin, body string
}

func (k *kept) append(dst []byte) []byte {
	return append(wire.AppendText(wire.AppendInt(wire.AppendInt(dst, k.era), k.fate), k.origin), k.body...)
}

func readKept(stored []byte) (k kept) {
	if r := wire.Reader(column.String(stored)); r != "" {
		k.era, k.fate, k.origin = r.Int(), fate(r.Int()), r.Text()
		k.body = string(r)
	}
	return k
}

// sendChanges is the first step.
func (t *task) sendChanges(turn *job.Turn) {
	var identity, contribution change.Row
	var message []byte
	for changes := range slices.Chunk(turn.Changes, batchRows) {
		t.rows.read(changes)
		for i, c := range changes {
			u := update{time: c.Time, seq: c.Seq, origin: c.Origin}
			switch {
			case c.Op == change.Truncate:
				u.fate, u.body = truncated, string(c.Key)
				turn.Broadcast(u.append(nil))
				continue
			case t.rows.problems[i] != "":
				u.fate, u.body = held, t.describeFailure(c, findingKey(c), t.rows.problems[i])
			case t.rows.passes[i]:
				contribution = t.rows.appendContribution(contribution[:0], i)
				u.fate, u.body = counted, column.String(contribution)
			}
			identity = c.Identity(identity[:0])
			u.identity = column.String(identity)
			message = u.append(message[:0])
			turn.Send(turn.Owner(identity), message)
		}
	}
}

// swapContributions is the second step.
func (t *task) swapContributions(turn *job.Turn) {
	var updates []update
	for message := range turn.Inbox() {
		updates = append(updates, readUpdate(wire.Reader(column.String(message))))
	}
	slices.SortStableFunc(updates, func(a, b update) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Or(strings.Compare(a.source(), b.source()), cmp.Compare(a.seq, b.seq))
	})
	s := swap{task: t, turn: turn, net: differences{Program: t.Program}}
	for i := range updates {
		if u := &updates[i]; u.fate == truncated {
			s.truncate(u)
		} else {
			s.apply(u)
		}
	}
	s.sweep()
	s.obey()
	s.net.send(turn)
}

// swap is one round's work on a partition's rows.
type swap struct {
	*task
	turn *job.Turn
	net  differences
	buf  []byte
}

func (s *swap) apply(u *update) {
	was := readKept(s.State.Get(s.keyOf(rowKey, u.identity)))
	now := kept{s.Era, u.fate, u.origin, u.body}
	if u.fate == held {
		now.body = s.hold(u)
	}
	s.replace(u.identity, was, now, u.time)
}

func (s *swap) replace(identity string, was, now kept, at int64) {
	if was == now || was.fate == absent && now.fate == absent {
		return
	}
	if was.fate != now.fate || was.body != now.body {
		s.count(was, -1, at)
		s.count(now, +1, at)
	}
	if was.fate == held && (now.fate != held || now.body != was.body) {
		s.release(was.body, at)
	}
	if now.fate == absent {
		s.State.Delete(s.keyOf(rowKey, identity))
	} else {
		s.buf = now.append(s.buf[:0])
		s.State.Set(s.keyOf(rowKey, identity), s.buf)
	}
}

func (s *swap) count(k kept, sign, at int64) {
	switch k.fate {
	case counted:
		s.Rows += sign
		s.net.add(change.Row(wire.Bytes(k.body)), sign, at)
	case held:
		s.Quarantined += sign
	}
}

// truncate removes the rows that were last written before an era, and came from some origins or, if there are none, from any.
type truncate struct {
	Era, Time int64
	Origins   []string
}

// truncate leaves the removal to sweep, since a table may have more rows than a round can hold.
func (s *swap) truncate(u *update) {
	s.Era++
	c := change.Change{Key: change.Row(u.body)}
	s.Truncates, s.Swept = append(s.Truncates, truncate{s.Era, u.time, c.Origins()}), []byte{rowKey}
}

func (s *swap) sweep() {
	if len(s.Truncates) == 0 {
		return
	}
	from, left := s.Swept, s.lot
	s.Swept = nil
	s.State.Scan(from, []byte{rowKey + 1}, func(key, value []byte) bool {
		if left--; left < 0 {
			s.Swept = slices.Clone(key)
			return false
		}
		was := readKept(value)
		for _, t := range s.Truncates {
			if was.era < t.Era && (t.Origins == nil || slices.Contains(t.Origins, was.origin)) {
				s.replace(column.String(key[1:]), was, kept{}, t.Time)
				break
			}
		}
		return true
	})
	if s.Swept == nil {
		s.Truncates = nil
	}
}
