package alert

import (
	"fmt"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/store"
)

// The keys of the memory besides findings' ids. Its format is in the name of its folder.
var (
	epochKey    = []byte("\x00epoch")
	positionKey = []byte("\x00position")
)

// memory has the reason of each open finding, so that a revision is not told as a new one. It is on this process's
// disk, as of some position. A process that lacks it, or is behind, makes it up from the findings that are still kept.
type memory struct {
	*store.Store
	open job.State
}

func openMemory(b *board.Board, epoch string) (*memory, error) {
	const bytes, folders = 8 << 20, 8
	dir, err := b.Resolver.Path(filepath.Join(b.Watch.State, name), true)
	if err != nil {
		return nil, err
	}
	m := &memory{}
	cache := pebble.NewCache(bytes)
	defer cache.Unref()
	// An earlier leader on this machine may be paused, and still hold its folder.
	for i := 1; m.Store == nil; i++ {
		if m.Store, err = store.Open(filepath.Join(dir, fmt.Sprint("open1-", i)), store.Options(cache, bytes/4, b.Log)); err != nil && i == folders {
			return nil, fmt.Errorf("the store in %s cannot be opened: %w", dir, err)
		}
	}
	if m.open = m.Of(name); string(m.open.Get(epochKey)) != epoch {
		m.open.DeleteRange(nil, nil)
		m.open.Set(epochKey, []byte(epoch))
	}
	return m, nil
}

func (m *memory) close() { _ = m.Close() } // it is made up again if need be

func (m *memory) position() bus.Position { return bus.Position(m.open.Get(positionKey)) }

// note returns a finding's reason, and whether the report opens it or ends it.
func (m *memory) note(id string, f *job.Finding) (reason string, isNews bool) {
	key := []byte(id)
	was := m.open.Get(key)
	if !f.Ended {
		m.open.Set(key, []byte(f.Reason))
		return f.Reason, was == nil
	}
	if was != nil {
		m.open.Delete(key)
	}
	return string(was), was != nil
}

func (m *memory) save(p bus.Position) error {
	m.open.Set(positionKey, []byte(p))
	return m.Commit()
}
