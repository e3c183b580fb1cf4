// Package envelope writes changes in Debezium's JSON envelope, for consumers that expect it.
//
// No value is rounded. One that the envelope cannot hold is an error, except where Debezium
// has a spelling of its own for it. Writing allocates nothing.
package envelope

import (
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
)

// NamespaceField is where Debezium's own router tells apart the keys of merged tables.
const NamespaceField = "__dbz__physicalTableIdentifier"

// Style is what Debezium would be set up with.
type Style struct {
	Name    string // as topic.prefix
	Topic   string // names the schemas
	Schemas bool
	Precise bool // decimals are base64, not digits
}

// Unwritable is a value that the envelope cannot hold.
type Unwritable struct{ Column, Problem, Mend string }

func (u *Unwritable) Error() string { return u.Column + ": " + u.Problem }

// Writer writes the changes that have one schema. It is not for concurrent use.
type Writer struct {
	schema       *change.Schema
	style        Style
	row, key     []field
	keySchema    string // opens a message that has its schema
	valueSchema  string
	decimals     decimals
	cells        []written
	origin       []byte
	originFields []byte
	committed    stamp
	now          stamp
}

// field is a column, ready to be written.
type field struct {
	*change.Column
	opening string // what comes between the last value and this one
	form    form
}

// written is a cell of the before image, and where its field is in the message.
type written struct {
	cell     change.Cell
	from, to int
}

// NewWriter prepares all that is the same in each message.
func NewWriter(s *change.Schema, style Style) *Writer {
	w := &Writer{schema: s, style: style, row: fieldsOf(s.Columns, style), key: fieldsOf(s.KeyColumns(), style), cells: make([]written, len(s.Columns))}
	if style.Schemas {
		w.keySchema, w.valueSchema = w.describeKey(), w.describeValue()
	}
	return w
}

func fieldsOf(columns []change.Column, style Style) []field {
	fields, before := make([]field, len(columns)), "{"
	for i := range columns {
		c := &columns[i]
		fields[i] = field{Column: c, opening: string(change.AppendString([]byte(before), c.Name)) + ":", form: formOf(c, style.Precise)}
		before = ","
	}
	return fields
}

// AppendKey adds the key of a change that is no Truncate. Identity is the part of it
// that stays the same when the table's columns change.
func (w *Writer) AppendKey(dst []byte, c *change.Change) (extended, identity []byte, bad *Unwritable) {
	dst = append(dst, w.keySchema...)
	from, rest := len(dst), c.Key
	for i := range w.key {
		var cell change.Cell
		cell, rest = rest.Next()
		if dst, bad = w.appendField(dst, &w.key[i], cell); bad != nil {
			return nil, nil, bad
		}
		if cell != nil && dst[len(dst)-1] == 'l' {
			return nil, nil, &Unwritable{w.key[i].Name, "Debezium writes " + string(cell) + " as null, so rows would share a key", "give the table another key"}
		}
	}
	if w.schema.Namespaced {
		dst = change.AppendString(append(dst, `,"`+NamespaceField+`":`...), c.Namespace)
	}
	dst = append(dst, '}')
	to := len(dst)
	if w.style.Schemas {
		dst = append(dst, '}')
	}
	return dst, dst[from:to], nil
}

var ops = [...]byte{change.Read: 'r', change.Insert: 'c', change.Update: 'u', change.Delete: 'd', change.Truncate: 't'}

// AppendValue adds the message of a change, as written at some time.
func (w *Writer) AppendValue(dst []byte, c *change.Change, now time.Time) (extended []byte, bad *Unwritable) {
	dst = append(append(dst, w.valueSchema...), `{"before":`...)
	if dst, bad = w.appendBefore(dst, c.Before); bad != nil {
		return nil, bad
	}
	if dst, bad = w.appendAfter(append(dst, `,"after":`...), c.After, len(c.Before) > 0); bad != nil {
		return nil, bad
	}
	dst = w.committed.append(append(dst, w.originOf(c)...), c.Committed)
	dst = append(strconv.AppendBool(append(dst, `,"snapshot":"`...), c.Op == change.Read), `","sequence":"[\"`...)
	dst = append(strconv.AppendInt(dst, c.Time, 10), `\",\"`...)
	dst = append(strconv.AppendInt(dst, c.Seq, 10), `\"]","txn":`...)
	dst = change.AppendString(append(change.AppendString(dst, c.Txn), `,"position":`...), c.Position)
	if c.Op == change.Truncate && len(c.Key) > 0 {
		dst = append(dst, `,"origins":[`...)
		for _, origin := range c.Origins() {
			dst = append(change.AppendString(dst, origin), ',')
		}
		dst[len(dst)-1] = ']'
	}
	dst = append(append(dst, `},"transaction":null,"op":"`...), ops[c.Op], '"')
	dst = append(w.now.append(dst, now.UnixMicro()), '}')
	if w.style.Schemas {
		dst = append(dst, '}')
	}
	return dst, nil
}

func (w *Writer) appendBefore(dst []byte, row change.Row) (_ []byte, bad *Unwritable) {
	if len(row) == 0 {
		return append(dst, "null"...), nil
	}
	for i := range w.row {
		was := &w.cells[i]
		was.cell, row = row.Next()
		was.from = len(dst)
		if dst, bad = w.appendField(dst, &w.row[i], was.cell); bad != nil {
			return nil, bad
		}
		was.to = len(dst)
	}
	return append(dst, '}'), nil
}

// appendAfter copies from the before image what an update left alone, which is most of a row.
func (w *Writer) appendAfter(dst []byte, row change.Row, update bool) (_ []byte, bad *Unwritable) {
	if len(row) == 0 {
		return append(dst, "null"...), nil
	}
	for i := range w.row {
		var cell change.Cell
		cell, row = row.Next()
		if was := &w.cells[i]; update && len(cell) > 0 && string(cell) == string(was.cell) {
			dst = append(dst, dst[was.from:was.to]...)
		} else if dst, bad = w.appendField(dst, &w.row[i], cell); bad != nil {
			return nil, bad
		}
	}
	return append(dst, '}'), nil
}

// originOf opens the source block. Consumers of MySQL look for the table's space in db, and those of PostgreSQL in schema.
func (w *Writer) originOf(c *change.Change) []byte {
	if w.originFields != nil && c.Origin == string(w.origin) {
		return w.originFields
	}
	server, name, _ := strings.Cut(c.Origin, "/")
	space, table, _ := strings.Cut(name, ".")
	b := append(w.originFields[:0], `,"source":{"version":"1","connector":"tieout"`...)
	for _, f := range [...][2]string{{`,"name":`, w.style.Name}, {`,"server":`, server}, {`,"db":`, space}, {`,"schema":`, space}, {`,"table":`, table}} {
		b = change.AppendString(append(b, f[0]...), f[1])
	}
	w.origin, w.originFields = append(w.origin[:0], c.Origin...), b
	return b
}

// stamp is the three fields of a time, kept since a transaction's changes share them.
type stamp struct {
	micros int64
	fields []byte
}

func (s *stamp) append(dst []byte, micros int64) []byte {
	if s.fields == nil || micros != s.micros {
		b := strconv.AppendInt(append(s.fields[:0], `,"ts_ms":`...), micros/1000, 10)
		b = strconv.AppendInt(append(b, `,"ts_us":`...), micros, 10)
		s.micros, s.fields = micros, strconv.AppendInt(append(b, `,"ts_ns":`...), micros*1000, 10)
	}
	return append(dst, s.fields...)
}
