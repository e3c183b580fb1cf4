// Package exchange carries records from one stage of a run to the next.
//
// A record is opaque bytes, a partition is a list of records in no particular
// order, and a Set is a named row of partitions. They live in pages of memory
// up to a budget and in a scratch file beyond it; a stage cannot tell which.
//
// Writes do not return errors. The first failure is kept in the Store, readers
// then come to an early end, and a stage must check Err before it is believed.
package exchange

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/tieout/tieout/internal/disk"
)

// Config sizes a Store.
type Config struct {
	Memory   int64 // bytes of full pages to keep before spilling
	PageSize int
	Workers  int
	Disk     disk.Disk
	Dir      string // where the scratch file goes
}

// Store holds the partitions of one run.
type Store struct {
	config  Config
	failure atomic.Pointer[error]

	mu       sync.Mutex
	room     int64 // pages that may still be kept
	free     []*page
	slab     []byte
	slabSize int
	open     []*Writer
	file     *disk.File
	fileEnd  int64
	gaps     [64][]int64 // in the file, by size class
	widest   int
	spilled  int64
}

type page struct{ bytes []byte }

// chunk is some whole records: a page, or else a stretch of the scratch file.
type chunk struct {
	page *page
	at   int64
	size int
}

// NewStore returns an empty store. It touches the disk only if it has to.
func NewStore(c Config) *Store {
	return &Store{config: c, room: c.Memory / int64(c.PageSize), slabSize: 4 * c.PageSize}
}

// Fail stops the run with err, unless it has failed already.
func (s *Store) Fail(err error) { s.failure.CompareAndSwap(nil, &err) }

// Err returns the first failure.
func (s *Store) Err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Flush ends a stage: all that workers have added becomes readable.
func (s *Store) Flush() error {
	for _, w := range s.open {
		w.Flush()
		w.listed = false
	}
	clear(s.open)
	s.open = s.open[:0]
	return s.Err()
}

// Spilled returns how many bytes have been written to the scratch file.
func (s *Store) Spilled() int64 { return s.spilled }

// Widest returns the size of the largest record of a set so far, if that is more than a page.
func (s *Store) Widest() int { return s.widest }

// Close frees the scratch file.
func (s *Store) Close() {
	if s.file != nil {
		s.file.Discard()
	}
}

func (s *Store) newPage() *page {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.free) - 1; n >= 0 {
		p := s.free[n]
		s.free = s.free[:n]
		return p
	}
	size := s.config.PageSize
	if len(s.slab) < size {
		const largestSlab = 8 << 20
		s.slabSize = min(4*s.slabSize, largestSlab)
		s.slab = make([]byte, s.slabSize)
	}
	p := &page{s.slab[:size:size]}
	s.slab = s.slab[size:]
	return p
}

// lend sets pages aside for a heap. It leaves a third of the budget to
// partitions, which are slower to spill since they go a page at a time.
func (s *Store) lend(pages int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pages > 0 && s.room-int64(pages) < s.config.Memory/int64(3*s.config.PageSize) {
		return false
	}
	s.room -= int64(pages)
	return true
}

// keep takes over a page whose first size bytes are in use.
func (s *Store) keep(p *page, size int) chunk {
	s.mu.Lock()
	if s.room > 0 {
		s.room--
		s.mu.Unlock()
		return chunk{page: p, size: size}
	}
	s.mu.Unlock()
	c := s.spill(p.bytes[:size], nil)
	s.mu.Lock()
	s.free = append(s.free, p)
	s.mu.Unlock()
	return c
}

// spill writes head and then rest to the scratch file.
func (s *Store) spill(head, rest []byte) chunk {
	at, err := s.reserve(len(head) + len(rest))
	if err == nil {
		err = s.file.Put(head, at)
	}
	if err == nil && len(rest) > 0 {
		err = s.file.Put(rest, at+int64(len(head)))
	}
	if err != nil {
		s.Fail(err)
	}
	return chunk{at: at, size: len(head) + len(rest)}
}

// class sorts chunks by the room they get in the file: 2^class pages. What they
// leave of it is a hole, which takes no space.
func (s *Store) class(size int) int { return bits.Len(uint((size - 1) / s.config.PageSize)) }

func (s *Store) reserve(size int) (at int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Err(); err != nil {
		return 0, err
	}
	if s.file == nil {
		file, err := s.config.Disk.Scratch(s.config.Dir)
		if err != nil {
			return 0, err
		}
		s.file = file
	}
	s.spilled += int64(size)
	class := s.class(size)
	if n := len(s.gaps[class]) - 1; n >= 0 {
		at, s.gaps[class] = s.gaps[class][n], s.gaps[class][:n]
		return at, nil
	}
	at = s.fileEnd
	s.fileEnd += int64(s.config.PageSize) << class
	return at, nil
}

func (s *Store) release(chunks []chunk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range chunks {
		if c.page != nil {
			s.free = append(s.free, c.page)
			s.room++
			continue
		}
		class := s.class(c.size)
		s.gaps[class] = append(s.gaps[class], c.at)
	}
}

// Park puts b in the scratch file for the rest of the run, and returns where.
func (s *Store) Park(b []byte) int64 { return s.spill(b, nil).at }

// Fetch fills b from the scratch file. It is for callers too deep in an
// algorithm to carry an error: a failure unwinds to the enclosing Guard.
func (s *Store) Fetch(b []byte, at int64) {
	if s.Err() == nil {
		if err := s.file.Get(b, at); err != nil {
			s.Fail(err)
		}
	}
	if s.Err() != nil {
		panic(abandoned{})
	}
}

type abandoned struct{}

// Guard runs a task that reads from the store, and that a failure may end early.
func (s *Store) Guard(task func()) {
	defer func() {
		if r := recover(); r != nil && r != (abandoned{}) {
			panic(r)
		}
	}()
	task()
}
