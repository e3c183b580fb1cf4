// Package textindex finds the rows whose text stands in another text, or is like
// it, without trying every row. It never misses one, and returns no other.
//
// An item is a row, or one form of its name. Items are numbered in order of key,
// length and value, so those that a probe may take are a range for each length.
// Each is filed under a few signatures, of which a probe that meets the test is sure to have one.
package textindex

import (
	"slices"
	"sort"
)

// Test is what a row's text must meet. If Least is 0 it must be a substring of the
// probing text. Otherwise their likeness must be at least Least.
type Test struct{ Least int }

// Index is read-only, so workers share it.
type Index struct {
	ids    []uint32 // by item
	values []int64
	starts []uint32 // in texts, and one more to end the last
	texts  string
	groups []group // and one more to end the last
	table  table

	names      *names      // nil for substrings
	substrings *substrings // nil for names
}

// A group is the items of one key and length: in bytes for a substring, and in characters for a name.
type group struct {
	key           uint64
	length, start uint32
}

func (ix *Index) text(item uint32) string { return ix.texts[ix.starts[item]:ix.starts[item+1]] }

// items yields each item with its key.
func (ix *Index) items(yield func(item uint32, key uint64) bool) {
	for g, next := range ix.groups[1:] {
		for item := ix.groups[g].start; item < next.start; item++ {
			if !yield(item, ix.groups[g].key) {
				return
			}
		}
	}
}

// span is a range of items.
type span struct{ from, to uint32 }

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
		values := ix.values[start:ix.groups[g+1].start]
		from, to := 0, len(values)
		if values[0] < low || values[to-1] > high {
			from, _ = slices.BinarySearch(values, low)
			to = sort.Search(to, func(i int) bool { return values[i] > high })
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

// NewProber returns a Prober, which takes a bit for each item.
func (ix *Index) NewProber() *Prober {
	return &Prober{ix: ix, seen: make([]uint64, len(ix.ids)/64+1)}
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
