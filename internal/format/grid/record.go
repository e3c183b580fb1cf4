package grid

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/records"
)

// record is a row, and those that have continued it so far.
type record struct {
	open   bool
	first  Row
	rest   []byte // the other rows' text, each after a line end
	cells  []records.Cell
	joined [][]byte // for each cell, what the other rows add
	bad    *format.BadRecord
}

func (rec *record) String() string { return strings.Clone(rec.first.String()) + string(rec.rest) }

func (r *reading) begin(row *Row, flaw *format.BadRecord) {
	rec := &r.record
	rec.open, rec.rest, rec.bad = true, rec.rest[:0], flaw
	rec.first.Copy(row)
	if r.header.isRepeatedBy(row) {
		rec.bad = &format.BadRecord{Err: &fault.Error{
			Place:   fault.Place{Line: row.Line},
			Problem: "this row repeats the header",
			Mend:    "remove it, or if several files were joined, list them in from: instead",
		}}
	}
	for i := range r.fields {
		rec.cells[i], rec.joined[i] = r.read(row, &r.fields[i]), rec.joined[i][:0]
	}
}

// cannotContinue checks a row in which the column that starts a record is empty.
func (r *reading) cannotContinue(row *Row) *format.BadRecord {
	empty := fmt.Sprintf("the row's %q is empty", r.header.wanted[len(r.fields)].Column)
	const mend = "fill in that cell, or name another column with continue_if_empty: on this side"
	for _, f := range r.fields {
		if c := row.At(f.column); c.Text != "" && f.Type.Kind != column.Text {
			return r.header.BadCell(row.Line, f.column, c.String(), &cell.Problem{
				What: "would be lost, as " + empty + " and so it continues the row above", Mend: mend + "; a footer needs skip_footer:",
			})
		}
	}
	if !r.record.open {
		return &format.BadRecord{Err: &fault.Error{
			Place:   fault.Place{Line: row.Line, Column: r.continued + 1},
			Problem: empty + ", but there is no record above for it to continue", Mend: mend,
		}}
	}
	return nil
}

func (r *reading) extend(row *Row) error {
	rec := &r.record
	if rec.rest = append(append(rec.rest, '\n'), row.String()...); len(rec.rest) > MaxRecord {
		return &fault.Error{
			Place:   fault.Place{Line: rec.first.Line},
			Problem: fmt.Sprintf("the rows that continue this record are longer than the limit of %d MiB", MaxRecord>>20),
			Mend:    "check continue_if_empty: on this side",
		}
	}
	for i := range r.fields {
		if more := r.read(row, &r.fields[i]).Text; more != "" {
			rec.joined[i] = append(append(rec.joined[i], ' '), more...)
		}
	}
	return nil
}

// flush hands on the record, if there is one.
func (r *reading) flush() error {
	rec := &r.record
	if !rec.open {
		return nil
	}
	rec.open = false
	if rec.bad != nil {
		rec.bad.Text = rec.String()
		return r.out.Bad(*rec.bad)
	}
	for i, more := range rec.joined {
		if len(more) > 0 {
			rec.cells[i] = records.Cell{Text: rec.cells[i].Text + string(more)}
		}
	}
	return r.out.Row(rec.first.Line, rec.cells, "")
}
