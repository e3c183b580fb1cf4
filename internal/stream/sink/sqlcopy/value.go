package sqlcopy

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	spelling "github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

var zero, one = change.Cell("0"), change.Cell("1")

// spell returns a cell as its column takes it, or else why that would change it. It
// looks for what a database rounds or cuts without an error; the rest is left to the database.
func (f *field) spell(scratch *[]byte, cell change.Cell) (value change.Cell, problem string) {
	if cell == nil {
		if f.required || f.isKey {
			return nil, "it may not be null"
		}
		return nil, ""
	}
	switch f.Kind {
	case change.Integer, change.Decimal:
		if f.from.Kind == change.Boolean && string(cell) == "true" {
			return one, ""
		} else if f.from.Kind == change.Boolean {
			return zero, ""
		} else if f.Kind == change.Integer {
			cell = spelling.TrimFraction(cell)
		}
	case change.Float:
		return f.spellFloat(scratch, cell)
	case change.Timestamp, change.Instant:
		if f.from.Kind == change.Instant { // sessions are in UTC
			*scratch = append((*scratch)[:0], cell...)
			if t, z := bytes.IndexByte(cell, 'T'), bytes.IndexByte(cell, 'Z'); 0 < t && t < z {
				(*scratch)[t] = ' '
				cell = append((*scratch)[:z], cell[z+1:]...)
			}
		}
	case change.Text, change.Bytes, change.JSON:
		return f.spellString(cell)
	}
	return cell, f.rounds(cell)
}

func (f *field) rounds(value []byte) string {
	point, places := bytes.IndexByte(value, '.'), 0
	for i := point + 1; point >= 0 && i < len(value) && '0' <= value[i] && value[i] <= '9'; i++ {
		if value[i] != '0' {
			places = i - point
		}
	}
	// PostgreSQL's negative scales round to tens and hundreds.
	if whole := spelling.TrimFraction(value); f.places < 0 && places == 0 && string(whole) != "0" {
		places = len(bytes.TrimRight(whole, "0")) - len(whole)
	} else if f.places < 0 && places == 0 {
		return ""
	}
	if places > f.places {
		return fmt.Sprintf("it would be rounded to %d places", f.places)
	}
	return ""
}

// spellFloat gives a float of 32 bits in full, as the one of 64 that equals it.
func (f *field) spellFloat(scratch *[]byte, cell change.Cell) (change.Cell, string) {
	x, err := strconv.ParseFloat(string(cell), bitsOf(&f.from))
	switch {
	case err != nil:
		return nil, "it is not a number"
	case math.IsNaN(x) || math.IsInf(x, 0):
		return cell, ""
	case f.Size == 32 && float64(float32(x)) != x:
		return nil, "it would be rounded to 32 bits"
	case f.places != anyPlaces:
		if problem := f.rounds(strconv.AppendFloat((*scratch)[:0], x, 'f', -1, bitsOf(&f.from))); problem != "" {
			return nil, problem
		}
	}
	*scratch = strconv.AppendFloat((*scratch)[:0], x, 'e', -1, 64)
	return *scratch, ""
}

func bitsOf(c *change.Column) int {
	if c.Size == 32 {
		return 32
	}
	return 64
}

func (f *field) spellString(cell change.Cell) (change.Cell, string) {
	switch {
	case f.padded && f.Kind == change.Bytes && len(cell) != f.bytes:
		return nil, fmt.Sprintf("it is not of %d bytes", f.bytes)
	case f.padded && f.Kind == change.Text && bytes.HasSuffix(cell, []byte(" ")):
		if !sink.Padded(&f.from) {
			return nil, "the spaces at its end would be lost"
		}
		cell = cell[:len(bytes.TrimRight(cell, " "))]
	}
	switch {
	case f.bytes > 0 && len(cell) > f.bytes:
		return nil, fmt.Sprintf("it is longer than %d bytes", f.bytes)
	case f.characters > 0 && len(cell) > f.characters && utf8.RuneCount(cell) > f.characters:
		return nil, fmt.Sprintf("it is longer than %d characters", f.characters)
	case f.Kind == change.Text && f.from.Kind == change.Time: // an interval
		return cell, f.rounds(cell)
	}
	return cell, ""
}

// appendRead adds what the database gave for a field, spelled as the schema's column would have it.
// A value that the schema's column could not hold stays as it is, and so differs.
func (f *field) appendRead(dst, value []byte) []byte {
	from := &f.from
	switch {
	case f.Kind == change.Text && f.padded && !sink.Padded(from):
		value = bytes.TrimRight(value, " ")
	case f.Kind == change.Boolean, from.Kind == change.Boolean && f.Kind != change.Text:
		if plain := string(spelling.TrimFraction(value)); plain == "t" || plain == "1" || plain == "f" || plain == "0" {
			if truth := plain == "t" || plain == "1"; from.Kind == change.Boolean {
				return strconv.AppendBool(dst, truth)
			} else if truth {
				return append(dst, one...)
			}
			return append(dst, zero...)
		}
	case f.Kind == change.Integer, f.Kind == change.Decimal:
		return appendNumber(dst, value, from)
	case f.Kind == change.Float:
		if x, err := strconv.ParseFloat(string(value), bitsOf(&f.Column)); err == nil && from.Size == 32 && float64(float32(x)) == x {
			return change.AppendFloat(dst, x, 32)
		} else if err == nil {
			return change.AppendFloat(dst, x, 64)
		}
	case f.Kind == change.Time:
		value = spelling.TrimFraction(value)
	case f.Kind == change.Timestamp, f.Kind == change.Instant:
		return appendMoment(dst, value, from.Kind)
	}
	return append(dst, value...)
}

func appendNumber(dst, value []byte, as *change.Column) []byte {
	for len(value) > 1 && value[0] == '0' && value[1] != '.' { // ZEROFILL
		value = value[1:]
	}
	if len(value) == 0 || value[len(value)-1] > '9' { // NaN or Infinity
		return append(dst, value...)
	}
	value = spelling.TrimFraction(value)
	dst = append(dst, value...)
	_, fraction, pointed := bytes.Cut(value, []byte("."))
	if !pointed && as.Scale > 0 {
		dst = append(dst, '.')
	}
	for range as.Scale - len(fraction) {
		dst = append(dst, '0')
	}
	return dst
}

func appendMoment(dst, value []byte, as change.Kind) []byte {
	day, rest, ok := bytes.Cut(value, []byte(" "))
	if !ok || as == change.Instant && bytes.HasSuffix(value, []byte("+00 BC")) { // infinity, and other spellings that are PostgreSQL's own
		return append(dst, value...)
	}
	clock, era, ancient := bytes.Cut(rest, []byte(" "))
	clock = spelling.TrimFraction(bytes.TrimSuffix(clock, []byte("+00")))
	switch dst = append(dst, day...); {
	case as == change.Instant:
		dst = append(append(append(dst, 'T'), clock...), 'Z')
	case as != change.Date || string(clock) != "00:00:00":
		dst = append(append(dst, ' '), clock...)
	}
	if ancient {
		dst = append(append(dst, ' '), era...)
	}
	return dst
}
