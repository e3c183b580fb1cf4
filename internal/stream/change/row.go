package change

import (
	"encoding/binary"
	"math"
	"strconv"
)

// Row is cells, one after another: each is its length plus one as a varint, or 0
// for null, and then its bytes. An empty Row is no row at all.
type Row []byte

// Cell is one value, spelled as its column's Kind says. A null is nil, and empty text is not.
type Cell []byte

// Append adds a value that is not null.
func Append[T ~string | ~[]byte](r Row, value T) Row {
	return append(binary.AppendUvarint(r, uint64(len(value))+1), value...)
}

// AppendNull adds a null.
func AppendNull(r Row) Row { return append(r, 0) }

// AppendCell adds a cell, null or not.
func AppendCell(r Row, c Cell) Row {
	if c == nil {
		return AppendNull(r)
	}
	return Append(r, c)
}

// AppendFloat spells a float of 32 or 64 bits with the fewest digits that read back
// as the same one, and with an exponent only if it is very large or small.
func AppendFloat(dst []byte, x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && size < 1e-6, size >= 1e21:
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, x, 'f', -1, bits)
}

// RowOf makes a row of values, none of them null.
func RowOf(values ...string) (r Row) {
	for _, v := range values {
		r = Append(r, v)
	}
	return r
}

// Next returns the first cell, which shares the row's bytes, and the cells after it.
func (r Row) Next() (Cell, Row) {
	length, used := uint64(r[0]), 1
	if length >= 0x80 {
		length, used = binary.Uvarint(r)
	}
	if length == 0 {
		return nil, r[used:]
	}
	end := used + int(length) - 1
	return Cell(r[used:end:end]), r[end:]
}

// Cells returns the cells, in the storage of buf.
func (r Row) Cells(buf []Cell) []Cell {
	buf = buf[:0]
	for len(r) > 0 {
		var c Cell
		c, r = r.Next()
		buf = append(buf, c)
	}
	return buf
}

// Pick adds the cells at some places of from.
func Pick(r, from Row, places []int) Row {
	rest, at := from, 0
	for _, place := range places {
		if place < at {
			rest, at = from, 0
		}
		var c Cell
		for ; at <= place; at++ {
			c, rest = rest.Next()
		}
		r = AppendCell(r, c)
	}
	return r
}

// Count returns the number of cells, or -1 if the bytes are not a row.
func (r Row) Count() (n int) {
	for ; len(r) > 0; n++ {
		length, used := uint64(r[0]), 1
		if length >= 0x80 {
			length, used = binary.Uvarint(r)
		}
		if used <= 0 || length > uint64(len(r)-used)+1 {
			return -1
		}
		r = r[used+int(max(length, 1))-1:]
	}
	return n
}
