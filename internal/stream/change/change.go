// Package change is the one form that every captured change takes, whichever
// database or stream it came from.
//
// Times are microseconds since 1970 in UTC. Values are text, so no number is ever rounded.
package change

import "strconv"

// Op is what happened to a row.
type Op uint8

// The operations. Stored changes hold these numbers, so new ones go last.
const (
	// Read is a row as a snapshot found it. It may repeat a row that is known already.
	Read Op = iota + 1
	Insert
	// Update never changes the key or the partition: that is a Delete and an Insert.
	Update
	Delete
	// Truncate removes the rows whose last change had one of some origins, or all rows.
	Truncate
)

var opNames = [...]string{Read: "read", Insert: "insert", Update: "update", Delete: "delete", Truncate: "truncate"}

func (o Op) String() string { return opNames[o] }

// Change is one committed change to a logical table. Its images are always whole.
// An Update may be the first that a consumer hears of a row while a snapshot is being taken.
type Change struct {
	Op     Op
	Schema *Schema

	// Origin is the shard, as source/database.table.
	Origin    string
	Namespace string
	// Key is the cells of the schema's key. For Truncate it is the origins whose rows
	// go, with "" for rows that were kept with none, or it is empty if all rows go.
	Key           Row
	Before, After Row

	// Time is what safe points speak of. It is the same for all changes of a transaction, is
	// higher for each transaction of a source, and never falls for a row, even one that moves.
	Time int64
	// Seq orders the changes of a source that have the same Time.
	Seq int64
	// Committed is the commit time by the database's own clock.
	Committed int64
	// Txn and Position are the source's names for the transaction and for its place in the log.
	Txn, Position string
}

// Source returns the name of the source.
func (c *Change) Source() string {
	for i := range len(c.Origin) {
		if c.Origin[i] == '/' {
			return c.Origin[:i]
		}
	}
	return c.Origin
}

// AppendID adds the name that the change has however often it is delivered.
func (c *Change) AppendID(dst []byte) []byte {
	dst = append(append(dst, c.Source()...), ':')
	dst = append(strconv.AppendInt(dst, c.Time, 10), ':')
	return strconv.AppendInt(dst, c.Seq, 10)
}

// Identity adds what tells the row from all others of its table: its namespace, if it has one, and its key.
func (c *Change) Identity(r Row) Row {
	if c.Schema.Namespaced {
		r = Append(r, c.Namespace)
	}
	return append(r, c.Key...)
}

// Origins returns those whose rows a Truncate removes, or nil if it removes all.
func (c *Change) Origins() (origins []string) {
	for _, cell := range c.Key.Cells(nil) {
		origins = append(origins, string(cell))
	}
	return origins
}
