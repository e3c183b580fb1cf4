package parquet

import (
	"fmt"
	"io"

	pq "github.com/parquet-go/parquet-go"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// Table writes plain rows as one Parquet file, in the types that the sink gives their columns.
type Table struct {
	columns    []change.Column
	converters []converter
	writer     *pq.GenericWriter[any]
	rows       [1]pq.Row
	held       int
}

// NewTable starts a file. No two of the columns may have one name.
func NewTable(w io.Writer, columns []change.Column) *Table {
	t, root := &Table{columns: columns}, &record{Group: pq.Group{}}
	for _, c := range columns {
		node, convert := typeOf(c)
		root.add(c.Name, pq.Optional(node))
		t.converters = append(t.converters, convert)
	}
	t.writer = newWriter(w, pq.NewSchema("row", root))
	return t
}

// Add writes a row, and refuses a value that its column's type cannot hold exactly.
func (t *Table) Add(cells []change.Cell) error {
	row := t.rows[0][:0]
	for i, cell := range cells {
		if t.held += len(cell) + 8; cell == nil {
			row = append(row, pq.NullValue().Level(0, 0, i))
			continue
		}
		v, fits := t.converters[i](column.String(cell))
		if c := t.columns[i]; !fits {
			return &fault.Error{Problem: fmt.Sprintf("%s is %s, which Parquet's %s cannot hold", c.Name, fault.Quote(string(cell)), c.Kind), Mend: "cast the column to text in a query"}
		}
		row = append(row, v.Level(0, 1, i))
	}
	t.rows[0] = row
	if _, err := t.writer.WriteRows(t.rows[:]); err != nil || t.held < groupBytes {
		return err
	}
	t.held = 0
	return t.writer.Flush()
}

// Finish ends the file.
func (t *Table) Finish() error { return t.writer.Close() }
