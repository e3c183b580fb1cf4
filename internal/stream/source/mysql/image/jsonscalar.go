package image

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/stream/source/mysql/charset"
)

func (d *document) quote(text []byte) {
	const hex, special, letters = "0123456789abcdef", "\"\\\b\f\n\r\t", `"\bfnrt`
	dst, from := append(d.text, '"'), 0
	for i, b := range text {
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		dst, from = charset.UTF8.Decode(dst, text[from:i]), i+1
		if at := strings.IndexByte(special, b); at >= 0 {
			dst = append(dst, '\\', letters[at])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
		}
	}
	d.text = append(charset.UTF8.Decode(dst, text[from:]), '"')
}

// double has an exponent only if it is very small, or large and whole. It never looks like an integer.
func (d *document) double(x float64) {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		d.damaged = true
		return
	}
	start, size := len(d.text), math.Abs(x)
	if size == 0 || size >= 1e-15 && (size < 1e15 || size != math.Trunc(size)) {
		if d.text = strconv.AppendFloat(d.text, x, 'f', -1, 64); bytes.IndexByte(d.text[start:], '.') < 0 {
			d.text = append(d.text, ".0"...)
		}
		return
	}
	d.text = strconv.AppendFloat(d.text, x, 'e', -1, 64)
	if plus := bytes.IndexByte(d.text[start:], '+'); plus >= 0 {
		d.text = append(d.text[:start+plus], d.text[start+plus+1:]...)
	}
}

// opaque is a value of one of SQL's types.
func (d *document) opaque(typ int, data []byte) {
	c := Cursor{Rest: data}
	switch typ {
	case typeDecimal:
		precision, scale := c.Int(1), c.Int(1)
		if len(c.Rest) == 0 || len(c.Rest) != decimalWidth(precision, scale) {
			d.damaged = true
		} else if text, err := appendDecimal(d.text, c.Rest, precision, scale); err != nil {
			d.damaged = true
		} else {
			d.text = text
		}
	case typeDate, typeOldTime, typeOldDatetime, typeOldTimestamp:
		d.moment(typ, int64(c.Uint(8)))
		d.damaged = d.damaged || c.Short
	case typeVarString:
		d.quote(data)
	default:
		const lineBytes = 57
		d.text = append(strconv.AppendInt(append(d.text, `"base64:type`...), int64(typ), 10), ':')
		for ; len(data) > lineBytes; data = data[lineBytes:] {
			d.text = append(base64.StdEncoding.AppendEncode(d.text, data[:lineBytes]), `\n`...)
		}
		d.text = append(base64.StdEncoding.AppendEncode(d.text, data), '"')
	}
}

// moment takes a date or a time, with its microseconds in the low 24 bits.
func (d *document) moment(typ int, packed int64) {
	dst := append(d.text, '"')
	if packed < 0 {
		dst, packed = append(dst, '-'), -packed
	}
	whole, fraction := uint64(packed)>>24, uint64(packed)&(1<<24-1)
	switch typ {
	case typeDate:
		dst = appendDay(dst, whole)
	case typeOldTime:
		dst = appendDigits(append(appendClock(dst, whole), '.'), fraction, 6)
	default:
		dst = appendDigits(append(appendDatetime(dst, whole), '.'), fraction, 6)
	}
	d.text = append(dst, '"')
}
