package capture

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

// transaction is the one that is being read.
type transaction struct {
	source.Txn
	open      bool
	serial    uint64
	time, seq int64
	resumed   *state.Partial // if some of it was published before
	shards    []*shardState  // those that it has written to
}

// Begin times a transaction: at its commit, or else just after the one before it.
func (s *session) Begin(txn source.Txn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := &s.txn
	*t = transaction{Txn: txn, open: true, serial: t.serial + 1, time: max(txn.Committed, s.at.Clock+1), shards: t.shards[:0]}
	if t.resumed = s.at.Partial[txn.ID]; t.resumed != nil {
		t.time, t.seq = t.resumed.Time, t.resumed.Seq
	}
	s.marker, s.unlisted = nil, s.unlisted || s.db != nil && !s.db.Announces()
	return nil
}

// repeats reports whether the shard's next row was dealt with before the transaction was interrupted.
func (r *runner) repeats(s *shardState) bool {
	t := &r.txn
	if t.resumed == nil {
		return false
	}
	seen := s.seen
	if s.txn != t.serial {
		seen = 0
	}
	return seen < t.resumed.Done[s.Label()] || !slices.Contains(t.resumed.Tables, s.Table)
}

// count is called with the lock, as a row of a shard is dealt with.
func (r *runner) count(s *shardState) {
	if t := &r.txn; s.txn != t.serial {
		s.txn, s.seen, t.shards = t.serial, 0, append(t.shards, s)
	}
	s.seen++
}

// notePartial is called with the lock, and makes the state true of a transaction that is half read.
func (r *runner) notePartial() {
	t := &r.txn
	if !t.open || t.seq == 0 {
		return
	}
	p := &state.Partial{Time: t.time, Seq: t.seq, Done: map[string]int64{}, Tables: r.at.Tables}
	if t.resumed != nil {
		p.Tables = t.resumed.Tables
		maps.Copy(p.Done, t.resumed.Done)
	}
	for _, s := range t.shards {
		p.Done[s.Label()] = max(p.Done[s.Label()], s.seen)
	}
	put(&r.at.Partial, t.ID, p)
	r.at.Clock = max(r.at.Clock, t.time)
}

func (s *session) Marker(payload string) error {
	s.marker = &state.Marker{}
	if err := json.Unmarshal([]byte(payload), s.marker); err != nil {
		return s.strangeMarker(payload)
	}
	return nil
}

func (s *session) strangeMarker(what string) error {
	return source.Stopped(fmt.Sprintf("the log has a marker that this release does not know, %s, at %s", fault.Quote(what), s.txn.Position),
		"upgrade Tieout, or "+source.Resync(s.spec.Name))
}

// Commit moves the position, together with whatever the transaction's marker does.
func (s *session) Commit(at source.Position) error {
	var effect func() error
	var err error
	if s.marker != nil {
		effect, err = s.prepareMarker(s.marker)
	} else if s.unlisted && !s.db.Announces() && time.Since(s.nextListing) > s.Capture.Heartbeat {
		err = s.list() // what was written while capture was down has no markers
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if effect != nil {
		if err := s.room(s.ctx); err != nil {
			return err
		}
		if err := effect(); err != nil {
			return err
		}
	}
	t := &s.txn
	t.open = false
	delete(s.at.Partial, t.ID)
	s.at.Clock, s.at.Committed = max(s.at.Clock, t.time), t.Committed
	if s.db != nil && !s.unlisted {
		s.promise(s.at.Clock)
	}
	if s.progress(at); t.seq > 0 || s.marker != nil {
		s.nudge()
	}
	if s.at.Retired {
		return errRetired
	}
	return nil
}

// Through keeps a change that comes later than the source said it could from being timed behind the promise.
func (s *session) Through(time int64, at source.Position) error {
	if err := s.obeyReloads(); err != nil {
		return err
	}
	s.change(func() {
		s.at.Clock, s.at.Committed = max(s.at.Clock, time), max(s.at.Committed, time)
		s.promise(time)
		s.progress(at)
	})
	return nil
}

// promise raises the source's safe point to a time, or as far as unfinished transactions let it.
func (r *runner) promise(time int64) {
	for _, p := range r.at.Partial {
		time = min(time, p.Time-1)
	}
	r.at.Safe = max(r.at.Safe, time)
}

// progress moves the position. A source that stopped may get a little further before it meets the same fault, so it has to last a while.
func (s *session) progress(at source.Position) {
	if s.at.Problem != "" && (!s.at.Stopped || time.Since(s.began) > 4*s.Capture.Heartbeat) {
		s.Log.Info("following again")
		s.at.Problem, s.at.Stopped, s.said = "", false, ""
	}
	s.at.Position = at
}

// Altered has the catalogue read at the next marker, and the safe point wait for that.
func (s *session) Altered() error {
	s.nextListing, s.unlisted = time.Time{}, s.db != nil
	return nil
}

func (s *session) Replaced(name source.Name) error {
	if s.db == nil {
		return source.Stopped(fmt.Sprintf("%s/%s was dropped, renamed or lost a partition at %s, and its topic does not say which rows went", s.spec.Name, name, s.txn.Position),
			"leave it out of its table with except:; or if no row went, add "+s.txn.ID+" to the source's skip:")
	}
	s.change(func() {
		for _, shard := range s.shards[name] {
			s.reload(shard, state.Snapshot{Hold: true, Clear: true})
		}
	})
	return s.Altered()
}

// Rewritten has a shard read again if consumers have the column. One that is new to them is seen in the shard's shape.
func (s *session) Rewritten(name source.Name, column string) error {
	s.change(func() {
		for _, to := range s.shards[name] {
			if to.schema != nil && (column == "" || shard.Find(to.schema.Columns, column) >= 0) {
				s.reload(to, state.Snapshot{})
			}
		}
	})
	return s.Altered()
}
