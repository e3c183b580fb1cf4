package wide

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
)

// collation says when two cells are equal, and which is less.
type collation uint8

const (
	byBytes collation = iota
	byNumber
	byMoment
)

func collationOf(c change.Column) collation {
	switch c.Kind {
	case change.Integer, change.Decimal, change.Float, change.Boolean:
		return byNumber
	case change.Date, change.Timestamp, change.Instant:
		return byMoment
	}
	return byBytes
}

// A key starts with one of these. Inverted, it is still below null.
const (
	minusInfinity byte = iota + 1
	negative
	zero
	positive
	verbatim
	null = 0xff
)

// append adds a cell as a key. Equal values have the same key whatever their type or scale, keys sort as their
// values do, and none starts with another.
func (c collation) append(dst []byte, cell change.Cell) []byte {
	text := column.String(cell)
	switch {
	case cell == nil:
		return append(dst, null)
	case c == byNumber:
		return appendNumber(dst, text)
	case c == byMoment:
		if text = strings.Replace(strings.TrimSuffix(text, "Z"), "T", " ", 1); strings.Contains(text, ".") {
			text = column.TrimFraction(text)
		}
		text = strings.TrimSuffix(text, " 00:00:00")
	}
	return appendText(dst, text)
}

func appendText(dst []byte, text string) []byte {
	return append(append(append(dst, verbatim), strings.ReplaceAll(text, "\x00", "\x00\xff")...), 0, 1)
}

func appendNumber(dst []byte, text string) []byte {
	number := strings.TrimSpace(text)
	switch {
	case number == "true":
		number = "1"
	case number == "false":
		number = "0"
	case number == "-Infinity":
		return append(dst, minusInfinity)
	case strings.ContainsAny(number, "eE"):
		if x, err := strconv.ParseFloat(number, 64); err == nil {
			number = strconv.FormatFloat(x, 'f', -1, 64)
		}
	}
	digits, isNegative := strings.CutPrefix(strings.TrimPrefix(number, "+"), "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if whole == "" && fraction == "" || !allDigits(whole) || !allDigits(fraction) {
		return appendText(dst, text)
	}
	if whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0"); whole == "" && fraction == "" {
		return append(dst, zero)
	}
	start := len(dst)
	if dst = append(dst, positive, byte(min(len(whole), 0xff))); len(whole) >= 0xff {
		dst = binary.BigEndian.AppendUint32(dst, uint32(len(whole)))
	}
	if dst = append(append(append(dst, whole...), fraction...), 0); isNegative {
		dst[start] = negative
		invert(dst[start+1:])
	}
	return dst
}

func allDigits(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// invert reverses the order of keys.
func invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}

// appendIdentity adds the key by which a changed row is stored. That stays the same if a column's type is altered.
func (j *join) appendIdentity(dst []byte, c *change.Change) []byte {
	if c.Schema.Namespaced {
		dst = appendText(dst, c.Namespace)
	}
	rest := c.Key
	for i := 0; len(rest) > 0; i++ {
		var cell change.Cell
		by := byBytes
		if cell, rest = rest.Next(); i < len(j.schema.Key) {
			by = collationOf(j.schema.Columns[j.schema.Key[i]])
		}
		dst = by.append(dst, cell)
	}
	return dst
}
