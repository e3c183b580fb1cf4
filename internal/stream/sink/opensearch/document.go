package opensearch

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
)

// shape is a schema as its index has it.
type shape struct {
	columns      []change.Column // under the names of their fields
	index, alias string
}

var fieldEscapes = strings.NewReplacer("%", "%25", ".", "%2E")

// fieldsOf escapes names, since a dot makes an object, and an underscore starts the server's own fields.
func fieldsOf(s *change.Schema) []change.Column {
	columns := slices.Clone(s.Columns)
	for i := range columns {
		name := fieldEscapes.Replace(columns[i].Name)
		if rest, ok := strings.CutPrefix(name, "_"); ok {
			name = "%5F" + rest
		} else if strings.TrimSpace(name) == "" {
			name = "%" + name
		}
		columns[i].Name = name
	}
	return columns
}

const longestID = 512

// appendID adds the namespace and the key's values, with colons between. No two rows have the same.
func appendID(dst []byte, c *change.Change) []byte {
	start := len(dst)
	if c.Schema.Namespaced {
		dst = append(appendEscaped(dst, c.Namespace), ':')
	}
	key := c.Key
	for i, at := range c.Schema.Key {
		if i > 0 {
			dst = append(dst, ':')
		}
		var cell change.Cell
		switch cell, key = key.Next(); {
		case cell == nil:
			dst = append(dst, "%null"...)
		case c.Schema.Columns[at].Kind == change.Bytes:
			dst = hex.AppendEncode(dst, cell)
		case c.Schema.Columns[at].Kind == change.Decimal: // a row keeps its id when its column gains places
			dst = append(dst, column.TrimFraction(cell)...)
		default:
			dst = appendEscaped(dst, cell)
		}
	}
	if size := len(dst) - start; size == 0 || size > longestID {
		digest := sha256.Sum256(dst[start:])
		dst = hex.AppendEncode(append(dst[:start], "%sha256-"...), digest[:])
	}
	return dst
}

func appendEscaped[T ~string | ~[]byte](dst []byte, text T) []byte {
	for i := range len(text) {
		switch b := text[i]; b {
		case '%':
			dst = append(dst, "%25"...)
		case ':':
			dst = append(dst, "%3A"...)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

func (sh *shape) appendDocument(dst []byte, c *change.Change) []byte {
	dst = change.AppendObject(dst, sh.columns, c.After)
	dst = change.AppendString(append(dst[:len(dst)-1], `,"`+ownField+`":{"origin":`...), c.Origin)
	if c.Schema.Namespaced {
		dst = change.AppendString(append(dst, `,"namespace":`...), c.Namespace)
	}
	if c.Time != 0 { // a repair has none
		dst = append(change.AppendTime(append(dst, `,"time":"`...), c.Time), '"')
	}
	return append(dst, "}}"...)
}
