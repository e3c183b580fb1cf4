// Package row gives a side's rows their two forms: columns, on which rules and
// conditions are evaluated, and records, in which they travel between partitions.
//
// A record is an 8-byte header (the row's order, and the length of its leading
// part), then its values. The values that a stage needs come first, so that it
// can leave the others packed.
package row

import (
	"encoding/binary"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/wire"
)

// Columns places the engine's own columns, which follow a side's fields.
type Columns struct {
	Order    int // the row's place in file order, which names its first record
	Others   int // the other records of a merged row; see Merger
	Optional int // the rule that made the row optional, or null
	// These are as in Cleaned. Only a run with books has the first, and only a replay the second.
	Occurrence, Lines int
}

// ColumnsAfter returns the places that follow the given number of fields.
func ColumnsAfter(fields int) Columns {
	return Columns{Order: fields, Others: fields + 1, Optional: fields + 2, Occurrence: fields + 3, Lines: fields + 4}
}

// Layout says which columns a record holds, and in what order.
type Layout struct {
	Columns
	types []column.Type // by column
	slots []int         // in the record's order
	lead  int           // how many of them are in its leading part
}

// Prefix is a number of values from the start of a record.
type Prefix int

// NewLayout starts a layout over columns of the given types, the engine's among them.
func NewLayout(c Columns, types []column.Type) *Layout {
	return &Layout{Columns: c, types: slices.Clone(types), slots: []int{c.Others}}
}

// Place puts columns next, unless they have a place, and returns the prefix that covers them.
func (l *Layout) Place(slots ...int) Prefix {
	for _, slot := range slots {
		if slot != l.Order && l.types[slot].Kind != column.None && !slices.Contains(l.slots, slot) {
			l.slots = append(l.slots, slot)
		}
	}
	return Prefix(len(l.slots))
}

// PlaceFields places the fields of one side that the expressions read.
func (l *Layout) PlaceFields(side int, exprs ...*expr.Expr) Prefix {
	return l.Place(Fields(side, exprs...)...)
}

// Finish ends the leading part, places the other columns, and returns the whole.
func (l *Layout) Finish() Prefix {
	l.lead = len(l.slots)
	for slot := range l.types {
		l.Place(slot)
	}
	return l.Whole()
}

// Leading is the prefix that Lead keeps.
func (l *Layout) Leading() Prefix { return Prefix(l.lead) }

// Whole is the prefix that covers every column.
func (l *Layout) Whole() Prefix { return Prefix(len(l.slots)) }

// Covering returns the shortest prefix with every field of one side that the expressions read.
func (l *Layout) Covering(side int, exprs ...*expr.Expr) Prefix {
	n := 1
	for _, slot := range Fields(side, exprs...) {
		n = max(n, slices.Index(l.slots, slot)+1)
	}
	return Prefix(n)
}

// Slots returns the columns from which a prefix is encoded.
func (l *Layout) Slots(prefix Prefix) []int { return append([]int{l.Order}, l.slots[:prefix]...) }

// Fields returns the columns of one side that the expressions read. Some may be nil.
func Fields(side int, exprs ...*expr.Expr) (slots []int) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		e.Walk(func(n *expr.Expr) {
			if n.Op == expr.Field && n.Side == side && !slices.Contains(slots, n.Slot) {
				slots = append(slots, n.Slot)
			}
		})
	}
	return slots
}

const (
	headerBytes = 8
	leadBits    = 16 // of the header; 0 there means that the leading part is too long to say

	longText   = 255 // in place of a text's length, which follows in four bytes
	nullNumber = 9   // in place of a number's length, which is 0 to 8
	wideNumber = 16
)

// Order returns a record's place in file order.
func Order(record string) int64 {
	return int64(binary.LittleEndian.Uint64(wire.Bytes(record)) >> leadBits)
}

// SetOrder gives a record another place in file order.
func SetOrder(record []byte, order int64) {
	binary.LittleEndian.PutUint64(record, uint64(order)<<leadBits|uint64(binary.LittleEndian.Uint16(record)))
}

// Lead returns a shorter record that has at least the leading part.
func Lead(record string) string {
	if n := binary.LittleEndian.Uint16(wire.Bytes(record)); n != 0 {
		return record[:n]
	}
	return record
}

// Others returns a record's Others column.
func Others(record string) string {
	text, _ := textAt(record, headerBytes)
	return text
}
