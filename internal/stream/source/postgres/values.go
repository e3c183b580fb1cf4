package postgres

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
)

// spelling is how the server's text for a value becomes a cell.
type spelling uint8

const (
	asItIs spelling = iota
	asBoolean
	asFloat
	asBytes
	asInstant
	asMoney
)

// appendValue adds the cell for the server's text, and reports whether that was as its type is written.
func (t *dataType) appendValue(r change.Row, text []byte) (_ change.Row, ok bool) {
	switch t.spelling {
	case asBoolean:
		if string(text) == "t" {
			return change.Append(r, "true"), true
		}
		return change.Append(r, "false"), string(text) == "f"
	case asFloat:
		var buf [40]byte
		x, err := strconv.ParseFloat(column.String(text), t.kind.Size)
		return change.Append(r, change.AppendFloat(buf[:0], x, t.kind.Size)), err == nil
	case asBytes:
		digits, ok := bytes.CutPrefix(text, []byte(`\x`))
		r, err := hex.AppendDecode(binary.AppendUvarint(r, uint64(len(digits)/2)+1), digits)
		return r, ok && err == nil
	case asInstant:
		return appendInstant(r, text)
	case asMoney:
		return appendMoney(r, text, t.kind.Scale)
	}
	return change.Append(r, text), true
}

func appendInstant(r change.Row, text []byte) (change.Row, bool) {
	local, usual := bytes.CutSuffix(text, []byte("+00"))
	day, clock, cut := bytes.Cut(local, []byte(" "))
	if !usual || !cut {
		return change.Append(r, text), bytes.HasSuffix(text, []byte("+00 BC")) || bytes.HasSuffix(text, []byte("infinity"))
	}
	r = binary.AppendUvarint(r, uint64(len(local))+2)
	return append(append(append(append(r, day...), 'T'), clock...), 'Z'), true
}

// appendMoney reads the likes of -$1,234.50. The server stores a count of minor units, which the
// C locale always shows as hundredths, so the point goes where the database's own locale has it.
func appendMoney(r change.Row, text []byte, scale int) (change.Row, bool) {
	var units uint64
	for _, b := range text {
		if '0' <= b && b <= '9' {
			units = units*10 + uint64(b-'0')
		}
	}
	var buf [40]byte
	at := len(buf)
	for place := 0; units > 0 || place <= scale; place++ {
		if place == scale && scale > 0 {
			at--
			buf[at] = '.'
		}
		at--
		buf[at], units = '0'+byte(units%10), units/10
	}
	amount, negative := bytes.CutPrefix(text, []byte("-"))
	if negative {
		at--
		buf[at] = '-'
	}
	return change.Append(r, buf[at:]), bytes.HasPrefix(amount, []byte("$"))
}

// input returns a cell as text that cast turns back into its value.
func (t *dataType) input(c change.Cell) string {
	if t.spelling == asBytes {
		return `\x` + hex.EncodeToString(c)
	}
	return string(c)
}

func (t *dataType) cast(text string) string {
	if t.spelling == asMoney {
		return "(" + text + "::numeric * 1e" + strconv.Itoa(t.kind.Scale-2) + ")::money"
	}
	return text + "::" + t.sql
}
