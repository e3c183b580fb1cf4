package alert

import (
	"fmt"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"

	"github.com/tieout/tieout/internal/digest"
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

// memory has the substance and reason of each open finding, so that a revision is not told as a new one. It is on this process's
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
		if m.Store, err = store.Open(filepath.Join(dir, fmt.Sprint("open2-", i)), store.Options(cache, bytes/4, b.Log)); err != nil && i == folders {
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

// note returns a finding's reason, and whether the report has it open, changed or cleared. That is "" if it is no news.
func (m *memory) note(id string, f *job.Finding) (reason, news string) {
	key := []byte(id)
	was := string(m.open.Get(key))
	switch {
	case f.Ended && was == "":
		return "", ""
	case f.Ended:
		m.open.Delete(key)
		return was[substanceBytes:], cleared
	}
	now := substanceOf(f) + f.Reason
	switch m.open.Set(key, []byte(now)); {
	case was == "":
		news = open
	case was != now && f.Kind != job.Quarantined:
		news = changed
	}
	return f.Reason, news
}

const substanceBytes = 16

// substanceOf digests what, besides the reason, makes the books reopen a finding that was written off.
func substanceOf(f *job.Finding) string {
	return digest.Of(append(encode([]any{f.Amount, f.Currency, f.Fields}), f.Evidence...))[:substanceBytes]
}

func (m *memory) save(p bus.Position) error {
	m.open.Set(positionKey, []byte(p))
	return m.Commit()
}
