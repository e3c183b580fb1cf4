package delimited

import (
	"cmp"
	"fmt"
	"io"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/grid"
	"github.com/tieout/tieout/internal/format/stored"
)

// needsOrder reports whether a file's rows must be read one after another.
func needsOrder(o format.Options) bool {
	_, isShort := format.SeparatorNamed(o.Separator)
	return o.Continued != "" || o.Separator != "" && !isShort
}

// sequential is a table whose rows are read in order.
type sequential struct {
	layout
	in     format.Input
	file   *stored.File
	header *grid.Header
	named  int // the cells that a row must have
}

func openSequential(in format.Input) (_ format.Table, err error) {
	s := &sequential{in: in}
	if s.file, err = stored.Open(in, nil); err != nil {
		return nil, err
	}
	head, whole, err := s.file.Head(in.Options.Encoding, HeadSize)
	if err == nil {
		err = s.findHeader(head, whole)
	}
	if err != nil {
		s.file.Release()
		return nil, stored.Explain(in.Name, err)
	}
	var title []format.TitleRow
	if in.Options.Balances.IsLabelled() {
		title = titleRows(head, s.separator, cmp.Or(s.header.Line, s.skip+1)-1)
	}
	const recordBytes = 80
	return grid.NewTable(in, grid.Source{
		Header: s.header, Rows: s.rows, Close: s.file.Close, Lines: 1 + s.file.Size/recordBytes, InCSV: s.separator == ",",
		Finish: func(stats *format.Stats) error {
			stats.Separator, stats.Title = s.separator, title
			return s.file.Finish(stats)
		},
	})
}

func (s *sequential) findHeader(head string, whole bool) (err error) {
	if s.in.Options.NoHeader {
		if s.header, err = grid.Headless(s.in, grid.Counted); err == nil {
			s.layout, err = findLayout(head, whole, s.in, s.header)
		}
		s.named = s.width
		return err
	}
	for c := range Candidates(head, s.in.Options) {
		if h := grid.Headed(s.in, c.Line, c.Cells); h.Beats(s.header) {
			s.header, s.layout, s.named = h, layout{c.Separator, len(c.Cells), c.LastLine}, Named(c.Cells)
		}
		if s.header.IsComplete() {
			break
		}
	}
	if problem, mend := notATable(head); problem != "" && (s.header == nil || s.header.Found == 0) {
		return &fault.Error{Problem: problem, Mend: mend}
	}
	if s.header == nil {
		return noHeader(s.in.Name)
	}
	h := header{headings: s.header.Headings, Match: s.header.Match}
	return s.header.Faults(h.mendWhole(s.in.Fields)).Err()
}

func (s *sequential) rows(each func(*grid.Row) error) error {
	return s.file.ReadText(s.in.Options.Encoding, func(text io.Reader) error {
		var row grid.Row
		r := NewRows(text, s.separator, s.skip)
		for r.Next() {
			row = grid.Row{Line: r.Line, Text: r.Text, Cells: row.Cells[:0]}
			for i, text := range r.Cells {
				if text != "" {
					row.Cells = append(row.Cells, grid.Cell{Column: i, Text: text})
				}
			}
			if row.Short = r.Stray < 0 && len(r.Cells) < s.named; !row.Short || !s.in.Options.PadShortRows {
				row.Flaw = r.Flaw(s.named, s.width)
			}
			if err := each(&row); err != nil {
				return err
			}
		}
		return r.Err()
	})
}

// Flaw says why the record does not fit a table whose rows have from least to most cells, if it does not.
func (r *Rows) Flaw(least, most int) *format.BadRecord {
	cells := len(r.Cells)
	flaw := func(column int, problem, mend string) *format.BadRecord {
		return &format.BadRecord{Text: r.Text, Err: &fault.Error{Place: fault.Place{Line: r.Line, Column: column}, Problem: problem, Mend: mend}}
	}
	mend := mendShortRow
	switch {
	case r.Stray >= 0:
		return flaw(r.Stray+1, "the cell "+fault.Quote(r.Cells[r.Stray])+" "+strayQuote.What, strayQuote.Mend)
	case cells == most && least == most-1 && r.Cells[least] != "":
		return flaw(most, "the cell "+fault.Quote(r.Cells[least])+" "+pastHeadings.What, pastHeadings.Mend)
	case cells < least:
	case cells > most:
		mend = mendLongRow(r.separator)
	default:
		return nil
	}
	return flaw(min(cells, most)+1, fmt.Sprintf("the row %s has %s, but the table has %d", fault.Quote(r.Text), count(cells, "cell"), most), mend)
}
