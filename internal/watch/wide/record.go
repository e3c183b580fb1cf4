package wide

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// record is what is remembered of a source's row.
type record struct {
	share
	origin string
	epoch  int64 // how many truncations came before its last change
}

func readRecord(stored []byte) (r record) {
	if stored != nil {
		in := wire.Reader(column.String(stored))
		r.epoch, r.origin, r.key, r.gift = in.Int(), in.Text(), in.Text(), wire.Bytes(in.Text())
	}
	return r
}

func (r *record) append(dst []byte) []byte {
	return wire.AppendText(wire.AppendText(wire.AppendText(wire.AppendInt(dst, r.epoch), r.origin), r.key), column.String(r.gift))
}

// arrival is a message of the first step.
type arrival struct {
	kind               byte
	join               *join
	time, seq          int64
	source, origin, id string
	share
}

// apply is the second step.
func (t *task) apply(turn *job.Turn) {
	var all []*arrival
	for message := range turn.Inbox() {
		r := wire.Reader(column.String(message[1:]))
		a := &arrival{kind: message[0], time: r.Int(), origin: r.Text(), id: r.Text(), share: share{r.Text(), wire.Bytes(r.Text())}}
		a.join, r = t.joins[r[0]], r[1:]
		a.seq = r.Int()
		a.source, _, _ = strings.Cut(a.origin, "/")
		all = append(all, a)
	}
	slices.SortStableFunc(all, func(a, b *arrival) int {
		return cmp.Or(cmp.Compare(a.join.number, b.join.number), cmp.Compare(a.time, b.time), strings.Compare(a.source, b.source), cmp.Compare(a.seq, b.seq))
	})
	for _, a := range all {
		switch {
		case a.join.query != nil:
			t.invalidate(a)
		case a.kind == truncated:
			t.truncate(a)
		default:
			was := readRecord(t.state.get(records, a.join.prefix(), a.id))
			t.replace(turn, a.join, a.id, a.time, was, record{a.share, a.origin, t.notes.Epoch})
		}
	}
}

func (j *join) prefix() string { return string([]byte{j.number}) }

// replace stores a row's record, and passes on the difference.
func (t *task) replace(turn *job.Turn, j *join, id string, time int64, was, now record) {
	same := was.key == now.key && bytes.Equal(was.gift, now.gift)
	switch key := t.state.key(records, j.prefix(), id); {
	case same && (len(now.gift) == 0 || was.epoch == now.epoch && was.origin == now.origin):
	case len(now.gift) == 0:
		t.state.Delete(key)
	default:
		t.buf = now.append(t.buf[:0])
		t.state.Set(key, t.buf)
	}
	if same {
		return
	}
	if j.role == root {
		t.dirty.add(id, time)
		return
	}
	t.reportStray(turn, j.prefix()+id, time, was.share, now.share)
	tell := func(key string, was, now change.Row) {
		if key != "" {
			turn.Send(turn.Owner(wire.Bytes(key[1:])), t.message(moved, time, key, id, column.String(was), column.String(now)))
		}
	}
	if was.key == now.key {
		tell(now.key, was.gift, now.gift)
	} else {
		tell(was.key, was.gift, nil)
		tell(now.key, nil, now.gift)
	}
}

// sweep removes the rows of truncations, a lot at a time. A row goes if its epoch is below All, or below its origin's.
type sweep struct {
	cursor
	Time    int64
	All     int64
	Origins map[string]int64
}

func (t *task) truncate(a *arrival) {
	at := slices.IndexFunc(t.notes.Sweeps, func(s *sweep) bool { return s.Join == a.join.number })
	if at < 0 {
		at = len(t.notes.Sweeps)
		t.notes.Sweeps = append(t.notes.Sweeps, &sweep{cursor: cursor{Join: a.join.number}, Time: a.time, Origins: map[string]int64{}})
	}
	s := t.notes.Sweeps[at]
	t.notes.Epoch++
	if s.From = nil; len(a.gift) == 0 {
		s.All = t.notes.Epoch
	}
	for _, origin := range a.gift.Cells(nil) {
		s.Origins[string(origin)] = t.notes.Epoch
	}
}

func (t *task) sweep(turn *job.Turn) {
	for rows, size := 0, 0; len(t.notes.Sweeps) > 0; t.notes.Sweeps = t.notes.Sweeps[1:] {
		s := t.notes.Sweeps[0]
		j := t.joins[s.Join]
		next, more := t.state.walk(string(records)+j.prefix(), string(s.From), func(id string, value []byte) bool {
			if rows >= t.lot || size >= t.lotBytes {
				return false
			}
			rows, size = rows+1, size+len(value)
			if was := readRecord(value); was.epoch < max(s.All, s.Origins[was.origin]) {
				t.replace(turn, j, id, s.Time, was, record{})
			}
			return true
		})
		if more {
			s.From = []byte(next)
			for _, s := range t.notes.Sweeps {
				t.fallBehind(s.Time)
			}
			turn.Broadcast([]byte{sweeping})
			return
		}
	}
}
