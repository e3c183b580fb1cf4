package row

import (
	"encoding/binary"
	"math/bits"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// Encoder packs rows into records, a column at a time. It serves one worker.
type Encoder struct {
	buffer     []byte
	starts, at []int
	records    []string
}

// stripe is how many rows are packed or unpacked together: few enough that their
// records stay in the nearest cache from one column to the next.
const stripe = 64

// Encode returns a record for each of the given rows, valid until the next call.
// A null text must be "".
func (e *Encoder) Encode(l *Layout, b *column.Batch, rows []int32) []string {
	e.makeRoom(l, b, rows)
	e.records = column.Sized(e.records, len(rows))
	orders := b.Cols[l.Order].Ints
	for lo := 0; lo < len(rows); lo += stripe {
		rows := rows[lo:min(lo+stripe, len(rows))]
		starts, at, records := e.starts[lo:][:len(rows)], e.at[lo:][:len(rows)], e.records[lo:][:len(rows)]
		e.putColumns(b, l.slots[:l.lead], at, rows)
		for i, r := range rows {
			lead := at[i] - starts[i]
			if lead >= 1<<leadBits {
				lead = 0
			}
			binary.LittleEndian.PutUint64(e.buffer[starts[i]:], uint64(orders[r])<<leadBits|uint64(lead))
		}
		e.putColumns(b, l.slots[l.lead:], at, rows)
		for i := range rows {
			records[i] = column.String(e.buffer[starts[i]:at[i]])
		}
	}
	return e.records
}

// makeRoom gives each row as much of the buffer as it could need.
func (e *Encoder) makeRoom(l *Layout, b *column.Batch, rows []int32) {
	e.starts, e.at = column.Sized(e.starts, len(rows)), column.Sized(e.at, len(rows))
	sizes := e.at[:len(rows)]
	clear(sizes)
	fixed := headerBytes + wire.Overrun
	for _, slot := range l.slots {
		switch v := &b.Cols[slot]; {
		case v.Type.Kind == column.Text:
			fixed++
			texts := v.Texts
			for i, r := range rows {
				n := len(texts[r])
				sizes[i] += n + n>>5 // a long text has four more bytes of length
			}
		case len(v.High) != 0:
			fixed += 1 + wideNumber
		default:
			fixed += 1 + 8
		}
	}
	end := 0
	for i, size := range sizes {
		e.starts[i], e.at[i] = end, end+headerBytes
		end += fixed + size
	}
	e.buffer = column.Sized(e.buffer, end)
}

func (e *Encoder) putColumns(b *column.Batch, slots, at []int, rows []int32) {
	for _, slot := range slots {
		if v := &b.Cols[slot]; v.Type.Kind == column.Text {
			putTexts(e.buffer, at, v.Texts, rows)
		} else {
			putNumbers(e.buffer, at, v, rows)
		}
	}
}

// putTexts may write wire.Overrun bytes past each value.
func putTexts(buffer []byte, at []int, texts []string, rows []int32) {
	at = at[:len(rows)]
	for i, r := range rows {
		s, p := texts[r], at[i]
		if out := (*[1 + wire.Overrun]byte)(buffer[p:]); wire.CopyShort((*[wire.Overrun]byte)(out[1:]), s) {
			out[0], at[i] = byte(len(s)), p+1+len(s)
		} else {
			at[i] = putText(buffer, p, s)
		}
	}
}

func putText(buffer []byte, at int, s string) int {
	if len(s) < longText {
		buffer[at] = byte(len(s))
		at++
	} else {
		buffer[at] = longText
		binary.LittleEndian.PutUint32(buffer[at+1:], uint32(len(s)))
		at += 5
	}
	return at + copy(buffer[at:], s)
}

func putNumbers(buffer []byte, at []int, v *column.Vector, rows []int32) {
	at = at[:len(rows)]
	ints, plain := v.Ints, len(v.Nulls) == 0 && len(v.High) == 0
	for i, r := range rows {
		p, x := at[i], ints[r]
		switch {
		case !plain && v.IsNull(int(r)):
			buffer[p] = nullNumber
			at[i] = p + 1
		case !plain && len(v.High) != 0 && v.High[r] != x>>63:
			buffer[p] = wideNumber
			binary.LittleEndian.PutUint64(buffer[p+1:], uint64(x))
			binary.LittleEndian.PutUint64(buffer[p+9:], uint64(v.High[r]))
			at[i] = p + 1 + wideNumber
		default:
			zigzag := uint64(x<<1 ^ x>>63)
			n := (bits.Len64(zigzag) + 7) >> 3
			out := buffer[p : p+9 : p+9]
			out[0] = byte(n)
			binary.LittleEndian.PutUint64(out[1:], zigzag)
			at[i] = p + 1 + n
		}
	}
}
