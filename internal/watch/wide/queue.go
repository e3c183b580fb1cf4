package wide

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// chore is work that a change has caused.
type chore struct {
	time int64  // of the earliest such change
	from string // where a walk goes on
}

func readChore(stored []byte) chore {
	r := wire.Reader(column.String(stored))
	return chore{time: r.Int(), from: strings.Clone(r.Text())}
}

// queue holds a round's chores in memory, and stores those that the round leaves undone.
type queue struct {
	kind  byte
	fresh map[string]chore
	// No chore is stored if empty, and none below least: a scan need not pass over those that are done.
	empty bool
	least string
}

// add starts a walk again, if it is under way.
func (q *queue) add(key string, time int64) {
	if earlier, ok := q.fresh[key]; ok {
		time = min(time, earlier.time)
	}
	q.put(key, chore{time: time})
}

func (q *queue) put(key string, c chore) {
	if q.fresh == nil {
		q.fresh = map[string]chore{}
	}
	q.fresh[key] = c
}

// fill takes stored chores into memory, until there are enough.
func (q *queue) fill(s *state, enough int) {
	if q.empty {
		return
	}
	var more bool
	q.least, more = s.walk(string(q.kind), q.least, func(key string, value []byte) bool {
		if len(q.fresh) >= enough {
			return false
		}
		stored := readChore(value)
		if _, again := q.fresh[key]; again {
			q.add(key, stored.time)
		} else {
			q.put(key, stored)
		}
		s.Delete(s.key(q.kind, key))
		return true
	})
	q.empty = !more
}

// spill stores what is in memory, and tells of each chore's time.
func (q *queue) spill(s *state, left func(time int64)) {
	hadNone := q.empty
	for key, c := range q.fresh {
		if !hadNone {
			if stored := s.get(q.kind, key); stored != nil {
				c.time = min(c.time, readChore(stored).time)
			}
		}
		s.Set(s.key(q.kind, key), wire.AppendText(wire.AppendInt(nil, c.time), c.from))
		if left(c.time); q.empty || key < q.least {
			q.empty, q.least = false, strings.Clone(key)
		}
	}
	q.fresh = nil
}
