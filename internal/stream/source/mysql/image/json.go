package image

import (
	"encoding/binary"
	"math"
	"strconv"
)

// The types of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// deepest is beyond the server's own limit of 100.
const deepest = 150

var jsonLiterals = [...]string{"null", "true", "false"}

// document is text in the making. It is spelled to the byte as the server prints it, which is what a snapshot reads.
type document struct {
	text []byte
	// most bounds the text, since damaged offsets could make parts repeat without end.
	most    int
	damaged bool
}

func appendDocument(dst, value []byte) ([]byte, error) {
	if len(value) == 0 { // what rows get when a column is added as NOT NULL
		return append(dst, "null"...), nil
	}
	d := document{text: dst, most: len(dst) + 64 + 16*len(value)}
	if d.value(int(value[0]), value[1:], 0); d.damaged {
		return nil, ErrDamaged
	}
	return d.text, nil
}

func (d *document) value(typ int, data []byte, depth int) {
	c := Cursor{Rest: data}
	switch typ {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		d.container(typ <= jsonLargeObject, 2+2*(typ&1), data, depth)
	case jsonLiteral:
		if n := c.Int(1); n < len(jsonLiterals) {
			d.text = append(d.text, jsonLiterals[n]...)
		} else {
			d.damaged = true
		}
	case jsonInt16, jsonInt32, jsonInt64:
		d.text = strconv.AppendInt(d.text, signed(c.Take(2<<((typ-jsonInt16)/2))), 10)
	case jsonUint16, jsonUint32, jsonUint64:
		d.text = strconv.AppendUint(d.text, c.Uint(2<<((typ-jsonUint16)/2)), 10)
	case jsonDouble:
		d.double(math.Float64frombits(c.Uint(8)))
	case jsonString:
		d.quote(counted(&c))
	case jsonOpaque:
		d.opaque(c.Int(1), counted(&c))
	default:
		d.damaged = true
	}
	d.damaged = d.damaged || c.Short || len(d.text) > d.most
}

func counted(c *Cursor) []byte {
	length, used := binary.Uvarint(c.Rest)
	if used <= 0 {
		return c.Take(-1)
	}
	c.Take(used)
	return c.Take(int(length))
}

// container reads a count, a size, an entry for each key, and an entry for each value. Numbers in them have word bytes.
func (d *document) container(object bool, word int, data []byte, depth int) {
	values := Cursor{Rest: data}
	count, size := values.Int(word), values.Int(word)
	if size > len(data) || depth > deepest {
		d.damaged = true
		return
	}
	var keys Cursor
	brackets := "[]"
	if object {
		brackets, keys.Rest = "{}", values.Take(count*(word+2))
	}
	d.text = append(d.text, brackets[0])
	for i := 0; i < count && !d.damaged && !values.Short; i++ {
		if i > 0 {
			d.text = append(d.text, ", "...)
		}
		if object {
			key := Cursor{Rest: data[:size]}
			key.Take(keys.Int(word))
			d.quote(key.Take(keys.Int(2)))
			d.text, d.damaged = append(d.text, ": "...), key.Short
		}
		typ, entry := values.Int(1), values.Take(word)
		if inline := typ >= jsonLiteral && typ <= jsonUint16 || word == 4 && (typ == jsonInt32 || typ == jsonUint32); !inline {
			entry = data[min(int(little(entry)), size):size]
		}
		d.value(typ, entry, depth+1)
	}
	d.text, d.damaged = append(d.text, brackets[1]), d.damaged || values.Short
}
