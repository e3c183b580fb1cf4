package records

import (
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
)

// Typer reads the cells of records that come one at a time. There is no column to settle
// a value that can be read two ways, so that is refused. It serves one goroutine.
type Typer struct{ c cursor }

// NewTyper returns a typer whose timestamps are in UTC. The cells of a record are in the order of the fields.
func NewTyper(fields []format.Field, o format.Options, inCSV bool) (*Typer, error) {
	t := &Typer{}
	for i, f := range fields {
		w, err := newWanted(f, i, o)
		if err != nil {
			return nil, err
		}
		w.written.InCSV = inCSV
		w.written.Calendar.Held, w.plain.Calendar.Held = nil, nil
		t.c.columns = append(t.c.columns, w)
	}
	return t, nil
}

// Value reads one field. Text lasts until the next call.
func (t *Typer) Value(cells []Cell, field int) (column.Value, *fault.Error) {
	t.c.arena.Reset()
	w := &t.c.columns[field]
	written := w.in(cells)
	v, problem := t.c.parse(w, written)
	if problem != nil {
		return v, &fault.Error{Problem: fmt.Sprintf("%s %s %s", w.Column, fault.Quote(written.Text), problem.What), Mend: problem.Mend}
	}
	return v, nil
}
