package exchange

import (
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
// None is negative.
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

// Add adds a record on behalf of a worker.
func (o *Ordered) Add(worker int, at Position, record []byte) {
	var buffer [40]byte
	head := wire.AppendInt(wire.AppendInt(buffer[:0], at.Order), at.Second)
	head = wire.AppendInt(wire.AppendInt(head, at.Third), at.Fourth)
	o.Writer(worker).addJoined(o.Range(at.Order), column.String(head), column.String(record))
}

// Sort drains partition p through a sorter, which it first resets.
func (o *Ordered) Sort(p int, r *Reader, s *Sorter) *Sorted {
	s.Reset()
	r.Drain(o.Set, p)
	for records := r.Next(); records != nil; records = r.Next() {
		for _, record := range records {
			in := wire.Reader(record)
			order, second, third, fourth := in.Int(), in.Int(), in.Int(), in.Int()
			s.Add(uint64(order), column.Int128{Hi: second, Lo: uint64(third)}, fourth, "", string(in))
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
