package decode

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/envelope"
)

const (
	// mostPlaces bounds an exponent or a scale, since a few bytes of those spell many zeros.
	mostPlaces = 16383
	// mostUnscaled is the bytes of PostgreSQL's longest number.
	mostUnscaled = 64 << 10
)

// appendExact adds an integer or a decimal.
func (v *values) appendExact(dst []byte, c *typed, value *gjson.Result) ([]byte, bool) {
	text, decimal := textOf(*value), c.Kind == change.Decimal
	switch {
	case value.IsObject(): // Debezium's VariableScaleDecimal
		var f [2]gjson.Result
		pick(*value, f[:], "scale", "value")
		scale, err := strconv.Atoi(f[0].Raw)
		if err != nil {
			return dst, false
		}
		return v.appendUnscaled(dst, c, f[1].Str, scale)
	case value.Type == gjson.String && (c.encoding == unscaled || v.precise && decimal):
		if c.encoding != unscaled && c.Size == 0 {
			return dst, false // nothing gives its scale
		}
		return v.appendUnscaled(dst, c, text, c.Scale)
	case decimal && text != "" && text[len(text)-1] > '9':
		for ours, theirs := range envelope.Unnumbered {
			if text == ours || text == theirs {
				return append(dst, ours...), true
			}
		}
	}
	return v.appendNumber(dst, c, text, 0)
}

// appendUnscaled reads base64 of an integer in two's complement.
func (v *values) appendUnscaled(dst []byte, c *typed, text string, scale int) ([]byte, bool) {
	from := len(dst)
	dst, ok := appendBytes(dst, text, false)
	raw := dst[from:]
	if !ok || len(raw) == 0 || len(raw) > mostUnscaled {
		return dst, false
	}
	if len(raw) > 8 {
		x := new(big.Int).SetBytes(raw)
		if raw[0] >= 0x80 {
			x.Sub(x, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
		}
		return v.appendNumber(dst[:from], c, x.String(), scale)
	}
	n := int64(int8(raw[0]))
	for _, b := range raw[1:] {
		n = n<<8 | int64(b)
	}
	var room [20]byte
	return v.appendNumber(dst[:from], c, column.String(strconv.AppendInt(room[:0], n, 10)), scale)
}

// appendNumber adds a number, with its point moved some places to the left, as its column spells it.
func (v *values) appendNumber(dst []byte, c *typed, text string, places int) ([]byte, bool) {
	text, negative := strings.CutPrefix(text, "-")
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(text[at+1:], 10, 16)
		if err != nil {
			return dst, false
		}
		text, places = text[:at], places-int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if whole == "" && fraction == "" || !allDigits(whole) || !allDigits(fraction) || places > mostPlaces || places < -mostPlaces {
		return dst, false
	}
	v.scratch = append(append(v.scratch[:0], whole...), fraction...)
	places += len(fraction)
	scale := max(places, 0)
	if c.Kind == change.Integer || c.Size > 0 || c.encoding == unscaled {
		scale = max(c.Scale, 0)
	}
	for ; places < scale; places++ {
		v.scratch = append(v.scratch, '0')
	}
	digits := strings.TrimLeft(column.String(v.scratch), "0")
	kept := max(len(digits)-(places-scale), 0)
	if strings.Trim(digits[kept:], "0") != "" || c.Kind == change.Decimal && c.Size > 0 && kept > c.Size-min(c.Scale, 0) {
		return dst, false
	}
	if digits = digits[:kept]; negative && digits != "" {
		dst = append(dst, '-')
	}
	point := max(len(digits)-scale, 0)
	if dst = append(dst, digits[:point]...); point == 0 {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = append(dst, '.')
		for range scale - len(digits) {
			dst = append(dst, '0')
		}
	}
	return append(dst, digits[point:]...), true
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}
