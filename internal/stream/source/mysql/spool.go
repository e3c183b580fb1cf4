package mysql

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source/mysql/image"
)

const (
	// spoolMemory is what a transaction's rows may take before they go to a file.
	spoolMemory = 2 << 20
	// parkedMemory is the same for one that is prepared. There may be many.
	parkedMemory = 8 << 10
	// recordHead has the number of a row's table, and the lengths of its two images.
	recordHead = 4 + 8 + 8
)

// spool holds the rows of a transaction until it is known to commit: the first in a file, in blocks of whole rows, and the last in memory.
type spool struct {
	folder string
	memory []byte
	file   *os.File
	ends   []int64 // of the blocks
}

type record struct {
	table         uint32
	before, after change.Row
}

// sealRecord fills in the head at the start of a record whose images have been added.
func sealRecord(r []byte, table uint32, beforeBytes int) {
	binary.LittleEndian.PutUint32(r, table)
	binary.LittleEndian.PutUint64(r[4:], uint64(beforeBytes))
	binary.LittleEndian.PutUint64(r[12:], uint64(len(r)-recordHead-beforeBytes))
}

func nextRecord(block []byte) (record, []byte) {
	middle := recordHead + binary.LittleEndian.Uint64(block[4:])
	end := middle + binary.LittleEndian.Uint64(block[12:])
	return record{binary.LittleEndian.Uint32(block), block[recordHead:middle:middle], block[middle:end:end]}, block[end:]
}

func (s *spool) spilled() int64 {
	if len(s.ends) == 0 {
		return 0
	}
	return s.ends[len(s.ends)-1]
}

func (s *spool) size() int64 { return s.spilled() + int64(len(s.memory)) }

// spill moves the rows in memory to the file, if they take more than some bytes.
func (s *spool) spill(most int) (err error) {
	if len(s.memory) <= most {
		return nil
	}
	if s.file == nil {
		if err := os.MkdirAll(cmp.Or(s.folder, os.TempDir()), 0o700); err != nil {
			return s.explain(err)
		}
		if s.file, err = os.CreateTemp(s.folder, "transaction-"); err != nil {
			return s.explain(err)
		}
		_ = os.Remove(s.file.Name()) // where the system allows it, so that a crash leaves nothing
	}
	if _, err := s.file.WriteAt(s.memory, s.spilled()); err != nil {
		return s.explain(err)
	}
	s.ends, s.memory = append(s.ends, s.size()), s.memory[:0]
	return nil
}

// cut drops the rows that were added since the spool had some size.
func (s *spool) cut(size int64) {
	if kept := size - s.spilled(); kept >= 0 {
		s.memory = s.memory[:kept]
		return
	}
	whole, _ := slices.BinarySearch(s.ends, size)
	s.ends, s.memory = append(s.ends[:whole], size), s.memory[:0]
}

// park moves the rows to a spool of their own, which takes little memory.
func (s *spool) park() (*spool, error) {
	err := s.spill(parkedMemory)
	parked := &spool{folder: s.folder, memory: slices.Clone(s.memory), file: s.file, ends: s.ends}
	s.memory, s.file, s.ends = s.memory[:0], nil, nil
	return parked, err
}

// blocks gives runs of whole records, each of which lasts until the next.
func (s *spool) blocks(yield func([]byte, error) bool) {
	var block []byte
	var start int64
	for _, end := range s.ends {
		block = slices.Grow(block[:0], int(end-start))[:end-start]
		_, err := s.file.ReadAt(block, start)
		if start = end; !yield(block, s.explain(err)) {
			return
		}
	}
	yield(s.memory, nil)
}

func (s *spool) reset() {
	if s.file != nil {
		_ = s.file.Close() // its rows are no longer wanted
		_ = os.Remove(s.file.Name())
	}
	if s.memory, s.file, s.ends = s.memory[:0], nil, nil; cap(s.memory) > image.Kept {
		s.memory = nil
	}
}

func (s *spool) explain(err error) error {
	if err == nil {
		return nil
	}
	return &fault.Error{Problem: fmt.Sprintf("a large transaction cannot be kept on disk: %v", err), Mend: "make room in the capture's state folder", Cause: err}
}
