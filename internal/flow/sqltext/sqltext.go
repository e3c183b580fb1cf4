// Package sqltext parses the SQL of tasks, and says which tables and columns it uses.
package sqltext

import (
	"errors"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// Dialect is the language of an engine.
type Dialect string

// The dialects.
const (
	DuckDB   Dialect = "duckdb"
	Postgres Dialect = "postgres"
	MySQL    Dialect = "mysql"
)

// Source is some SQL, and where it was written.
type Source struct {
	Text    string
	Dialect Dialect
	// Connection is that of the tables that it names.
	Connection string
	// Place turns an offset in the text into a place for people.
	Place func(offset int) fault.Place
}

// Query is one statement that only reads. It never changes, so runs share it.
type Query struct {
	// Reads has each table once. A name with no schema is in main, in public, or for MySQL in "".
	Reads []task.Use
	// Columns are those of its result. Their To has only a name, which is task.AllColumns for a star over a table.
	Columns []task.Derivation
	// Params are its :names, each where it is first used.
	Params []Param
	Lints  []task.Lint
}

// Param is a value that is bound when the query runs.
type Param struct {
	Name string
	At   fault.Place
}

// Parse refuses a syntax error, anything but one query, and one whose tables cannot be determined.
func Parse(s Source) (*Query, error) { return nil, errors.ErrUnsupported }

// Render returns the text to send, with the dialect's own marks for values, and the name of the value that
// each takes. The tables of a schema in the map are named by its real name.
func (q *Query) Render(schemas map[string]string) (text string, values []string) { return "", nil }

// ParseTable reads a name such as dw.daily as the dialect would.
func ParseTable(d Dialect, connection, name string) (task.Table, *fault.Error) {
	return task.Table{}, &fault.Error{Cause: errors.ErrUnsupported}
}
