package accounts

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/books"
)

const noteEvery = time.Minute

// notes wait in memory for the books, so that neither a reader nor a stranger causes a write.
// There is at most one for each credential and each account.
type notes struct {
	mu       sync.Mutex
	used     map[string]int64
	failures map[string]failure
}

type failure struct {
	count   int
	address string // of the last
}

func (n *notes) use(digest string, at int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.used == nil {
		n.used = map[string]int64{}
	}
	n.used[digest] = at
}

func (n *notes) lastUse(digest string) int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.used[digest]
}

func (n *notes) fail(name, address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.failures == nil {
		n.failures = map[string]failure{}
	}
	n.failures[name] = failure{n.failures[name].count + 1, address}
}

// Work writes down when credentials were used and which passwords were missed, each minute and as the context ends.
func (s *Service) Work(ctx context.Context) error {
	for ticks := time.Tick(noteEvery); ctx.Err() == nil; {
		select {
		case <-ticks:
			if err := s.writeNotes(ctx); err != nil && ctx.Err() == nil {
				s.options.Log.Warn("the use of sessions and tokens is not yet in the books", "error", err)
			}
		case <-ctx.Done():
		}
	}
	last, stop := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer stop()
	_ = s.writeNotes(last) // they are not worth holding up the end
	return nil
}

func (s *Service) writeNotes(ctx context.Context) error {
	n := &s.notes
	n.mu.Lock()
	used, failures := maps.Clone(n.used), maps.Clone(n.failures)
	n.mu.Unlock()
	if len(used)+len(failures) == 0 {
		return nil
	}
	err := s.write(ctx, serverActor, "accounts.note", func(tx *books.Tx) error {
		tx.Unlogged()
		for digest, at := range used {
			if _, err := tx.Exec(`UPDATE credentials SET used = $2 WHERE digest = $1 AND used < $2`, digest, at); err != nil {
				return err
			}
		}
		for _, name := range slices.Sorted(maps.Keys(failures)) {
			if err := record(tx, "account.wrong_password", name, detail{"times": failures[name].count, "address": failures[name].address}); err != nil {
				return err
			}
		}
		// A token stays on its list, so that its owner can see why a program has stopped.
		_, err := tx.Exec(`DELETE FROM credentials WHERE expires <= $1 AND kind <> $2`, tx.Now.Unix(), kindToken)
		return err
	})
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.used, func(digest string, at int64) bool { return used[digest] == at })
	for name, written := range failures {
		left := n.failures[name]
		if left.count -= written.count; left.count > 0 {
			n.failures[name] = left
		} else {
			delete(n.failures, name)
		}
	}
	return nil
}
