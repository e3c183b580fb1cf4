package exchange

import (
	"encoding/binary"
	"sort"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// Sorted is records in order, by position. If they are Paged, only a few
// stretches are in memory at once, and what one call returns is valid only
// until the next.
type Sorted struct {
	view
	length int
	run    *Set
	recent []*view // least recently used first
	key    []byte
}

// view is the stretch of records that starts at position first.
type view struct {
	first   int
	entries []Entry
	data    []byte
	buffer  []byte
}

// The pages that a Sorted remembers: enough for the cursors of a pairing and
// the candidates of a row.
const (
	fewestViews = 4
	mostViews   = 64
	viewBytes   = 2 << 20
)

func (s *Sorted) show(entries []Entry, data []byte) {
	s.view, s.length, s.run = view{entries: entries, data: data}, len(entries), nil
}

func (s *Sorted) page(run *Set) {
	s.view, s.length, s.run, s.recent = view{}, run.counts[len(run.counts)-1], run, nil
}

// Len returns the number of records.
func (s *Sorted) Len() int { return s.length }

// Paged reports whether the records were too many for the sorter's memory.
func (s *Sorted) Paged() bool { return s.run != nil }

// At returns the entry at position i.
func (s *Sorted) At(i int) *Entry {
	if uint(i-s.first) >= uint(len(s.entries)) {
		s.turn(i)
	}
	return &s.entries[i-s.first]
}

// Key returns the key at position i.
func (s *Sorted) Key(i int) string {
	e := s.At(i)
	return column.String(s.data[e.key:e.body])
}

// Body returns the record at position i.
func (s *Sorted) Body(i int) string {
	e := s.At(i)
	return column.String(s.data[e.body:e.end])
}

// KeyEnd returns the position after the last record with the key of record i.
func (s *Sorted) KeyEnd(i int) int {
	// Sorting moved the entries and not the records, so a walk jumps about in memory.
	const ahead, most = 8, 192
	if j := i + ahead - s.first; uint(j) < uint(len(s.entries)) {
		e := &s.entries[j]
		wire.Prefetch(s.data[e.key:min(e.end, e.key+most)])
	}
	hash, end := s.At(i).Hash, i+1
	if end == s.length || s.At(end).Hash != hash {
		return end
	}
	s.key = append(s.key[:0], s.Key(i)...)
	for end < s.length && s.At(end).Hash == hash && s.Key(end) == string(s.key) {
		end++
	}
	return end
}

func (s *Sorted) turn(i int) {
	held := 0
	for r := len(s.recent) - 1; r >= 0; r-- {
		v := s.recent[r]
		if uint(i-v.first) < uint(len(v.entries)) {
			s.recent = append(append(s.recent[:r], s.recent[r+1:]...), v)
			s.view = *v
			return
		}
		held += cap(v.buffer)
	}
	var v *view
	for len(s.recent) >= mostViews || len(s.recent) >= fewestViews && held > viewBytes {
		v = s.recent[0]
		held -= cap(v.buffer)
		s.recent = append(s.recent[:0], s.recent[1:]...)
	}
	if v == nil {
		v = new(view)
	}
	n := sort.SearchInts(s.run.counts, i+1) - 1
	v.load(s.run.store, s.run.parts[0].chunks[n], s.run.counts[n])
	s.recent, s.view = append(s.recent, v), *v
}

func (v *view) load(store *Store, c chunk, first int) {
	if c.page != nil {
		v.data = c.page.bytes[:c.size]
	} else {
		v.buffer = column.Sized(v.buffer, c.size)
		v.data = v.buffer
		store.Fetch(v.data, c.at)
	}
	v.first, v.entries = first, v.entries[:0]
	for at := uint32(0); int(at) < len(v.data); {
		end := at + frame + binary.LittleEndian.Uint32(v.data[at:])
		rank, keyLen := parseRank(v.data[at+frame:])
		key := at + frame + entryBytes
		v.entries = append(v.entries, Entry{rank, key, key + keyLen, end})
		at = end
	}
}
