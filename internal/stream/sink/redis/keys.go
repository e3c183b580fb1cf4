package redis

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/stream/change"
)

// nullPart stands in a key for a null. No text is spelled so.
const nullPart = "%"

func (h *hashes) prefixOf(s *change.Schema) string {
	return strings.TrimSuffix(h.Spec.PlaceOf(s.Table), ":") + ":"
}

// appendKey adds an identity's cells with colons between. A colon, a percent
// sign, a control character and a byte that is not of UTF-8 are written as in a URL.
func appendKey(dst []byte, identity change.Row) []byte {
	const hex = "0123456789ABCDEF"
	for len(identity) > 0 {
		var cell change.Cell
		if cell, identity = identity.Next(); cell == nil {
			dst = append(dst, nullPart...)
		}
		for len(cell) > 0 {
			r, size := utf8.DecodeRune(cell)
			if r < ' ' || r == ':' || r == '%' || r == utf8.RuneError && size == 1 {
				dst = append(dst, '%', hex[cell[0]>>4], hex[cell[0]&15])
			} else {
				dst = append(dst, cell[:size]...)
			}
			cell = cell[size:]
		}
		if len(identity) > 0 {
			dst = append(dst, ':')
		}
	}
	return dst
}

// identityOf reads what appendKey wrote for a row of a schema, and nothing else.
func identityOf(s *change.Schema, key string) (identity change.Row, ok bool) {
	parts := strings.Split(key, ":")
	for _, part := range parts {
		if text, err := url.PathUnescape(part); err == nil {
			identity = change.Append(identity, text)
		} else {
			identity = change.AppendNull(identity)
		}
	}
	if s.Namespaced {
		parts = parts[1:]
	}
	return identity, len(parts) == len(s.Key) && string(appendKey(nil, identity)) == key
}

var literally = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)
