package transfer

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// decoder adds a stored value as its column's cells are spelled, or reports that it is none of that kind.
type decoder func(dst, stored []byte) (_ []byte, ok bool)

// fromText is for a store that lets any text stand in a column.
func fromText(c change.Column) decoder {
	t := cells.TypeOf(c)
	return func(dst, stored []byte) ([]byte, bool) {
		switch text := column.String(stored); c.Kind {
		case change.Bytes:
			return append(dst, stored...), true
		case change.Text:
			return append(dst, stored...), utf8.Valid(stored)
		case change.Float:
			x, err := strconv.ParseFloat(text, max(c.Size, 32))
			return change.AppendFloat(dst, x, max(c.Size, 32)), err == nil
		case change.Decimal:
			if strings.ContainsAny(text, "eE") && scientific.Match(stored) {
				x, _ := new(big.Rat).SetString(text) // the pattern has only numbers
				places, _ := x.FloatPrec()
				stored = []byte(x.FloatString(places))
			}
			if c.Size == 0 {
				return append(dst, stored...), plainNumber.Match(stored)
			}
		}
		v, err := cells.Parse(stored, t)
		if s := (speller{kind: c.Kind}); t.Kind == column.Timestamp {
			return append(dst, s.moment(int64(v.Number.Lo))...), err == nil && !v.Null && !pastMicroseconds(stored)
		}
		return v.Append(dst, t), err == nil && !v.Null
	}
}

// pastMicroseconds reports whether a time has digits that parsing drops.
func pastMicroseconds(stored []byte) bool {
	return len(stored) > len("2026-11-30 23:59:59.999999") && finerFraction.Match(stored)
}

var (
	finerFraction = regexp.MustCompile(`[.,]\d{6,}[1-9]`)
	scientific    = regexp.MustCompile(`^[+-]?\d+\.?\d*[eE][+-]?\d{1,3}$`)
	plainNumber   = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	decimalType   = regexp.MustCompile(`^(?:decimal|numeric) ?\( *(?:(\d{1,2}) *, *)?(\d{1,2}) *\)$`)
	cellKinds     = []change.Kind{change.Text, change.Integer, change.Float, change.Boolean, change.Date, change.Timestamp, change.Instant, change.Bytes}
	// javaWidths are those of the forms of HBase's Bytes.toBytes.
	javaWidths = map[string]int{"short": 2, "int": 4, "long": 8, "float": 4, "double": 8, "boolean": 1}
)

func readHBaseField(s *task.Source, name string, m keys) hbaseField {
	c := change.Column{Name: name, Kind: change.Text}
	text := strings.ToLower(s.Label(m.Get("type"), "a field's type"))
	if parts := decimalType.FindStringSubmatch(text); parts != nil {
		scale, _ := strconv.Atoi(parts[2]) // the pattern has only digits there
		c = columnOf(name, column.DecimalType(min(scale, column.MaxDigits)))
	} else if slices.Contains(cellKinds, change.Kind(text)) {
		c.Kind = change.Kind(text)
	} else if text != "" {
		s.Fail(m.Get("type"), "there is no type "+fault.Quote(text), "write text, integer, decimal(2), float, boolean, date, timestamp, instant or bytes")
	}
	if c.Kind == change.Integer || c.Kind == change.Float {
		c.Size = 64
	}
	form := s.Choice(m.Get("stored"), "stored", "text", "short", "int", "long", "float", "double", "boolean", "bigdecimal")
	if form == "" || form == "text" {
		return hbaseField{Column: c, decode: fromText(c)}
	}
	isTime := c.Kind == change.Timestamp || c.Kind == change.Instant
	if isTime && form != "long" || c.Kind == change.Date || c.Kind == change.Bytes {
		s.Fail(m.Get("stored"), fmt.Sprintf("a field of the type %s cannot be stored as %s", text, form), "change one of the two")
	}
	parse := fromText(c)
	return hbaseField{Column: c, decode: func(dst, stored []byte) ([]byte, bool) {
		if width, fixed := javaWidths[form]; fixed && len(stored) != width || !fixed && len(stored) <= 4 {
			return dst, false
		}
		if isTime {
			return append(dst, (&speller{kind: c.Kind}).moment(int64(binary.BigEndian.Uint64(stored))*1000)...), true
		}
		return parse(dst, javaText(form, stored))
	}}
}

// javaText spells bytes that have the right width for their form.
func javaText(form string, stored []byte) []byte {
	switch form {
	case "boolean":
		return strconv.AppendBool(nil, stored[0] != 0)
	case "float":
		return strconv.AppendFloat(nil, float64(math.Float32frombits(binary.BigEndian.Uint32(stored))), 'f', -1, 32)
	case "double":
		return strconv.AppendFloat(nil, math.Float64frombits(binary.BigEndian.Uint64(stored)), 'f', -1, 64)
	case "bigdecimal":
		scale := int(int32(binary.BigEndian.Uint32(stored)))
		if x, fits := column.FromBig(signed(stored[4:])); fits && -column.MaxDigits <= scale && scale <= column.MaxDigits {
			return append(column.AppendNumber(nil, x, max(scale, 0)), strings.Repeat("0", max(-scale, 0))...)
		}
		return []byte{0xff} // which is no value of any kind
	}
	return signed(stored).Append(nil, 10)
}

// signed reads two's complement, with the high byte first.
func signed(stored []byte) *big.Int {
	n := new(big.Int).SetBytes(stored)
	if stored[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return n
}
