package index

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/disk"
)

// spool keeps entries in a scratch file, to be read more than once.
type spool struct {
	file  *disk.File
	open  builder
	sizes []int
}

func (s *spool) add(e *entry) error {
	if s.open.add(0, e); !s.open.full() {
		return nil
	}
	return s.flush()
}

func (s *spool) flush() error {
	if s.open.count == 0 {
		return nil
	}
	block := s.open.seal(0)
	s.sizes = append(s.sizes, len(block))
	_, err := s.file.Write(block)
	return err
}

func (s *spool) scan(ctx context.Context, visit visitor) error {
	if err := s.flush(); err != nil {
		return err
	}
	var block []byte
	var at int64
	for _, size := range s.sizes {
		block = slices.Grow(block[:0], size)[:size]
		if err := s.file.Get(block, at); err != nil {
			return err
		}
		if err := eachEntry(block, visit); err != nil {
			return err
		}
		if at += int64(size); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}
