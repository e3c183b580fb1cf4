package matching

import (
	"encoding/binary"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
)

// postponing keeps a change that was made after its row's window closed, until the row has been decided. Otherwise a
// backlog, in which the row and the change come together, would hide that a frozen row changed.
type postponing struct {
	postponed map[uint64]int64 // by id: the row's time
	soonest   int64
	released  bool // some in this round
}

func postponeKey(time int64) []byte {
	return binary.BigEndian.AppendUint64([]byte{postponeKeys}, uint64(time)^1<<63)
}

func (t *task) openPostponed() {
	t.postponed = map[uint64]int64{}
	t.State.Scan([]byte{postponeKeys}, []byte{postponeKeys + 1}, func(key, value []byte) bool {
		t.notePostponed(binary.LittleEndian.Uint64(value), int64(binary.BigEndian.Uint64(key[1:])^1<<63))
		return true
	})
}

func (t *task) notePostponed(id uint64, time int64) {
	if len(t.postponed) == 0 || time < t.soonest {
		t.soonest = time
	}
	t.postponed[id] = time
}

func (t *task) earliestPostponed() (int64, bool) { return t.soonest, len(t.postponed) > 0 }

func (t *task) postpones(s *subject, v *version, c *cleaned) bool {
	time, behindAnother := t.postponed[v.id]
	if !behindAnother {
		closes := s.time + t.window
		if s.state != inPlay || v.op > change.Delete || v.time <= closes || s.arrived > closes || s.time <= t.Decided || c != nil && c.print == s.print {
			return false
		}
		time = s.time
	}
	key := binary.BigEndian.AppendUint64(postponeKey(time), v.id)
	key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(v.time)), uint64(v.seq))
	t.State.Set(append(key, v.origin...), v.append(nil))
	t.notePostponed(v.id, time)
	return true
}

func (t *task) releasePostponed() {
	if t.released = len(t.postponed) > 0 && t.soonest <= t.Decided; !t.released {
		return
	}
	t.State.Scan(postponeKey(t.soonest), []byte{postponeKeys + 1}, func(key, value []byte) bool {
		if t.soonest = int64(binary.BigEndian.Uint64(key[1:]) ^ 1<<63); t.soonest > t.Decided {
			return false
		}
		t.enqueue(t.mail.Keep(value))
		delete(t.postponed, word(column.String(value)))
		t.State.Delete(key)
		return true
	})
}

// curb keeps rows timed after some moment from falling due in this round, in any partition.
func (t *task) curb(horizon int64) {
	t.turn.Broadcast(binary.LittleEndian.AppendUint64(t.envelope(curbed, t.source.number), uint64(horizon)))
}

// curbForPostponed has the rows that came after a postponed change decided after it. A backlog of very many windows goes in longer strides.
func (t *task) curbForPostponed() {
	const strides = 16
	if soonest, ok := t.earliestPostponed(); ok && soonest <= t.horizon {
		t.curb(soonest + max(t.window, (t.horizon-soonest)/strides))
	}
}

// enqueue adds a version to those that the source has for this round.
func (t *task) enqueue(body string) {
	t.source.letters = append(t.source.letters, letter{hash: word(body), body: body, kind: changed})
}
