package grid

import (
	"slices"

	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/records"
)

// Source lists the rows of one table.
type Source struct {
	Header *Header // which is complete
	// Rows lists those below the header, and returns at once any error that each
	// gives it. It may be called again while the first call is paused.
	Rows   func(each func(*Row) error) error
	Finish func(*format.Stats) error
	Close  func() error

	Lines int64 // an estimate
	InCSV bool  // commas separate the cells
}

// NewTable returns the table of a source.
func NewTable(in format.Input, source Source) (format.Table, error) {
	h := source.Header
	// A record has a cell for each field, in the order of their columns, so that its leftmost fault is the one reported.
	wanted, cells := make([]field, len(in.Fields)), make([]int, len(in.Fields))
	for i, f := range in.Fields {
		wanted[i] = field{Field: f, index: i, column: h.Cells[i]}
	}
	slices.SortStableFunc(wanted, func(a, b field) int { return a.column - b.column })
	for at, f := range wanted {
		cells[f.index] = at
	}
	var main *reading
	return records.NewTable(in, records.Source{
		Read: func(out records.Output) error {
			r := newReading(in.Options, h, slices.Clone(wanted), out)
			if !out.IsSurvey() {
				main = r
			}
			return r.run(source.Rows)
		},
		Amend: func(bad *format.BadRecord) {
			bad.Err.Column, bad.Text = wanted[bad.Err.Column-1].column+1, main.record.String()
		},
		Finish: func(stats *format.Stats) error {
			stats.HeaderLine = h.Line
			main.report(in.Name, stats)
			return source.Finish(stats)
		},
		Cells: cells, Close: source.Close, Lines: source.Lines, InCSV: source.InCSV, Columnar: true,
	})
}
