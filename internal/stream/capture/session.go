package capture

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

// session is one connection to a source. It is the source's Receiver.
type session struct {
	*runner
	ctx    context.Context
	id     string
	source source.Source
	db     source.Database // nil for topics

	acknowledged source.Position // under the lock
	marker       *state.Marker   // of the open transaction
	began        time.Time       // to follow
	nextListing  time.Time
	unlisted     bool // the catalogue may show something that happened before this place in the log
	snapshots    snapshots

	matched                        map[source.Name]bool // against the file's patterns
	last                           *source.Table
	lastShards                     []*shardState
	before, after, key, oldKey, by change.Row
}

// connect follows the source until an error, which it always returns.
func (r *runner) connect(ctx context.Context) error {
	if err := r.join(ctx); err != nil {
		return err
	}
	src, err := r.Open(ctx, r.spec)
	if err != nil {
		return err
	}
	defer src.Close()
	s := &session{runner: r, ctx: ctx, id: rand.Text(), source: src, snapshots: newSnapshots()}
	s.db, _ = src.(source.Database)
	s.measure(ctx, r.at.Position)
	if err := s.prepare(); err != nil {
		return err
	}
	r.change(func() { r.session, s.acknowledged = s, r.at.Position })
	defer r.change(func() {
		r.notePartial()
		r.session, r.txn.open = nil, false
	})

	var group *errgroup.Group
	group, s.ctx = errgroup.WithContext(ctx)
	after := r.at.Position
	s.began = time.Now()
	group.Go(func() error {
		if err := src.Follow(s.ctx, after, s); err != nil {
			return err
		}
		return errors.New("the log ended")
	})
	group.Go(s.beat)
	if s.db != nil {
		group.Go(s.readChunks)
	}
	if err = group.Wait(); errors.Is(err, errRetired) {
		s.release(ctx)
	}
	return err
}

// prepare ends with a commit, so only a source's true owner goes on to follow it, and from a stored position.
func (s *session) prepare() error {
	afresh := s.at.Position == ""
	if afresh {
		if s.db != nil && s.at.Resynced != "" {
			if err := s.db.Release(s.ctx); err != nil {
				return err
			}
		}
		s.change(func() {
			s.at.Waiting = "it is waiting for a place to start in the log, which PostgreSQL gives once its open transactions have ended"
		})
		start, err := s.source.Start(s.ctx)
		s.change(func() { s.at.Waiting = "" })
		if err != nil {
			return err
		}
		moves, err := s.moves()
		if err != nil {
			return err
		}
		s.change(func() {
			s.at.Position = start
			s.doubt(moves)
		})
		if err := s.flush(s.ctx); err != nil {
			return err
		}
	}
	if err := s.expectDeclared(afresh); err != nil {
		return err
	}
	for shard := range s.allShards {
		shard.shape, shard.included = nil, nil
	}
	if s.db == nil {
		s.change(func() { s.listed, s.out.holding = true, true })
	} else if err := s.list(); err != nil {
		return err
	} else if len(s.shards) == 0 && len(s.tables) > 0 {
		s.Log.Warn("no table here matches the file's patterns yet", "mend", "see: tieout capture check "+s.Capture.File)
	}
	return s.flush(s.ctx)
}

func (s *session) release(ctx context.Context) {
	s.Log.Info("retired")
	if s.flush(ctx) != nil {
		return
	}
	if err := s.db.Release(ctx); err != nil {
		s.Log.Warn("the server still keeps its log for this source", "cause", err, "mend", "run: tieout capture retire FILE "+s.spec.Name)
	}
}

const measureEvery = 10 * time.Second

// beat keeps the log moving while nothing else is written.
func (s *session) beat() error {
	tick := time.NewTicker(s.Capture.Heartbeat)
	defer tick.Stop()
	payload := state.Marker{Act: state.Beat, ID: s.id}.Payload()
	for measured := time.Now(); ; {
		if order, err := s.resyncDue(); order != nil || err != nil {
			return errors.Join(err, errResync)
		}
		if s.db != nil {
			if err := s.db.Mark(s.ctx, payload); err != nil {
				return err
			}
		}
		if time.Since(measured) > measureEvery {
			s.mu.Lock()
			position := s.acknowledged
			s.mu.Unlock()
			s.measure(s.ctx, position)
			measured = time.Now()
		}
		select {
		case <-tick.C:
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
}

// measure notes how much log the server keeps. That is only for people, so a failure leaves the last figure.
func (s *session) measure(ctx context.Context, after source.Position) {
	if s.db == nil || after == "" {
		return
	}
	if retained, err := s.db.Retained(ctx, after); err == nil {
		s.change(func() { s.at.Retained = retained })
	}
}
