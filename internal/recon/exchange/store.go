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

	mu        sync.Mutex
	room      int64 // pages that may still be kept
	free      []*page
	slab      []byte
	slabSize  int
	open      []*Writer
	file      *disk.File
	fileEnd   int64
	freeSlots []int64 // page-sized gaps in the file
	spilled   int64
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
		preferHugePages(s.slab)
	}
	p := &page{s.slab[:size:size]}
	s.slab = s.slab[size:]
	return p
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
	c := s.spill(p.bytes[:size])
	s.mu.Lock()
	s.free = append(s.free, p)
	s.mu.Unlock()
	return c
}

func (s *Store) spill(b []byte) chunk {
	at, err := s.reserve(len(b))
	if err == nil {
		err = s.file.Put(b, at)
	}
	if err != nil {
		s.Fail(err)
	}
	return chunk{at: at, size: len(b)}
}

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
	slot := s.config.PageSize
	if n := len(s.freeSlots) - 1; n >= 0 && size <= slot {
		at, s.freeSlots = s.freeSlots[n], s.freeSlots[:n]
		return at, nil
	}
	at = s.fileEnd
	s.fileEnd += int64((size + slot - 1) / slot * slot)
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
		for at := 0; at < c.size; at += s.config.PageSize {
			s.freeSlots = append(s.freeSlots, c.at+int64(at))
		}
	}
}

// Park puts b in the scratch file for the rest of the run, and returns where.
func (s *Store) Park(b []byte) int64 { return s.spill(b).at }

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
