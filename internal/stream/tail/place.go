package tail

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
)

// place is a position, and the file that keeps it if there is one.
type place struct {
	path            string
	stored, reached bus.Position
	storedAt        time.Time
}

func openPlace(path string) (*place, error) {
	const mostBytes = 64 << 20
	p := &place{path: path}
	if path == "" {
		return p, nil
	}
	var text []byte
	f, err := os.Open(path)
	if err == nil {
		text, err = io.ReadAll(io.LimitReader(f, mostBytes))
		err = errors.Join(err, f.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, &fault.Error{Place: fault.Place{File: path}, Problem: "the position cannot be read: " + disk.Cause(err).Error(), Mend: "name a file that tail wrote, or a new one", Cause: err}
	}
	p.stored = bus.Position(strings.TrimSpace(string(text)))
	return p, nil
}

// advance stores a position at most once a second, since that waits for the disk.
func (p *place) advance(to bus.Position) error {
	if p.reached = to; time.Since(p.storedAt) < time.Second {
		return nil
	}
	return p.store()
}

func (p *place) store() error {
	if p.path == "" || p.reached == p.stored {
		return nil
	}
	draft, err := disk.Disk{Place: p.path, Setting: "--position"}.Draft(p.path + "." + rand.Text())
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := io.WriteString(draft, string(p.reached)+"\n"); err != nil {
		return err
	}
	if err := draft.Publish(p.path); err != nil {
		return err
	}
	p.stored, p.storedAt = p.reached, time.Now()
	return nil
}
