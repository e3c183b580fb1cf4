package exchange

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

func compare(a, b *Rank, aKey, bKey string) int {
	switch {
	case a.Hash != b.Hash:
		return cmp.Compare(a.Hash, b.Hash)
	case aKey != bKey:
		return strings.Compare(aKey, bKey)
	case a.Value != b.Value:
		return a.Value.Cmp(b.Value)
	}
	return cmp.Compare(a.Order, b.Order)
}

// radix sorts entries by spreading them over about as many buckets as there
// are entries. For hashes and for line numbers one pass nearly finishes the job.
type radix struct {
	spare  []Entry
	counts []uint32 // a stack, with one stretch for each level of recursion
	data   []byte
}

// A Rank is sorted as four unsigned words.
const rankWords = 4

func (r *Rank) word(i int) uint64 {
	const sign = 1 << 63
	switch i {
	case 0:
		return r.Hash
	case 1:
		return uint64(r.Value.Hi) ^ sign
	case 2:
		return r.Value.Lo
	}
	return uint64(r.Order) ^ sign
}

func (r *radix) sort(entries []Entry, data []byte) {
	r.data, r.spare = data, column.Sized(r.spare, len(entries))
	r.sortFrom(entries, 0)
}

func (r *radix) key(e *Entry) string { return column.String(r.data[e.key:e.body]) }

func (r *radix) compare(a, b *Entry) int { return compare(&a.Rank, &b.Rank, r.key(a), r.key(b)) }

const fewEntries = 12

// sortFrom sorts entries that are equal in the words before the given one.
func (r *radix) sortFrom(entries []Entry, word int) {
	if len(entries) <= fewEntries {
		r.insert(entries)
		return
	}
	for ; word < rankWords; word++ {
		least, most := uint64(math.MaxUint64), uint64(0)
		for i := range entries {
			w := entries[i].word(word)
			least, most = min(least, w), max(most, w)
		}
		if least != most {
			r.spread(entries, word, least, most)
			return
		}
		if word == 0 && !r.oneKey(entries) {
			slices.SortFunc(entries, func(a, b Entry) int { return r.compare(&a, &b) })
			return
		}
	}
}

func (r *radix) oneKey(entries []Entry) bool {
	key := r.key(&entries[0])
	for i := range entries {
		if r.key(&entries[i]) != key {
			return false
		}
	}
	return true
}

func (r *radix) spread(entries []Entry, word int, least, most uint64) {
	const mostBits = 16
	shift := max(0, bits.Len64(most-least)-min(mostBits, bits.Len(uint(len(entries))))) & 63
	base, buckets := len(r.counts), int((most-least)>>shift)+1
	r.counts = append(r.counts, make([]uint32, buckets)...)
	ends := r.counts[base:]
	for i := range entries {
		ends[(entries[i].word(word)-least)>>shift]++
	}
	var at, largest uint32
	for b, n := range ends {
		ends[b], at, largest = at, at+n, max(largest, n)
	}
	spare := r.spare[:len(entries)]
	copy(spare, entries)
	for i := range spare {
		b := (spare[i].word(word) - least) >> shift
		entries[ends[b]] = spare[i]
		ends[b]++
	}
	if largest <= fewEntries {
		r.insert(entries)
	} else {
		at = 0
		for _, end := range ends {
			if end-at > 1 {
				r.sortFrom(entries[at:end], word)
			}
			at = end
		}
	}
	r.counts = r.counts[:base]
}

// insert sorts entries that are all close to their places.
func (r *radix) insert(entries []Entry) {
	for i := 1; i < len(entries); i++ {
		if entries[i-1].Hash < entries[i].Hash {
			continue
		}
		e, j := entries[i], i
		for ; j > 0; j-- {
			before := &entries[j-1]
			if before.Hash < e.Hash || before.Hash == e.Hash && r.compare(before, &e) <= 0 {
				break
			}
			entries[j] = *before
		}
		entries[j] = e
	}
}
