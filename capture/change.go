package capture

import (
	"iter"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/index"
)

// Op is what happened to a row.
type Op string

// The operations.
const (
	// Read is a row as a snapshot found it. It may repeat a row that is known already.
	Read   Op = "read"
	Insert Op = "insert"
	// Update never changes the key: that is a Delete and an Insert.
	Update Op = "update"
	Delete Op = "delete"
	// Truncate removes the rows whose last change had one of [Change.Origins].
	Truncate Op = "truncate"
)

// Change is one committed change to a logical table. Its text shares the memory
// of its batch, so clone what is kept for long.
type Change struct{ c *change.Change }

// ID names the change, however often it is delivered.
func (c Change) ID() string { return string(c.c.AppendID(nil)) }

// Table returns the logical table.
func (c Change) Table() string { return c.c.Schema.Table }

// Op returns what happened.
func (c Change) Op() Op { return Op(c.c.Op.String()) }

// Time is what safe points speak of. It is the same for all changes of a transaction, and never falls for a row.
func (c Change) Time() time.Time { return timeOf(c.c.Time) }

// Seq orders the changes of one source that have the same Time.
func (c Change) Seq() int64 { return c.c.Seq }

// Committed returns the commit time by the database's own clock.
func (c Change) Committed() time.Time { return timeOf(c.c.Committed) }

// Origin returns the shard, as source/database.table.
func (c Change) Origin() string { return c.c.Origin }

// Transaction returns the source's name for the transaction.
func (c Change) Transaction() string { return c.c.Txn }

// LogPosition returns the source's name for the transaction's place in its log.
func (c Change) LogPosition() string { return c.c.Position }

// Namespace is "" unless the table declares one. With the key, it is the row's identity.
func (c Change) Namespace() string { return c.c.Namespace }

// Key returns the columns of the key, in its order. A Truncate has none.
func (c Change) Key() Row {
	if c.c.Op == change.Truncate {
		return Row{}
	}
	return Row{c.c.Schema.Columns, c.c.Schema.Key, c.c.Key}
}

// Before returns the whole row as it was, for an Update or a Delete.
func (c Change) Before() Row { return Row{columns: c.c.Schema.Columns, cells: c.c.Before} }

// After returns the whole row as it is, for a Read, an Insert or an Update.
func (c Change) After() Row { return Row{columns: c.c.Schema.Columns, cells: c.c.After} }

// Origins returns the shards whose rows a Truncate removes. It is nil if all rows go, and for other operations.
func (c Change) Origins() []string {
	if c.c.Op != change.Truncate {
		return nil
	}
	return c.c.Origins()
}

// Checksum returns what the checksum index holds for the change. That of several is their sum, with overflow.
func (c Change) Checksum() uint64 { return uint64(index.Checksum(c.c)) }

// MarshalJSON gives the change as "tieout tail" prints it.
func (c Change) MarshalJSON() ([]byte, error) { return c.c.AppendJSON(nil), nil }

// Row is the values of a row. Where a change has no such image, it has none.
type Row struct {
	columns []change.Column
	places  []int // in columns, or nil for all
	cells   change.Row
}

// Value is what one column of a row holds.
type Value struct {
	Column string
	// Kind is boolean, integer, decimal, float, text, bytes, date, time, timestamp, instant or json.
	Kind string
	// Text is the one spelling that the kind has for the value, so no number is rounded. Bytes are as they are.
	Text string
	Null bool
}

// Values returns the row's values, in the order of its columns.
func (r Row) Values() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i, rest := 0, r.cells; len(rest) > 0; i++ {
			at := i
			if r.places != nil {
				at = r.places[i]
			}
			var cell change.Cell
			cell, rest = rest.Next()
			if !yield(Value{r.columns[at].Name, string(r.columns[at].Kind), column.String(cell), cell == nil}) {
				return
			}
		}
	}
}

// Get returns the value of a column, and whether the row has that column.
func (r Row) Get(name string) (Value, bool) {
	for v := range r.Values() {
		if v.Column == name {
			return v, true
		}
	}
	return Value{}, false
}
