package change

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
)

// Kind says how a column's values are spelled. Each value has one spelling,
// whether it came from a snapshot or from a log.
type Kind string

// The kinds. A fraction of a second has no trailing zeros, and is left out if it is zero.
// What only one database has, such as 0000-00-00, NaN or infinity, keeps that database's spelling.
const (
	Boolean   Kind = "boolean"   // true or false
	Integer   Kind = "integer"   // digits, signed or unsigned, of any width
	Decimal   Kind = "decimal"   // digits and a point, to the column's scale, with no exponent
	Float     Kind = "float"     // as AppendFloat spells it
	Text      Kind = "text"      // UTF-8; an enum is its label, and a set its labels with commas between
	Bytes     Kind = "bytes"     // as they are
	Date      Kind = "date"      // 2026-11-30
	Time      Kind = "time"      // 23:59:59.25; MySQL's may be negative, or past 24 hours
	Timestamp Kind = "timestamp" // 2026-11-30 23:59:59.25, in no zone
	Instant   Kind = "instant"   // 2026-11-30T23:59:59.25Z
	JSON      Kind = "json"      // a document
)

// Column is one column of a table.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Size is a decimal's precision, or the bits of an integer or a float. 0 is no stated limit.
	Size int `json:"size,omitempty"`
	// Scale is a decimal's places. For a time or a timestamp it is 3, 6 or 9 if Debezium would count
	// it in thousandths, millionths or billionths of a second, or 0 if that is not known.
	Scale    int  `json:"scale,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	// Type is the database's own name for a type that Kind only approximates, such as uuid, enum or integer[].
	Type string `json:"type,omitempty"`
}

// Schema is the shape of a logical table at one moment. It never changes once it is made.
type Schema struct {
	Table   string   `json:"table"`
	Columns []Column `json:"columns"`
	Key     []int    `json:"key"` // places in Columns
	// Namespaced says that a row's identity is its namespace and its key.
	Namespaced bool `json:"namespaced,omitempty"`
	// Merged says that the table may have several shards. A copy must then keep
	// each row's Origin, in case one of them is truncated.
	Merged bool `json:"merged,omitempty"`

	id SchemaID
}

// SchemaID is the hash of a schema's stored form.
type SchemaID uint64

// Note returns the key under which the bus keeps the schema.
func (id SchemaID) Note() string { return fmt.Sprintf("schema/%016x", uint64(id)) }

// NewSchema gives a schema its ID.
func NewSchema(s Schema) *Schema {
	s.id = SchemaID(xxh3.Hash(s.Stored()))
	return &s
}

// ParseSchema reads what Stored returned.
func ParseSchema(stored []byte) (*Schema, error) {
	s := &Schema{id: SchemaID(xxh3.Hash(stored))}
	if err := json.Unmarshal(stored, s); err != nil {
		return nil, fmt.Errorf("a stored schema cannot be read: %w", err)
	}
	if slices.ContainsFunc(s.Key, func(i int) bool { return i < 0 || i >= len(s.Columns) }) {
		return nil, fmt.Errorf("the stored schema of %s has a key outside its columns", s.Table)
	}
	return s, nil
}

// ID returns the name by which a stored change refers to the schema.
func (s *Schema) ID() SchemaID { return s.id }

// Stored returns the schema as the bus keeps it.
func (s *Schema) Stored() []byte {
	stored, _ := json.Marshal(s) // it holds only text and numbers
	return stored
}

// KeyColumns returns the columns of the key, in its order.
func (s *Schema) KeyColumns() []Column {
	columns := make([]Column, len(s.Key))
	for i, at := range s.Key {
		columns[i] = s.Columns[at]
	}
	return columns
}

// Find returns the place of the column with a name, or -1.
func Find(columns []Column, name string) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
}
