package statelog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/watch/store"
)

// format starts every entry.
const format = 1

// File is the log of a watch that has one process. It holds only the last round's writes, since the store syncs each.
type File struct {
	Path      string
	Partition int
	Store     *store.Store

	stamp    store.Stamp
	appended int64
}

type fileHead struct {
	Format          uint8
	History         uint64
	Round, Previous int64
	Size            int64
	Sum             uint64
}

// Recover is part of Log.
func (f *File) Recover(_ context.Context, h *History) (err error) {
	want := h.Extents[f.Partition].Round
	if stamp, err := f.Store.Stamp(); err == nil && want > 0 && stamp.History != h.ID {
		return fmt.Errorf("%w: %s is empty, or is another watch's", ErrLost, filepath.Dir(f.Path))
	}
	if f.stamp, err = adopt(f.Store, h, func(store.Stamp) bool { return true }); err != nil {
		return err
	}
	if f.stamp.Round == want {
		return f.create()
	}
	entry, err := os.ReadFile(f.Path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	var head fileHead
	n, err := binary.Decode(entry, binary.BigEndian, &head)
	writes := entry[n:][:max(0, min(head.Size, int64(len(entry)-n)))]
	if err != nil || head != f.head(want, writes) {
		return fmt.Errorf("%w: %s is at round %d, and the journal at round %d", ErrLost, filepath.Dir(f.Path), f.stamp.Round, want)
	}
	f.Store.Redo(writes)
	f.stamp.Round = want
	return f.Store.CommitAs(f.stamp, true)
}

func (f *File) head(round int64, writes []byte) fileHead {
	return fileHead{format, f.stamp.History, round, f.stamp.Round, int64(len(writes)), xxh3.Hash(writes)}
}

// create makes the file empty, and its name durable.
func (f *File) create() error {
	if err := os.WriteFile(f.Path, nil, 0o666); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(f.Path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Append is part of Log.
func (f *File) Append(_ context.Context, round, _ int64) (Extent, error) {
	writes := f.Store.Writes()
	if writes == nil {
		return Extent{Round: f.stamp.Round}, nil
	}
	file, err := os.OpenFile(f.Path, os.O_WRONLY, 0)
	if err != nil {
		return Extent{}, err
	}
	if err = binary.Write(file, binary.BigEndian, f.head(round, writes)); err == nil {
		_, err = file.Write(writes)
	}
	f.appended = round
	return Extent{Round: round}, errors.Join(err, file.Sync(), file.Close())
}

// Settle is part of Log.
func (f *File) Settle(context.Context) error {
	if f.appended <= f.stamp.Round {
		return nil
	}
	f.stamp.Round = f.appended
	return f.Store.CommitAs(f.stamp, true)
}
