package row

import (
	"encoding/binary"
	"unsafe"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// Decoder unpacks records, a column at a time. It serves one worker.
type Decoder struct {
	batch column.Batch
	all   []int32
}

// Decode returns a batch with the records' order and the columns of a prefix.
// Its other columns hold nothing of use. Its text points into the records, and
// the batch is valid until the next call.
func (d *Decoder) Decode(l *Layout, prefix Prefix, records []string) *column.Batch {
	b := &d.batch
	b.Shape(len(records), len(l.types))
	b.Cols[l.Order].Reset(l.types[l.Order], len(records))
	for _, slot := range l.slots[:prefix] {
		b.Cols[slot].Reset(l.types[slot], len(records))
	}
	var ends [stripe]int
	for lo := 0; lo < len(records); lo += stripe {
		records := records[lo:min(lo+stripe, len(records))]
		at, orders := ends[:len(records)], b.Cols[l.Order].Ints[lo:][:len(records)]
		for i, record := range records {
			orders[i], at[i] = Order(record), headerBytes
		}
		for _, slot := range l.slots[:prefix] {
			if v := &b.Cols[slot]; v.Type.Kind == column.Text {
				getTexts(v, lo, records, at)
			} else {
				getNumbers(v, lo, records, at)
			}
		}
	}
	return b
}

// All returns the row numbers of the last batch, for reading only.
func (d *Decoder) All() []int32 {
	if len(d.all) < d.batch.Len {
		d.all = column.AllRows(d.all, d.batch.Len)
	}
	return d.all[:d.batch.Len:d.batch.Len]
}

func textAt(record string, at int) (text string, end int) {
	n := int(record[at])
	if at++; n == longText {
		n, at = int(binary.LittleEndian.Uint32(wire.Bytes(record[at:]))), at+4
	}
	return record[at : at+n], at + n
}

// getTexts reads the next value of each record into v, from row lo on.
func getTexts(v *column.Vector, lo int, records []string, at []int) {
	texts, someEmpty := v.Texts[lo:][:len(records)], false
	for i := 0; i < len(records); i++ {
		n, empty := getShortTexts(texts[i:], records[i:], at[i:])
		if someEmpty, i = someEmpty || empty, i+n; i < len(records) {
			texts[i], at[i] = textAt(records[i], at[i])
		}
	}
	if someEmpty {
		nulls := v.NullFlags()[lo:][:len(texts)]
		for i, s := range texts {
			nulls[i] = s == ""
		}
	}
}

// getShortTexts returns how many records it read before one with a long text.
func getShortTexts(texts, records []string, at []int) (_ int, someEmpty bool) {
	texts, at = texts[:len(records)], at[:len(records)]
	var below int // negative once a text is empty
	for i, record := range records {
		p := at[i]
		n := int(record[p])
		if n == longText || p+n >= len(record) {
			return i, below < 0
		}
		below |= n - 1
		// This is record[p+1:][:n], whose checks would double the cost of the loop.
		start := unsafe.Add(unsafe.Pointer(unsafe.StringData(record)), p+min(n, 1))
		texts[i], at[i] = *(*string)(unsafe.Pointer(&textHeader{start, n})), p+1+n
	}
	return len(records), below < 0
}

type textHeader struct {
	data   unsafe.Pointer
	length int
}

func getNumbers(v *column.Vector, lo int, records []string, at []int) {
	ints, at := v.Ints[lo:][:len(records)], at[:len(records)]
	wide := len(v.High) != 0
	for i, record := range records {
		b, p := wire.Bytes(record), at[i]
		switch n := int(b[p]); {
		case n <= 8:
			// Loading the 8 bytes that end with the value is safe, since the header comes before it.
			end := p + 1 + n
			zigzag := binary.LittleEndian.Uint64(b[end-8:end]) >> uint(64-8*n)
			x := int64(zigzag>>1) ^ -int64(zigzag&1)
			ints[i], at[i] = x, end
			if wide {
				v.High[lo+i] = x >> 63
			}
		case n == nullNumber:
			v.Set(lo+i, column.Value{Null: true})
			at[i] = p + 1
		default:
			v.SetNumber(lo+i, column.Int128{Lo: binary.LittleEndian.Uint64(b[p+1:]), Hi: int64(binary.LittleEndian.Uint64(b[p+9:]))})
			at[i], wide = p+1+wideNumber, true
		}
	}
}
