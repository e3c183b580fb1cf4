package row

import (
	"encoding/binary"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// Decoder unpacks records, a column at a time. It serves one worker.
type Decoder struct {
	batch column.Batch
	at    []int
	all   []int32
}

// Decode returns a batch with the records' order and the columns of a prefix.
// Its other columns hold nothing of use. Its text points into the records, and
// the batch is valid until the next call.
func (d *Decoder) Decode(l *Layout, prefix Prefix, records []string) *column.Batch {
	b := &d.batch
	b.Shape(len(records), len(l.types))
	d.at = column.Sized(d.at, len(records))
	b.Cols[l.Order].Reset(l.types[l.Order], len(records))
	orders := b.Cols[l.Order].Ints
	for i, record := range records {
		orders[i], d.at[i] = Order(record), headerBytes
	}
	for _, slot := range l.slots[:prefix] {
		v := &b.Cols[slot]
		v.Reset(l.types[slot], len(records))
		if v.Type.Kind == column.Text {
			getTexts(v, records, d.at)
		} else {
			getNumbers(v, records, d.at)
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

func getTexts(v *column.Vector, records []string, at []int) {
	texts, at := v.Texts[:len(records)], at[:len(records)]
	someNull := false
	for i, record := range records {
		p := at[i]
		n := int(record[p])
		if n == longText {
			texts[i], at[i] = textAt(record, p)
			continue
		}
		texts[i], at[i] = record[p+1:p+1+n], p+1+n
		someNull = someNull || n == 0
	}
	if someNull {
		v.Nulls = column.Sized(v.Nulls, len(texts))
		for i, s := range texts {
			v.Nulls[i] = s == ""
		}
	}
}

func getNumbers(v *column.Vector, records []string, at []int) {
	ints, at := v.Ints[:len(records)], at[:len(records)]
	wide := false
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
				v.High[i] = x >> 63
			}
		case n == nullNumber:
			v.SetNumber(i, column.Int128{})
			v.SetNull(i)
			at[i] = p + 1
		default:
			v.SetNumber(i, column.Int128{Lo: binary.LittleEndian.Uint64(b[p+1:]), Hi: int64(binary.LittleEndian.Uint64(b[p+9:]))})
			at[i], wide = p+1+wideNumber, true
		}
	}
}
