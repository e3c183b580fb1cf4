package exchange

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"sort"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// Ordered is a set whose partitions are ranges of file order, so that sorting
// each on its own sorts the whole.
type Ordered struct {
	*Set
	shift int
}

// Position is where a record of an Ordered set sorts: by each part in turn.
// Each is from 0 to 2^48.
type Position struct {
	Order                 int64
	Second, Third, Fourth int64
}

// NewOrdered returns an empty set. Orders beyond the expected cost only speed.
func (s *Store) NewOrdered(name string, partitions int, expected int64) *Ordered {
	shift := bits.Len64(uint64(expected / int64(partitions)))
	return &Ordered{s.NewSet(name, int(expected>>shift)+1), shift}
}

// Like returns an empty set with the same ranges.
func (o *Ordered) Like(name string) *Ordered {
	return &Ordered{o.store.NewSet(name, len(o.parts)), o.shift}
}

// Range returns the partition of a place in file order.
func (o *Ordered) Range(order int64) int { return min(int(order>>o.shift), len(o.parts)-1) }

// A record's head is a byte that says which parts of its position are not 0,
// and six bytes for each of those.
const (
	partBytes = 6
	mostHead  = 1 + 4*partBytes + 2
)

// Add adds a record on behalf of a worker.
func (o *Ordered) Add(worker int, at Position, record []byte) {
	w, p := o.Writer(worker), o.Range(at.Order)
	if room := w.reserve(p, mostHead+len(record)); room != nil {
		n := putHead((*[mostHead]byte)(room), at.Order, at.Second, at.Third, at.Fourth)
		w.shorten(p, room, n+copy(room[n:], record))
		return
	}
	var head [mostHead]byte
	w.addLarge(p, string(head[:putHead(&head, at.Order, at.Second, at.Third, at.Fourth)]), column.String(record))
}

func putHead(head *[mostHead]byte, order, second, third, fourth int64) int {
	binary.LittleEndian.PutUint64(head[1:], uint64(order))
	n, present := 1+partBytes, byte(0)
	for i, part := range [...]int64{second, third, fourth} {
		if part != 0 {
			binary.LittleEndian.PutUint64(head[n:], uint64(part))
			n, present = n+partBytes, present|1<<i
		}
	}
	head[0] = present
	return n
}

// part reads the part that ends at the given byte.
func part(record string, end int) int64 {
	b := wire.Bytes(record)[end-partBytes : end]
	return int64(binary.LittleEndian.Uint32(b)) | int64(binary.LittleEndian.Uint16(b[4:]))<<32
}

// Sort drains partition p through a sorter, which it first resets.
func (o *Ordered) Sort(p int, r *Reader, s *Sorter) *Sorted {
	s.Reset()
	r.Drain(o.Set, p)
	for records := r.Next(); records != nil; records = r.Next() {
		for _, record := range records {
			var rest [3]int64
			n := 1 + partBytes
			for present := record[0]; present != 0; present &= present - 1 {
				n += partBytes
				rest[bits.TrailingZeros8(present)] = part(record, n)
			}
			s.Add(uint64(part(record, 1+partBytes)), column.Int128{Hi: rest[0], Lo: uint64(rest[1])}, rest[2], "", record[n:])
		}
	}
	return s.Sort()
}

// Join takes ascending orders, and yields the index of each that has a record
// here, with that record's position. The records came from an Ordered set.
func (s *Sorted) Join(orders []int64) iter.Seq2[int, int] {
	return func(yield func(i, at int) bool) {
		at := sort.Search(s.length, func(at int) bool { return int64(s.At(at).Hash) >= orders[0] })
		for i := 0; at < s.length; at++ {
			order := int64(s.At(at).Hash)
			for i < len(orders) && orders[i] < order {
				i++
			}
			if i == len(orders) || orders[i] == order && !yield(i, at) {
				return
			}
		}
	}
}

// Position returns the position of an entry that came from an Ordered set.
func (e *Entry) Position() Position {
	return Position{int64(e.Hash), e.Value.Hi, int64(e.Value.Lo), e.Order}
}
