package books

import (
	"context"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/fault"
)

// A file is stored before the transaction that keeps it, so for a while no table shows that it is needed.
// Whoever stores a file therefore first takes a shared lock on its name, and whoever would remove
// one needs that lock alone. The locks of a killed process end with it.

const (
	everyFile = "files" // the lock that stands for all names

	lockPause    = 10 * time.Millisecond
	lockPatience = time.Minute
	// holdFor bounds the time from storing a file to keeping it, so that a process that never ends lets go too.
	holdFor = 24 * time.Hour
	// mostHolds is how many names are held one by one. Past that, everyFile is.
	mostHolds = 64
)

// locker is one party to named locks that all processes see. It takes no name twice, and serves one goroutine.
type locker interface {
	try(ctx context.Context, name string, exclusive bool) (bool, error)
	drop(name string, exclusive bool)
	// check fails if the locks may have been lost.
	check(ctx context.Context) error
	close()
}

// share waits for a shared lock. Those who lock alone do so only for a moment.
func share(ctx context.Context, l locker, name string) error {
	for {
		if got, err := l.try(ctx, name, false); got || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockPause):
		}
	}
}

// holds are the locks on what these open books have stored.
type holds struct {
	mu     sync.Mutex
	locks  locker
	since  map[string]time.Time
	lapser *time.Timer
}

func (b *Books) hold(ctx context.Context, name string) (err error) {
	h := &b.holds
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.locks == nil {
		if h.locks, err = b.home.newLocker(ctx, b.db.DB, b.id); err != nil {
			return b.explain(ctx, err)
		}
		h.since, h.lapser = map[string]time.Time{}, time.AfterFunc(holdFor, func() { h.lapse(time.Now().Add(-holdFor)) })
	}
	if h.since[name].IsZero() && len(h.since) >= mostHolds {
		name = everyFile
	}
	if h.since[name].IsZero() {
		if err := share(ctx, h.locks, name); err != nil {
			if h.locks.check(ctx) != nil {
				h.end()
			}
			return b.explain(ctx, err)
		}
	}
	h.since[name] = time.Now()
	return nil
}

// lapse lets go of what was last stored before a time.
func (h *holds) lapse(before time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, since := range h.since {
		if since.Before(before) {
			h.locks.drop(name, false)
			delete(h.since, name)
		}
	}
	if len(h.since) == 0 {
		h.end()
	} else {
		h.lapser.Reset(time.Hour)
	}
}

// check fails once if the locks have been lost, since a file may then be gone.
func (h *holds) check(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.locks == nil || h.locks.check(ctx) == nil {
		return nil
	}
	h.end()
	return &fault.Error{Problem: "a connection to the books' server was lost, and nothing was changed", Mend: "try again"}
}

func (h *holds) end() {
	if h.locks != nil {
		h.lapser.Stop()
		h.locks.close()
		h.locks, h.since = nil, nil
	}
}

func (h *holds) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.end()
}

// ReadWhole is Read for an operation that needs the files too: none is removed until it ends.
func (s Session) ReadWhole(ctx context.Context, operation string, do func(*Tx) error) error {
	locks, err := s.home.newLocker(ctx, s.db.DB, s.id)
	if err != nil {
		return s.explain(ctx, err)
	}
	defer locks.close()
	if err := share(ctx, locks, everyFile); err != nil {
		return s.explain(ctx, err)
	}
	return s.Read(ctx, operation, do)
}
