package grid

import (
	"fmt"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/records"
)

// field is a field, its place, and what its column has shown.
type field struct {
	format.Field
	index, column int

	serials bool
	doubt   *format.BadRecord // the first
	doubts  int64
}

// reading is one pass over the rows.
type reading struct {
	header *Header
	fields []field
	out    records.Output

	mark       byte // the side's decimal mark
	footerRows int
	held       []Row // the latest rows, as a ring
	oldest     int

	continued int // the column, or -1
	record    record
}

func newReading(o format.Options, h *Header, fields []field, out records.Output) *reading {
	r := &reading{header: h, fields: fields, out: out, mark: o.DecimalMark, footerRows: o.SkipFooter, continued: -1}
	r.record.cells, r.record.joined = make([]records.Cell, len(fields)), make([][]byte, len(fields))
	if o.Continued != "" {
		r.continued = h.Cells[len(fields)]
	}
	return r
}

func (r *reading) run(rows func(each func(*Row) error) error) error {
	each := r.take
	if r.footerRows > 0 {
		each = r.holdBack
	}
	if err := rows(each); err != nil {
		return err
	}
	return r.flush()
}

// holdBack lets a row through once enough have followed it to be the footer.
func (r *reading) holdBack(row *Row) error {
	if len(r.held) < r.footerRows {
		r.held = append(r.held, Row{})
		r.held[len(r.held)-1].Copy(row)
		return nil
	}
	oldest := &r.held[r.oldest]
	err := r.take(oldest)
	oldest.Copy(row)
	r.oldest = (r.oldest + 1) % len(r.held)
	return err
}

func (r *reading) take(row *Row) error {
	if r.continued < 0 {
		r.begin(row, row.Flaw)
		return r.flush()
	}
	flaw := row.Flaw
	if (flaw == nil || row.Short) && row.At(r.continued).Text == "" {
		if flaw = r.cannotContinue(row); flaw == nil {
			return r.extend(row)
		}
	}
	if err := r.flush(); err != nil {
		return err
	}
	r.begin(row, flaw)
	return nil
}

// read returns what a row has for a field. The record takes on its problem, unless it has one.
func (r *reading) read(row *Row, f *field) records.Cell {
	value := row.At(f.column).read(&f.Field)
	if value.Problem != nil && r.record.bad == nil {
		r.record.bad = r.header.BadCell(r.record.first.Line, f.column, value.Text, value.Problem)
	}
	if value.Doubt != nil {
		if f.doubts++; f.doubt == nil {
			f.doubt = r.header.BadCell(row.Line, f.column, value.Text, value.Doubt)
		}
	}
	f.serials = f.serials || value.Serial
	return value.Cell
}

// report adds the footer and what the columns have shown to a table's stats.
func (r *reading) report(name string, stats *format.Stats) {
	for i := range r.held {
		row := &r.held[(r.oldest+i)%len(r.held)]
		stats.Footer = append(stats.Footer, format.FooterRow{Line: row.Line, Text: row.String(), Cells: row.Written(r.mark), Cell: func(column string) string {
			return row.At(r.header.column(column)).written(r.mark)
		}})
	}
	for _, f := range r.fields {
		if f.serials {
			if stats.Detected == nil {
				stats.Detected = map[string]format.Habits{}
			}
			habits := stats.Detected[f.Name]
			habits.Serials = true
			stats.Detected[f.Name] = habits
		}
		if f.doubt != nil {
			e := fault.Error{Place: f.doubt.Err.Place, Problem: f.doubt.Err.Problem, Mend: f.doubt.Err.Mend}
			if e.File = name; f.doubts > 1 {
				e.Problem += fmt.Sprintf(" (%d such cells in the column)", f.doubts)
			}
			stats.Warnings = append(stats.Warnings, e.Error())
		}
	}
}
