package exchange

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// Rank is where a record sorts: by Hash, then by its key, then by Value, then
// by Order. Equal keys must have equal hashes, and so come together.
type Rank struct {
	Hash  uint64
	Value column.Int128
	Order int64
}

// Entry is a record's rank, and the place of its key and body in a buffer.
type Entry struct {
	Rank
	key, body, end uint32
}

const (
	entryCost  = 2 * int(unsafe.Sizeof(Entry{})) // sorting needs a spare
	entryBytes = 36                              // a Rank and the key's length, as stored
)

// Sorter sorts any number of records in a fixed amount of memory. It serves one
// worker, and keeps its buffers from one sort to the next.
type Sorter struct {
	store   *Store
	budget  int
	entries []Entry
	data    []byte
	radix   radix
	runs    []*Set
	widest  int
	sorted  Sorted
}

// NewSorter returns a sorter that goes to the store past budget bytes.
func (s *Store) NewSorter(budget int) *Sorter { return &Sorter{store: s, budget: min(budget, 1<<30)} }

// Add adds a record, with the parts of its Rank. Nothing may be added between Sort and Reset.
func (s *Sorter) Add(hash uint64, value column.Int128, order int64, key, body string) {
	size := len(key) + len(body)
	if len(s.data)+size+entryCost*len(s.entries) > s.budget && len(s.entries) > 0 {
		s.writeRun()
	}
	at := len(s.data)
	if cap(s.data)-at < size {
		s.data = slices.Grow(s.data, max(size, min(at, s.budget-at)))
	}
	s.data = s.data[:at+size]
	if key != "" {
		copy(s.data[at:], key)
	}
	copy(s.data[at+len(key):], body)
	// Field by field: copying a struct that was just built stalls the processor.
	n := len(s.entries)
	s.entries = slices.Grow(s.entries, 1)[:n+1]
	e := &s.entries[n]
	e.Hash, e.Value.Hi, e.Value.Lo, e.Order = hash, value.Hi, value.Lo, order
	e.key, e.body, e.end = uint32(at), uint32(at+len(key)), uint32(at+size)
}

// Sort returns the records in order. They are valid until Reset.
func (s *Sorter) Sort() *Sorted {
	if len(s.runs) == 0 {
		s.radix.sort(s.entries, s.data)
		s.sorted.show(s.entries, s.data)
		return &s.sorted
	}
	s.writeRun()
	// Each run being merged holds a chunk in memory, and a chunk holds a whole record.
	fanIn := max(4, s.budget/2/max(s.widest, 2*s.store.config.PageSize))
	for len(s.runs) > 1 {
		n := min(fanIn, len(s.runs))
		s.runs = append(s.runs[n:], s.merge(s.runs[:n]))
	}
	if s.store.Err() != nil {
		panic(abandoned{})
	}
	s.sorted.page(s.runs[0])
	return &s.sorted
}

// Reset empties the sorter.
func (s *Sorter) Reset() {
	for _, run := range s.runs {
		run.Free(0)
	}
	s.entries, s.data, s.runs, s.widest = s.entries[:0], s.data[:0], nil, 0
}

func (s *Sorter) newRun() (*Set, *Writer) {
	run := s.store.NewSet("sorted run", 1)
	run.counts = []int{0}
	return run, run.newWriter()
}

func (s *Sorter) writeRun() {
	s.radix.sort(s.entries, s.data)
	run, w := s.newRun()
	var head [entryBytes]byte
	for i := range s.entries {
		e := &s.entries[i]
		binary.LittleEndian.PutUint64(head[0:], e.Hash)
		binary.LittleEndian.PutUint64(head[8:], uint64(e.Value.Hi))
		binary.LittleEndian.PutUint64(head[16:], e.Value.Lo)
		binary.LittleEndian.PutUint64(head[24:], uint64(e.Order))
		binary.LittleEndian.PutUint32(head[32:], e.body-e.key)
		w.addJoined(0, column.String(head[:]), column.String(s.data[e.key:e.end]))
		s.widest = max(s.widest, int(e.end-e.key))
	}
	w.Flush()
	s.runs = append(s.runs, run)
	s.entries, s.data = s.entries[:0], s.data[:0]
}

// parseRank reads the start of a record of a run.
func parseRank(b []byte) (rank Rank, keyLen uint32) {
	le := binary.LittleEndian
	_ = b[entryBytes-1]
	value := column.Int128{Hi: int64(le.Uint64(b[8:])), Lo: le.Uint64(b[16:])}
	return Rank{le.Uint64(b), value, int64(le.Uint64(b[24:]))}, le.Uint32(b[32:])
}

// cursor is a run being merged, and its least record.
type cursor struct {
	reader  Reader
	records []string
	rank    Rank
	key     string
}

func (c *cursor) advance() bool {
	if len(c.records) > 1 {
		c.records = c.records[1:]
	} else if c.records = c.reader.Next(); c.records == nil {
		return false
	}
	rank, keyLen := parseRank(wire.Bytes(c.records[0]))
	c.rank, c.key = rank, c.records[0][entryBytes:][:keyLen]
	return true
}

func (s *Sorter) merge(runs []*Set) *Set {
	var heap []*cursor
	for _, run := range runs {
		c := new(cursor)
		c.reader.Drain(run, 0).window = 1
		if c.advance() {
			heap = append(heap, c)
		}
	}
	for i := len(heap) / 2; i >= 0; i-- {
		siftDown(heap, i)
	}
	merged, w := s.newRun()
	for len(heap) > 0 {
		w.Add(0, heap[0].records[0])
		if !heap[0].advance() {
			heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
		}
		siftDown(heap, 0)
	}
	w.Flush()
	return merged
}

func siftDown(heap []*cursor, i int) {
	less := func(a, b *cursor) bool { return compare(&a.rank, &b.rank, a.key, b.key) < 0 }
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && less(heap[child+1], heap[child]) {
			child++
		}
		if !less(heap[child], heap[i]) {
			return
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
}
