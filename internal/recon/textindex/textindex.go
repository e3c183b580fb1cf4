// Package textindex finds the rows whose text stands in another text, or is like
// it, without trying every row. It never misses one, and returns no other.
//
// Rows are numbered in order of key, length and value, so those that a probe may
// take are a range of numbers for each length. Each row is filed under a few
// signatures, of which a probe that meets the test is sure to have one.
package textindex

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"unicode/utf8"
	"unsafe"

	"github.com/tieout/tieout/internal/likeness"
)

// Test is what a row's text must meet. If Least is 0 it must be a substring of the
// probing text. Otherwise their likeness must be at least Least.
type Test struct{ Least int }

// item is a row, or one form of its name.
type item struct {
	key      uint64
	value    int64
	id       uint32
	at, size uint32 // in texts
	length   uint32 // in bytes for a substring, and in characters for a name
}

// A group is the items of one key and length. It ends where the next starts.
type group struct {
	key           uint64
	length, start uint32
}

// span is a range of items, or of a table's entries.
type span struct{ from, to uint32 }

// Index is read-only, so workers share it.
type Index struct {
	items  []item
	texts  []byte
	groups []group // and one more, to end the last
	table  table

	names      *names      // nil for substrings
	substrings *substrings // nil for names
}

// Builder gathers rows, for one goroutine.
type Builder struct {
	ix      Index
	name    likeness.Name
	entries int64
	alike   int // short items with the first one's key, which make few groups
}

// NewBuilder returns an empty Builder.
func NewBuilder(t Test) *Builder {
	if t.Least == 0 {
		return &Builder{ix: Index{substrings: &substrings{}}}
	}
	return &Builder{ix: Index{names: newNames(t.Least)}}
}

// Add copies a row. One with an empty text can never be found.
func (b *Builder) Add(key uint64, text string, value int64, id uint32) {
	ix := &b.ix
	file := func(at, length, entries int) {
		if len(ix.items) > 0 && key == ix.items[0].key && length <= likeness.Longest {
			b.alike++
		}
		ix.items = append(ix.items, item{key, value, id, uint32(at), uint32(len(ix.texts) - at), uint32(length)})
		b.entries += int64(entries)
	}
	if ix.names == nil {
		if text != "" {
			ix.texts = append(ix.texts, text...)
			file(len(ix.texts)-len(text), len(text), 1)
		}
		return
	}
	for _, form := range b.name.Forms(text) {
		at := len(ix.texts)
		for _, c := range form {
			ix.texts = utf8.AppendRune(ix.texts, c)
		}
		file(at, len(form), len(ix.names.pieces[len(form)]))
	}
}

// Bytes returns the most memory that the rows so far will take, while building or
// after. It is more than any budget once the index can number no more.
func (b *Builder) Bytes() int64 {
	ix := &b.ix
	if max(b.entries, int64(len(ix.texts))) > math.MaxInt32 {
		return math.MaxInt64 / 2
	}
	rows := int64(cap(ix.items))*int64(unsafe.Sizeof(item{})) + int64(cap(ix.texts))
	built := int64(b.mostGroups())*int64(unsafe.Sizeof(group{})) + tableBytes(b.entries)
	if ix.names != nil {
		built += b.entries * 8
	} else {
		built += int64(prefixWords(len(ix.items))) * 8
	}
	return rows + max(rows, built) // a slice that grows is there twice for a moment
}

func (b *Builder) mostGroups() int {
	return len(b.ix.items) - b.alike + min(b.alike, likeness.Longest) + 1
}

// Finish returns the index. The Builder is of no more use.
func (b *Builder) Finish() *Index {
	ix := &b.ix
	slices.SortFunc(ix.items, func(x, y item) int {
		switch {
		case x.key != y.key:
			return cmp.Compare(x.key, y.key)
		case x.length != y.length:
			return cmp.Compare(x.length, y.length)
		}
		return cmp.Compare(x.value, y.value)
	})
	ix.groups = make([]group, 0, b.mostGroups())
	for i, it := range ix.items {
		if i == 0 || it.key != ix.items[i-1].key || it.length != ix.items[i-1].length {
			ix.groups = append(ix.groups, group{it.key, it.length, uint32(i)})
		}
	}
	ix.groups = append(ix.groups, group{start: uint32(len(ix.items))})
	if ix.names != nil {
		ix.fileNames(int(b.entries))
	} else {
		ix.fileSubstrings()
	}
	return ix
}

func (ix *Index) text(it *item) []byte { return ix.texts[it.at:][:it.size] }

// reach is the items of one length that have a probe's key and a value within its bounds.
type reach struct {
	length int
	items  span
}

// appendReaches adds those that are not empty, from the shortest length to the longest.
func (ix *Index) appendReaches(dst []reach, key uint64, shortest, longest int, low, high int64) []reach {
	groups := ix.groups[:len(ix.groups)-1]
	g := sort.Search(len(groups), func(g int) bool {
		return groups[g].key > key || groups[g].key == key && int(groups[g].length) >= shortest
	})
	for ; g < len(groups) && groups[g].key == key && int(groups[g].length) <= longest; g++ {
		start := groups[g].start
		items := ix.items[start:ix.groups[g+1].start]
		from, to := 0, len(items)
		if items[0].value < low || items[to-1].value > high {
			from = sort.Search(to, func(i int) bool { return items[i].value >= low })
			to = sort.Search(to, func(i int) bool { return items[i].value > high })
		}
		if from < to {
			dst = append(dst, reach{int(groups[g].length), span{start + uint32(from), start + uint32(to)}})
		}
	}
	return dst
}

// Prober searches an index, for one goroutine.
type Prober struct {
	ix      *Index
	reaches []reach
	hashes  hashes
	seen    []uint64 // a bit for each item in met
	met     []uint32
	ids     []uint32
	nameSearch
}

// NewProber returns a Prober, which takes a bit for each row.
func (ix *Index) NewProber() *Prober {
	return &Prober{ix: ix, seen: make([]uint64, len(ix.items)/64+1)}
}

// Find returns the ids of the rows that have this key and a value from low to high,
// and meet the test: once each, in ascending order, and valid until the next call.
//
// work is how many entries it had to look at. Each row adds to it what it would add
// if it were alone in the index, so it does not depend on how rows are divided into blocks.
func (p *Prober) Find(key uint64, text string, low, high int64) (ids []uint32, work int64) {
	p.ids = p.ids[:0]
	if p.ix.names != nil {
		work = p.findNames(key, text, low, high)
	} else {
		work = p.findSubstrings(key, text, low, high)
	}
	slices.Sort(p.ids)
	return slices.Compact(p.ids), work
}

// meet adds an item to met, and reports whether it is new there.
func (p *Prober) meet(item uint32) bool {
	word, bit := &p.seen[item/64], uint64(1)<<(item%64)
	if *word&bit != 0 {
		return false
	}
	*word |= bit
	p.met = append(p.met, item)
	return true
}

func (p *Prober) forget() {
	for _, item := range p.met {
		p.seen[item/64] = 0
	}
	p.met = p.met[:0]
}
