package image

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/tieout/tieout/internal/stream/change"
)

// Decoder keeps the memory that decoding needs. The zero value is ready.
type Decoder struct {
	Inflater
}

// Width returns the number of columns in the log's images, hidden ones too.
func (l *Layout) Width() int { return len(l.fields) }

// Whole reports whether an event's bitmap has every column.
func (l *Layout) Whole(present []byte) bool {
	for i := range l.fields {
		if present[i/8]&(1<<(i%8)) == 0 {
			return false
		}
	}
	return true
}

// AppendRow adds the cells of the first image, which is whole, and returns the images after it.
func (d *Decoder) AppendRow(dst []byte, l *Layout, images []byte) (row, rest []byte, err error) {
	at := (len(l.fields) + 7) / 8
	if at > len(images) {
		return nil, nil, ErrDamaged
	}
	for i := range l.fields {
		f, hidden := &l.fields[i], i >= len(l.Columns)
		if images[i>>3]&(1<<(i&7)) != 0 {
			if !hidden {
				dst = append(dst, 0)
			}
			continue
		}
		width := f.width
		if f.prefix > 0 {
			if f.prefix > len(images)-at {
				return nil, nil, ErrDamaged
			}
			width = int(little(images[at : at+f.prefix]))
			at += f.prefix
		}
		if width > len(images)-at {
			return nil, nil, ErrDamaged
		}
		if at += width; hidden {
			continue
		}
		start := len(dst)
		if dst, err = d.spell(append(dst, 0), f, images[at-width:at]); err != nil {
			return nil, nil, fmt.Errorf("column %s: %w", l.Columns[i].Name, err)
		}
		dst = Seal(dst, start)
	}
	return dst, images[at:], nil
}

// Seal finishes a cell whose value was added after one spare byte at start.
func Seal(row []byte, start int) []byte {
	length := len(row) - start // the value's, plus one
	if length < 0x80 {
		row[start] = byte(length)
		return row
	}
	var prefix [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(prefix[:], uint64(length))
	row = append(row, prefix[1:n]...)
	copy(row[start+n:], row[start+1:])
	copy(row[start:], prefix[:n])
	return row
}

func (d *Decoder) spell(dst []byte, f *field, value []byte) (_ []byte, err error) {
	switch f.typ {
	case typeTiny, typeShort, typeMedium, typeLong, typeLongLong:
		if f.unsigned {
			return strconv.AppendUint(dst, little(value), 10), nil
		}
		return strconv.AppendInt(dst, signed(value), 10), nil
	case typeYear:
		if value[0] == 0 {
			return append(dst, '0'), nil
		}
		return strconv.AppendInt(dst, 1900+int64(value[0]), 10), nil
	case typeBit:
		return strconv.AppendUint(dst, BigEndian(value), 10), nil
	case typeFloat:
		return change.AppendFloat(dst, float64(math.Float32frombits(uint32(little(value)))), 32), nil
	case typeDouble:
		return change.AppendFloat(dst, math.Float64frombits(little(value)), 64), nil
	case typeDecimal:
		return appendDecimal(dst, value, f.size, f.scale)
	case typeDate:
		n := little(value)
		return appendDate(dst, n>>9, n>>5&15, n&31), nil
	case typeTime:
		return appendTime(dst, value), nil
	case typeDatetime:
		return appendFraction(appendDatetime(dst, BigEndian(value[:5])&^(1<<39)), micros(BigEndian(value[5:]), len(value)-5)), nil
	case typeTimestamp:
		return appendInstant(dst, value), nil
	case typeJSON:
		return appendDocument(dst, value)
	case typeEnum, typeSet:
		return f.appendLabels(dst, little(value))
	}
	if f.compressed {
		if value, err = d.column(value); err != nil {
			return nil, err
		}
	}
	if f.charset != nil {
		return f.charset.Decode(dst, value), nil
	}
	// The log leaves out the zeros that pad a BINARY.
	return append(append(dst, value...), make([]byte, max(f.size-len(value), 0))...), nil
}

func signed(value []byte) int64 {
	spare := 64 - 8*len(value)
	return int64(little(value)<<spare) >> spare
}

func (f *field) appendLabels(dst []byte, n uint64) ([]byte, error) {
	switch {
	case n == 0: // for an ENUM, what a lax server stores in place of a wrong value
		return dst, nil
	case f.typ == typeEnum && n <= uint64(len(f.labels)):
		return append(dst, f.labels[n-1]...), nil
	case f.typ == typeEnum || bits.Len64(n) > len(f.labels):
		return nil, ErrDamaged
	}
	for start := len(dst); n != 0; n &= n - 1 {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(dst, f.labels[bits.TrailingZeros64(n)]...)
	}
	return dst, nil
}
