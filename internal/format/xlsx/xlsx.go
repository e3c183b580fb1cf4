// Package xlsx reads a table from a workbook, a row at a time. Numbers come from
// their stored text, so that how a cell is displayed never rounds an amount.
package xlsx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/grid"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/stored"
)

// area returns the cells to look in.
func area(o format.Options) format.Area {
	a, _ := format.AreaNamed(o.Range) // the plan has checked it
	a.Top += int64(o.SkipRows)
	return a
}

// Open finds the sheet that has the fields, and its header. The table closes the file.
func Open(in format.Input, file *stored.File) (format.Table, error) {
	b, err := openBook(file, in.Scratch)
	if err != nil {
		return nil, err
	}
	s, h, err := b.find(in)
	if err != nil {
		b.strings.close()
		return nil, err
	}
	body := area(in.Options)
	body.Top = max(body.Top, h.Line+1)
	const rowBytes = 300
	return grid.NewTable(in, grid.Source{
		Header: h, Lines: 1 + int64(b.parts[strings.ToLower(s.part)].UncompressedSize64)/rowBytes,
		Rows: func(each func(*grid.Row) error) error { return b.rows(s, body, each) },
		Finish: func(stats *format.Stats) error {
			stats.Sheet = s.name
			if in.Options.Balances.IsLabelled() {
				if err := b.title(s, cmp.Or(h.Line, body.Top), in.Options.DecimalMark, stats); err != nil {
					return err
				}
			}
			return file.Finish(stats)
		},
		Close: func() error {
			b.strings.close()
			return file.Close()
		},
	})
}

// title gives the stats a sheet's first rows, above a line.
func (b *book) title(s sheet, below int64, mark byte, stats *format.Stats) error {
	err := b.rows(s, area(format.Options{}), func(row *grid.Row) error {
		if row.Line >= below || len(stats.Title) == grid.HeaderRows {
			return format.ErrEnough
		}
		stats.Title = append(stats.Title, format.TitleRow{Line: row.Line, Cells: row.Written(mark)})
		return nil
	})
	if errors.Is(err, format.ErrEnough) {
		return nil
	}
	return err
}

// choices returns the sheet that the side names, or else all that are visible.
func (b *book) choices(name string) ([]sheet, error) {
	if name == "" {
		return slices.DeleteFunc(slices.Clone(b.sheets), func(s sheet) bool { return s.hidden }), nil
	}
	for _, is := range []func(int, sheet) bool{
		func(_ int, s sheet) bool { return s.name == name },
		func(_ int, s sheet) bool { return heading.Fold(s.name) == heading.Fold(name) },
		func(i int, _ sheet) bool { return i == grid.Counted(name) },
	} {
		for i, s := range b.sheets {
			if is(i, s) {
				return []sheet{s}, nil
			}
		}
	}
	return nil, &fault.Error{Problem: "the workbook has no sheet " + fault.Quote(name), Mend: "give sheet: one of " + listed(b.sheets)}
}

func listed(sheets []sheet) string {
	names := make([]string, len(sheets))
	for i, s := range sheets {
		names[i] = fault.Quote(s.name)
	}
	return fault.Shorten(strings.Join(names, ", "), 600)
}

func (b *book) find(in format.Input) (best sheet, header *grid.Header, err error) {
	sheets, err := b.choices(in.Options.Sheet)
	if err != nil {
		return best, nil, err
	}
	var fit []sheet
	for _, s := range sheets {
		h, err := b.header(s, in)
		if err != nil {
			return best, nil, err
		}
		if h.IsComplete() {
			fit = append(fit, s)
		}
		if h != nil && (header == nil || h.Found > header.Found) {
			best, header = s, h
		}
	}
	switch {
	case header == nil:
		return best, nil, &fault.Error{
			Problem: "there is nothing in " + cmp.Or(listed(sheets), "the workbook") + ", not even a header",
			Mend:    "check sheet: and range: on this side; a day with no records still needs its header row",
		}
	case len(fit) > 1:
		return best, nil, &fault.Error{
			Problem: fmt.Sprintf("%d sheets have the fields: %s", len(fit), listed(fit)),
			Mend:    "name one with sheet: on this side, or list the file in from: once for each",
		}
	}
	faults := header.Faults("")
	for _, e := range faults {
		e.Problem = "in the sheet " + fault.Quote(best.name) + ", " + e.Problem
	}
	return best, header, faults.Err()
}

// header returns the likeliest header of a sheet, or nil if the sheet is empty.
func (b *book) header(s sheet, in format.Input) (best *grid.Header, err error) {
	a, tried := area(in.Options), 0
	number := func(column string) int {
		if n := grid.Counted(column); n >= 0 {
			return a.Left + n
		}
		return format.ColumnLettered(column)
	}
	err = b.rows(s, a, func(row *grid.Row) (err error) {
		if in.Options.NoHeader {
			best, err = grid.Headless(in, number)
			return cmp.Or(err, format.ErrEnough)
		}
		if h := grid.Headed(in, row.Line, row.Texts(row.Width())); h.Beats(best) {
			best, h.Number = h, number
		}
		if tried++; best.IsComplete() || tried == grid.HeaderRows {
			return format.ErrEnough
		}
		return nil
	})
	if errors.Is(err, format.ErrEnough) {
		err = nil
	}
	return best, err
}

// Peek returns a sample of the sheet that has the most rows.
func Peek(in format.Input, file *stored.File) (best format.Sample, err error) {
	b, err := openBook(file, in.Scratch)
	if err != nil {
		return best, err
	}
	defer b.strings.close()
	sheets, err := b.choices(in.Options.Sheet)
	for _, s := range sheets {
		var sample format.Sample
		if len(sheets) > 1 {
			sample.Sheet = s.name
		}
		err := b.rows(s, area(in.Options), func(row *grid.Row) error {
			if !sample.Add(row.Line, row.Texts(row.Width())) {
				return format.ErrEnough
			}
			return nil
		})
		if err != nil && !errors.Is(err, format.ErrEnough) {
			return best, err
		}
		if !sample.IsWhole() && best.IsWhole() || best.IsWhole() && len(sample.Rows) > len(best.Rows) {
			best = sample
		}
	}
	return best, err
}
