package status

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/tieout/tieout/internal/books"
)

// Board keeps the totals of some books in memory, for a process that is asked for them again and again.
//
// It reads a workspace's breaks once. After that the log says which have changed, whichever process changed
// them, and little but those is read again. No answer is older than its question. The zero value is ready.
type Board struct {
	workspaces sync.Map // of *follower, by name
}

// follower keeps up with one workspace.
type follower struct {
	turn   chan struct{} // held while catching up, so that callers share the work
	begun  atomic.Int64
	latest atomic.Pointer[snapshot]
}

// head is the last entry of a log.
type head struct {
	seq  int64
	hash string
}

func headOf(tx *books.Tx) (h head, err error) {
	_, err = tx.Get(`SELECT seq, hash FROM log WHERE workspace = $1 ORDER BY seq DESC LIMIT 1`, []any{tx.Workspace}, &h.seq, &h.hash)
	return h, err
}

// current returns the totals as they are now. A caller who gives up does not stop the work, which the next would only start again.
func (b *Board) current(ctx context.Context, s books.Session) (*snapshot, error) {
	return b.follow(ctx, context.WithoutCancel(ctx), s)
}

// Warm catches up with a workspace before anybody asks.
func (b *Board) Warm(ctx context.Context, s books.Session) error {
	_, err := b.follow(ctx, ctx, s)
	return err
}

func (b *Board) follow(waiting, working context.Context, s books.Session) (*snapshot, error) {
	known, _ := b.workspaces.LoadOrStore(s.Workspace, &follower{turn: make(chan struct{}, 1)})
	f := known.(*follower)
	asked := f.begun.Load()
	var now head
	if err := s.Read(waiting, "status", func(tx *books.Tx) (err error) {
		now, err = headOf(tx)
		return err
	}); err != nil {
		return nil, err
	}
	if latest := f.latest.Load(); latest != nil && latest.head == now {
		return latest, nil
	}
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-waiting.Done():
		return nil, waiting.Err()
	}
	latest := f.latest.Load()
	if latest != nil && (latest.head == now || latest.number > asked) {
		return latest, nil
	}
	next := &snapshot{number: f.begun.Add(1)}
	if err := s.Read(working, "status", func(tx *books.Tx) error { return next.catchUp(tx, latest) }); err != nil {
		return nil, err
	}
	f.latest.Store(next)
	return next, nil
}

// at returns the totals as a transaction sees them, and keeps nothing of that. It returns nil if the board is nil or has none yet.
func (b *Board) at(tx *books.Tx) (*snapshot, error) {
	if b == nil {
		return nil, nil
	}
	f, known := b.workspaces.Load(tx.Workspace)
	if !known {
		return nil, nil
	}
	n := new(snapshot)
	return n, n.catchUp(tx, f.(*follower).latest.Load())
}
