package row

import (
	"encoding/binary"
	"math/bits"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// stripe is how many rows are packed or unpacked together: few enough that their
// records stay in the nearest cache from one column to the next.
const stripe = 64

// packer writes values a column at a time, each row's into a slot of its own.
//
// Measuring the rows first would cost as much as packing them. So slots are as
// wide as recent rows needed, and a stripe with a row that outgrows its slot is
// packed again, now that the sizes are known.
type packer struct {
	buffer     []byte
	used       int
	slot       int
	starts, at [stripe]int
}

// slack is how far past its end a value may write.
const slack = 1 + wire.Overrun

// pack adds to packed what put writes for each of n rows, and returns it.
func (p *packer) pack(packed []string, n int, put func(lo int, at []int)) []string {
	p.used, packed = 0, column.Sized(packed, n)
	for lo := 0; lo < n; lo += stripe {
		starts, at := p.starts[:min(stripe, n-lo)], p.at[:min(stripe, n-lo)]
		for i := range at {
			at[i] = p.slot
		}
		p.placeSlots(at)
		put(lo, at)
		widest := 0
		for i := range at {
			widest = max(widest, at[i]-starts[i]+slack)
		}
		if widest > p.slot {
			const widestGuess = 1 << 10
			p.slot, p.used = min(widest+widest/8, widestGuess), starts[0]
			for i := range at {
				at[i] += slack - starts[i]
			}
			p.placeSlots(at)
			put(lo, at)
		}
		for i := range at {
			packed[lo+i] = column.String(p.buffer[starts[i]:at[i]])
		}
	}
	return packed
}

// placeSlots turns the slots' widths into their positions.
func (p *packer) placeSlots(at []int) {
	total := 0
	for _, width := range at {
		total += width
	}
	if p.used+total > len(p.buffer) {
		p.buffer, p.used = make([]byte, 2*len(p.buffer)+total), 0 // earlier stripes keep the old one alive
	}
	for i, width := range at {
		p.starts[i], at[i] = p.used, p.used
		p.used += width
	}
}

// put writes a value of each row at its position, and moves that on. What would
// not fit the buffer is only measured. A null text must be "".
func (p *packer) put(v *column.Vector, rows []int32, at []int) {
	for len(rows) > 0 {
		var n int
		switch {
		case v.Type.Kind == column.Text:
			n = putShortTexts(p.buffer, v.Texts, rows, at)
		case len(v.High) == 0:
			n = putShortNumbers(p.buffer, v.Ints, v.Nulls, rows, at)
		}
		if n == len(rows) {
			return
		}
		at[n] = p.putValue(at[n], v, int(rows[n]))
		rows, at = rows[n+1:], at[n+1:]
	}
}

// putShortTexts returns how many rows it did before one that needs putValue.
func putShortTexts(buffer []byte, texts []string, rows []int32, at []int) int {
	at = at[:len(rows)]
	for i, r := range rows {
		s, p := texts[r], at[i]
		if p+slack > len(buffer) {
			return i
		}
		out := (*[slack]byte)(buffer[p : p+slack : p+slack])
		if !wire.CopyShort((*[wire.Overrun]byte)(out[1:]), s) {
			return i
		}
		out[0], at[i] = byte(len(s)), p+1+len(s)
	}
	return len(rows)
}

func putShortNumbers(buffer []byte, ints []int64, nulls []bool, rows []int32, at []int) int {
	at = at[:len(rows)]
	for i, r := range rows {
		x, p := ints[r], at[i]
		if p+slack > len(buffer) || int(r) < len(nulls) && nulls[r] {
			return i
		}
		at[i] = p + putShortNumber((*[9]byte)(buffer[p:p+9:p+9]), x)
	}
	return len(rows)
}

func putShortNumber(out *[9]byte, x int64) int {
	zigzag := uint64(x<<1 ^ x>>63)
	n := (bits.Len64(zigzag) + 7) >> 3
	out[0] = byte(n)
	binary.LittleEndian.PutUint64(out[1:], zigzag)
	return 1 + n
}

func (p *packer) putValue(at int, v *column.Vector, r int) int {
	var head [1 + wideNumber]byte
	value := v.Value(r)
	n := putHead(&head, value, v.Type.Kind == column.Text)
	end := at + n + len(value.Text)
	if end+slack <= len(p.buffer) {
		*(*[len(head)]byte)(p.buffer[at:]) = head
		copy(p.buffer[at+n:], value.Text)
	}
	return end
}

// putHead writes all of a value but its text, and returns how many bytes that took.
func putHead(head *[1 + wideNumber]byte, v column.Value, isText bool) int {
	switch {
	case isText && len(v.Text) < longText:
		head[0] = byte(len(v.Text))
	case isText:
		head[0] = longText
		binary.LittleEndian.PutUint32(head[1:], uint32(len(v.Text)))
		return 5
	case v.Null:
		head[0] = nullNumber
	case v.Number.IsInt64():
		return putShortNumber((*[9]byte)(head[:]), int64(v.Number.Lo))
	default:
		head[0] = wideNumber
		binary.LittleEndian.PutUint64(head[1:], v.Number.Lo)
		binary.LittleEndian.PutUint64(head[9:], uint64(v.Number.Hi))
		return len(head)
	}
	return 1
}
