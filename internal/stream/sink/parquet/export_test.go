package parquet

import (
	"context"
	"io"

	"github.com/tieout/tieout/internal/stream/sink"
)

// Interpose has a sink call step before and after each change to its folder.
func Interpose(s sink.Sink, step func() error) {
	s.(*writer).folder = stepped{s.(*writer).folder, step}
}

// CloseFilesAt lowers the size at which files are closed.
func CloseFilesAt(s sink.Sink, bytes int64) { s.(*writer).mostBytes = bytes }

type stepped struct {
	folder
	step func() error
}

func (s stepped) around(change func() error) error {
	for _, do := range []func() error{s.step, change, s.step} {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}

func (s stepped) Put(ctx context.Context, name string, content io.ReaderAt, size int64) error {
	return s.around(func() error { return s.folder.Put(ctx, name, content, size) })
}

func (s stepped) Move(ctx context.Context, from, to string) error {
	return s.around(func() error { return s.folder.Move(ctx, from, to) })
}

func (s stepped) Remove(ctx context.Context, name string) error {
	return s.around(func() error { return s.folder.Remove(ctx, name) })
}
