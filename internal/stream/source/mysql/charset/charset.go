// Package charset turns MySQL's character sets into UTF-8, and back.
//
// Sets other than Unicode's are learnt from the server, so text reads as its clients
// see it. Where the server would give a question mark, the code becomes a private-use
// character, so that values which differ stay different.
package charset

import (
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// private is added to a code of one or two bytes that stands for no character.
const private = 0xF0000

// Charset is safe for concurrent use.
type Charset struct {
	Name string

	unit  int // the bytes of a code unit, in UTF-16 and UTF-32
	order interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}
	table *table
}

// UTF8 is for text that is UTF-8 already.
var UTF8 = &Charset{Name: "utf8mb4"}

// Unicode returns a set that need not be learnt, or nil.
func Unicode(name string) *Charset {
	switch name {
	case "utf8", "utf8mb3", "utf8mb4", "binary":
		return &Charset{Name: name}
	case "ucs2", "utf16":
		return &Charset{Name: name, unit: 2, order: binary.BigEndian}
	case "utf16le":
		return &Charset{Name: name, unit: 2, order: binary.LittleEndian}
	case "utf32":
		return &Charset{Name: name, unit: 4, order: binary.BigEndian}
	}
	return nil
}

// Decode adds text as UTF-8.
func (c *Charset) Decode(dst, text []byte) []byte {
	switch {
	case c.table != nil:
		return c.table.decode(dst, text)
	case c.unit > 0:
		return c.decodeUnits(dst, text)
	case utf8.Valid(text):
		return append(dst, text...)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			r = private + rune(text[0])
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

func (c *Charset) decodeUnits(dst, text []byte) []byte {
	for len(text) >= c.unit {
		r := rune(c.order.Uint16(text))
		if c.unit == 4 {
			r = rune(c.order.Uint32(text))
		}
		if text = text[c.unit:]; utf16.IsSurrogate(r) {
			pair := utf8.RuneError
			if c.unit == 2 && len(text) >= 2 {
				pair = utf16.DecodeRune(r, rune(c.order.Uint16(text)))
			}
			if r += private; pair != utf8.RuneError {
				r, text = pair, text[2:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
	for _, b := range text {
		dst = utf8.AppendRune(dst, private+rune(b))
	}
	return dst
}

// Encode returns UTF-8 text in the set, or false if the set lacks one of its characters.
// A few characters have two codes, so this does not always undo Decode.
func (c *Charset) Encode(text []byte) (encoded []byte, ok bool) {
	for _, r := range string(text) {
		switch {
		case c.table != nil:
			if encoded, ok = c.table.encode(encoded, r); !ok {
				return nil, false
			}
		case r > 0xFFFF && (c.Name == "ucs2" || c.Name == "utf8mb3" || c.Name == "utf8"):
			return nil, false
		case c.unit == 4:
			encoded = c.order.AppendUint32(encoded, uint32(r))
		case c.unit == 2:
			for _, unit := range utf16.AppendRune(nil, r) {
				encoded = c.order.AppendUint16(encoded, unit)
			}
		default:
			encoded = utf8.AppendRune(encoded, r)
		}
	}
	return encoded, true
}
