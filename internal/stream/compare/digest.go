package compare

import (
	"bytes"
	"encoding/json"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// A digest keeps a value of less than longestCell bytes whole, and of any other the first keptBytes and a checksum.
const (
	keptBytes   = 48
	longestCell = keptBytes + 16
)

// appendDigest adds a short form of a row, which is equal for rows whose values are equal in whichever database.
func appendDigest(dst change.Row, s *change.Schema, row change.Row) change.Row {
	for i := range s.Columns {
		var cell change.Cell
		cell, row = row.Next()
		var short [longestCell]byte
		if cell = plain(&s.Columns[i], cell); len(cell) >= longestCell {
			sum := xxh3.Hash128(cell).Bytes()
			copy(short[:keptBytes], cell)
			copy(short[keptBytes:], sum[:])
			dst = change.Append(dst, short[:])
			continue
		}
		dst = change.AppendCell(dst, cell)
	}
	return dst
}

// appendName adds an identity in the one spelling that it has on both sides.
func appendName(dst change.Row, s *change.Schema, identity change.Row) change.Row {
	var cell change.Cell
	if s.Namespaced {
		cell, identity = identity.Next()
		dst = change.AppendCell(dst, cell)
	}
	for _, at := range s.Key {
		cell, identity = identity.Next()
		dst = change.AppendCell(dst, plain(&s.Columns[at], cell))
	}
	return dst
}

// plain takes from a value what is only its database's way of writing it.
func plain(c *change.Column, cell change.Cell) change.Cell {
	switch {
	case len(cell) == 0:
	case c.Kind == change.Decimal:
		return column.TrimFraction(cell)
	case c.Kind == change.Float && string(cell) == "-0":
		return cell[1:]
	case c.Kind == change.JSON:
		return plainJSON(cell)
	case cell[len(cell)-1] == ' ' && sink.Padded(c):
		return cell[:len(bytes.TrimRight(cell, " "))]
	}
	return cell
}

// plainJSON sorts a document's keys, and gives its spaces, escapes and numbers one spelling.
func plainJSON(text []byte) []byte {
	var document any
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); decoder.Decode(&document) != nil || len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return text
	}
	spelled, err := json.Marshal(exactNumbers(document))
	if err != nil {
		return text
	}
	return spelled
}

func exactNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		return json.Number(sink.ExactNumber(string(value)))
	case []any:
		for i := range value {
			value[i] = exactNumbers(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = exactNumbers(value[key])
		}
	}
	return value
}
