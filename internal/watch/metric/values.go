package metric

import (
	"math/big"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// appendValue adds a value that is not null, in bytes that sort as the values do. None starts another.
func appendValue(dst []byte, v *column.Vector, row int) []byte {
	if v.Type.Kind == column.Text {
		for _, b := range wire.Bytes(v.Texts[row]) {
			if dst = append(dst, b); b == 0 {
				dst = append(dst, 1)
			}
		}
		return append(dst, 0, 0)
	}
	// A number is its sign and length, and then as few bytes as tell it from 0 or from -1.
	x := v.Number(row)
	fill, length := byte(x.Hi>>63), 16
	at := func(i int) byte { return byte(x.ShiftRight(8 * i).Lo) }
	if x.IsInt64() {
		length = 8
	}
	for length > 0 && at(length-1) == fill {
		length--
	}
	dst = append(dst, (0x80+byte(length))^fill)
	for i := length - 1; i >= 0; i-- {
		dst = append(dst, at(i))
	}
	return dst
}

// readValue reads what appendValue wrote.
func readValue(stored string, t column.Type) column.Value {
	if t.Kind == column.Text {
		return column.Value{Text: strings.ReplaceAll(stored[:len(stored)-2], "\x00\x01", "\x00")}
	}
	return column.Value{Number: readNumber(stored)}
}

func readNumber(stored string) (x column.Int128) {
	if stored[0] < 0x80 {
		x = column.Int(-1)
	}
	for _, b := range wire.Bytes(stored[1:]) {
		x = column.Int128{Hi: x.Hi<<8 | int64(x.Lo>>56), Lo: x.Lo<<8 | uint64(b)}
	}
	return x
}

// invert turns the order of values round, so that the greatest is the first that a scan finds.
func invert(stored []byte) []byte {
	for i := range stored {
		stored[i] ^= 0xff
	}
	return stored
}

// total is a sum that cannot overflow on the way, whatever the order of its terms.
type total struct{ big.Int }

// add adds a stored number, or with a sign below zero takes it away.
func (t *total) add(stored string, sign int64) {
	x := readNumber(stored)
	if sign < 0 {
		x = x.Neg()
	}
	if x.IsInt64() {
		t.Add(&t.Int, big.NewInt(int64(x.Lo)))
	} else {
		t.Add(&t.Int, x.Big())
	}
}

func (t *total) append(dst []byte) []byte {
	return wire.AppendText(wire.AppendBool(dst, t.Sign() < 0), column.String(t.Bytes()))
}

// merge adds what append wrote.
func (t *total) merge(r *wire.Reader) {
	var x big.Int
	negative := r.Bool()
	if x.SetBytes(wire.Bytes(r.Text())); negative {
		x.Neg(&x)
	}
	t.Add(&t.Int, &x)
}
