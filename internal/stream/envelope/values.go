package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"math/big"
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// form is how a column's values are written.
type form uint8

const (
	plain        form = iota // as change.AppendValue has it
	digits                   // a decimal as a string
	fixedScale               // a decimal as the bytes of its unscaled value
	varyingScale             // those bytes and the scale
	flag                     // MySQL's BIT(1)
	bits                     // its wider ones, lowest byte first
	days
	clock
	epoch
	zoned
)

func formOf(c *change.Column, precise bool) form {
	switch c.Kind {
	case change.Decimal:
		if !precise {
			return digits
		} else if c.Size > 0 {
			return fixedScale
		}
		return varyingScale
	case change.Integer:
		if c.Type == "bit" && c.Size == 1 {
			return flag
		} else if c.Type == "bit" && c.Size <= 64 {
			return bits
		}
	case change.Date:
		return days
	case change.Time:
		return clock
	case change.Timestamp:
		return epoch
	case change.Instant:
		return zoned
	}
	return plain
}

// Unnumbered has Debezium's strings for the decimals that are no numbers.
var Unnumbered = map[string]string{"NaN": "NAN", "Infinity": "POSITIVE_INFINITY", "-Infinity": "NEGATIVE_INFINITY"}

func (w *Writer) appendField(dst []byte, f *field, cell change.Cell) ([]byte, *Unwritable) {
	dst = append(dst, f.opening...)
	if cell == nil || f.form == plain {
		return change.AppendValue(dst, f.Kind, cell), nil
	}
	ok, mend := false, "leave the column out with omit:, or mend the value"
	switch f.form {
	case digits:
		if len(cell) > 0 && cell[len(cell)-1] > '9' {
			return change.AppendString(dst, Unnumbered[string(cell)]), nil
		}
		return append(append(append(dst, '"'), cell...), '"'), nil
	case fixedScale, varyingScale:
		dst, ok = w.decimals.append(dst, f, cell)
		mend = "set decimals: string on this sink"
	case flag:
		return strconv.AppendBool(dst, string(cell) != "0"), nil
	case bits:
		var room [8]byte
		n, err := strconv.ParseUint(column.String(cell), 10, 64)
		binary.LittleEndian.PutUint64(room[:], n)
		dst, ok = append(base64.StdEncoding.AppendEncode(append(dst, '"'), room[:(f.Size+7)/8]), '"'), err == nil
	default:
		dst, ok = appendTemporal(dst, f, column.String(cell))
	}
	if !ok {
		return nil, &Unwritable{f.Name, "Debezium's envelope cannot hold " + fault.Quote(string(cell)) + " as a " + string(f.Kind), mend}
	}
	return dst, nil
}

// decimals is room for the arithmetic of precise decimals.
type decimals struct {
	sum, part big.Int
	bytes     []byte
}

func (d *decimals) append(dst []byte, f *field, cell []byte) ([]byte, bool) {
	cell, negative := bytes.CutPrefix(cell, []byte("-"))
	scale := 0
	if point := bytes.IndexByte(cell, '.'); point >= 0 {
		scale = len(cell) - point - 1
	}
	if !d.unscale(cell) || f.form == fixedScale && scale != max(f.Scale, 0) {
		return dst, false
	}
	if f.form == varyingScale {
		dst = append(strconv.AppendInt(append(dst, `{"scale":`...), int64(scale), 10), `,"value":`...)
	}
	// In two's complement, -x is x-1 with its bits flipped.
	if negative = negative && d.sum.Sign() > 0; negative {
		d.sum.Sub(&d.sum, d.part.SetUint64(1))
	}
	d.bytes = d.sum.FillBytes(column.Sized(d.bytes, d.sum.BitLen()/8+1))
	if negative {
		for i := range d.bytes {
			d.bytes[i] ^= 0xff
		}
	}
	dst = append(base64.StdEncoding.AppendEncode(append(dst, '"'), d.bytes), '"')
	if f.form == varyingScale {
		dst = append(dst, '}')
	}
	return dst, true
}

// unscale sets sum to the digits without their point, taking as many at a time as a word holds.
func (d *decimals) unscale(cell []byte) bool {
	d.sum.SetUint64(0)
	word, shift := uint64(0), uint64(1)
	for i, b := range cell {
		if b-'0' <= 9 {
			word, shift = word*10+uint64(b-'0'), shift*10
		} else if b != '.' {
			return false
		}
		if shift == 1e19 || i == len(cell)-1 {
			d.sum.Mul(&d.sum, d.part.SetUint64(shift))
			d.sum.Add(&d.sum, d.part.SetUint64(word))
			word, shift = 0, 1
		}
	}
	return true
}
