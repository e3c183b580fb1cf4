package exchange

import (
	"math/bits"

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

// Add adds a record on behalf of a worker.
func (o *Ordered) Add(worker int, at Position, record []byte) {
	var buffer [40]byte
	head := wire.AppendInt(wire.AppendInt(buffer[:0], at.Order), at.Second)
	head = wire.AppendInt(wire.AppendInt(head, at.Third), at.Fourth)
	p := min(int(at.Order>>o.shift), len(o.parts)-1)
	o.Writer(worker).addJoined(p, column.String(head), column.String(record))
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

// Position returns the position of an entry that came from an Ordered set.
func (e *Entry) Position() Position {
	return Position{int64(e.Hash), e.Value.Hi, int64(e.Value.Lo), e.Order}
}
