package row

import (
	"encoding/binary"
	"math/bits"

	"github.com/tieout/tieout/internal/column"
)

// Encoder packs rows into records, a column at a time. It serves one worker.
type Encoder struct {
	buffer     []byte
	starts, at []int
	records    []string
}

// Encode returns a record for each of the given rows, valid until the next call.
// A null text must be "".
func (e *Encoder) Encode(l *Layout, b *column.Batch, rows []int32) []string {
	e.makeRoom(l, b, rows)
	e.putColumns(b, l.slots[:l.lead], rows)
	orders := b.Cols[l.Order].Ints
	for i, r := range rows {
		lead := e.at[i] - e.starts[i]
		if lead >= 1<<leadBits {
			lead = 0
		}
		binary.LittleEndian.PutUint64(e.buffer[e.starts[i]:], uint64(orders[r])<<leadBits|uint64(lead))
	}
	e.putColumns(b, l.slots[l.lead:], rows)
	e.records = column.Sized(e.records, len(rows))
	for i := range rows {
		e.records[i] = column.String(e.buffer[e.starts[i]:e.at[i]])
	}
	return e.records
}

// makeRoom gives each row as much of the buffer as it could need.
func (e *Encoder) makeRoom(l *Layout, b *column.Batch, rows []int32) {
	e.starts, e.at = column.Sized(e.starts, len(rows)), column.Sized(e.at, len(rows))
	sizes := e.at[:len(rows)]
	clear(sizes)
	fixed := headerBytes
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

func (e *Encoder) putColumns(b *column.Batch, slots []int, rows []int32) {
	for _, slot := range slots {
		if v := &b.Cols[slot]; v.Type.Kind == column.Text {
			putTexts(e.buffer, e.at, v.Texts, rows)
		} else {
			putNumbers(e.buffer, e.at, v, rows)
		}
	}
}

func putTexts(buffer []byte, at []int, texts []string, rows []int32) {
	at = at[:len(rows)]
	for i, r := range rows {
		at[i] = putText(buffer, at[i], texts[r])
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
