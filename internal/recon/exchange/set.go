package exchange

import (
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// frame is the length that stands before each record, in bytes.
const frame = 4

// Set is a named row of partitions.
type Set struct {
	Name    string
	store   *Store
	mu      sync.Mutex
	parts   []partition
	writers []*Writer
	counts  []int // for a sorted run: how many records come before each chunk, and in all
}

type partition struct {
	chunks         []chunk
	records, bytes int64
}

// NewSet returns a set of empty partitions.
func (s *Store) NewSet(name string, partitions int) *Set {
	return &Set{Name: name, store: s, parts: make([]partition, partitions), writers: make([]*Writer, s.config.Workers)}
}

// Partitions returns the number of partitions.
func (s *Set) Partitions() int { return len(s.parts) }

// ByHash returns the partition for a well-mixed hash.
func (s *Set) ByHash(hash uint64) int {
	p, _ := bits.Mul64(hash, uint64(len(s.parts)))
	return int(p)
}

// Size returns what has been flushed to partition p.
func (s *Set) Size(p int) (records, bytes int64) { return s.parts[p].records, s.parts[p].bytes }

// Total returns what has been flushed to all partitions.
func (s *Set) Total() (records, bytes int64) {
	for _, p := range s.parts {
		records, bytes = records+p.records, bytes+p.bytes
	}
	return records, bytes
}

// Free empties partition p.
func (s *Set) Free(p int) {
	s.store.release(s.parts[p].chunks)
	s.parts[p] = partition{}
}

func (s *Set) add(p int, c chunk, records int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	part := &s.parts[p]
	part.chunks = append(part.chunks, c)
	part.records += int64(records)
	part.bytes += int64(c.size)
	if s.counts != nil {
		s.counts = append(s.counts, int(part.records))
	}
}

// Writer is one worker's way into a set.
type Writer struct {
	set    *Set
	tails  []tail
	listed bool // the store will flush it at the end of the stage
}

// tail is the page that a partition is filling.
type tail struct {
	rest    []byte
	page    *page
	records int
}

// Writer returns the given worker's writer, which is good for the current stage.
func (s *Set) Writer(worker int) *Writer {
	w := s.writers[worker]
	if w == nil {
		w = s.newWriter()
		s.writers[worker] = w
	}
	if !w.listed {
		w.listed = true
		s.store.mu.Lock()
		s.store.open = append(s.store.open, w)
		s.store.mu.Unlock()
	}
	return w
}

func (s *Set) newWriter() *Writer { return &Writer{set: s, tails: make([]tail, len(s.parts))} }

// Add appends to partition p one record, made of head and then body.
func (w *Writer) Add(p int, head, body string) {
	size := len(head) + len(body)
	t := &w.tails[p]
	if len(t.rest) < frame+size {
		store := w.set.store
		w.FlushPartition(p)
		if frame+size > store.config.PageSize {
			b := binary.LittleEndian.AppendUint32(make([]byte, 0, frame+size), uint32(size))
			w.set.add(p, store.spill(append(append(b, head...), body...)), 1)
			return
		}
		t.page = store.newPage()
		t.rest = t.page.bytes
	}
	binary.LittleEndian.PutUint32(t.rest, uint32(size))
	if head != "" {
		copy(t.rest[frame:], head)
	}
	copy(t.rest[frame+len(head):], body)
	t.rest = t.rest[frame+size:]
	wire.Prefetch(t.rest[:min(len(t.rest), 2*size)]) // too many pages are being filled for the processor to guess
	t.records++
}

// FlushPartition makes what this writer added to partition p readable.
func (w *Writer) FlushPartition(p int) {
	if t := &w.tails[p]; t.page != nil {
		w.set.add(p, w.set.store.keep(t.page, len(t.page.bytes)-len(t.rest)), t.records)
		*t = tail{}
	}
}

// Flush makes all that this writer added readable.
func (w *Writer) Flush() {
	for p := range w.tails {
		w.FlushPartition(p)
	}
}

// Reader goes through a partition. The zero Reader is ready to Open, and keeps
// its buffers from one partition to the next.
type Reader struct {
	store   *Store
	chunks  []chunk // not yet returned
	spent   []chunk // behind the last window, and to be freed
	consume bool
	window  int
	buffer  []byte
	records []string
}

// Open starts on partition p, and leaves it as it is.
func (r *Reader) Open(s *Set, p int) *Reader {
	r.store, r.chunks, r.spent, r.consume, r.window = s.store, s.parts[p].chunks, nil, false, wire.WindowBytes/2
	return r
}

// Drain starts on partition p, and frees it along the way.
func (r *Reader) Drain(s *Set, p int) *Reader {
	r.Open(s, p).consume = true
	s.parts[p] = partition{}
	return r
}

// Next returns some records, valid until the next call, or nil at the end.
func (r *Reader) Next() []string {
	if len(r.spent) > 0 {
		r.store.release(r.spent)
		r.spent = nil
	}
	if len(r.chunks) == 0 || r.store.Err() != nil {
		return nil
	}
	r.records, r.buffer = r.records[:0], r.buffer[:0]
	n := 0
	for bytes := 0; n < len(r.chunks) && bytes < r.window && len(r.records) < wire.WindowRecords; n++ {
		b := r.load(r.chunks[n])
		wire.Prefetch(b) // or each record's length would wait for the one before
		bytes += len(b)
		for len(b) > 0 {
			end := frame + int(binary.LittleEndian.Uint32(b))
			r.records = append(r.records, column.String(b[frame:end]))
			b = b[end:]
		}
	}
	if r.consume {
		r.spent = r.chunks[:n]
	}
	r.chunks = r.chunks[n:]
	return r.records
}

func (r *Reader) load(c chunk) []byte {
	if c.page != nil {
		return c.page.bytes[:c.size]
	}
	if cap(r.buffer)-len(r.buffer) < c.size {
		r.buffer = make([]byte, 0, r.window+c.size) // earlier records keep the old one alive
	}
	b := r.buffer[len(r.buffer):][:c.size]
	r.buffer = r.buffer[:len(r.buffer)+c.size]
	r.store.Fetch(b, c.at)
	return b
}
