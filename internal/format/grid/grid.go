// Package grid makes a table out of rows of cells that are read in order, such
// as a sheet's. It finds the header, holds back the footer, and joins rows that
// continue another.
//
// Every row below the header is blank, in the footer, or part of exactly one
// record, good or bad.
package grid

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/records"
)

// The limits, which docs/files.md states.
const (
	MaxRecord  = 4 << 20 // bytes
	HeaderRows = 100     // the header is within this many rows
)

// Row is a row that is not blank. Its strings never change, but its source may reuse Cells.
type Row struct {
	Line  int64
	Cells []Cell // from left to right, without the empty ones
	Text  string // as it stands in the file, or "" if the file is not text

	// Flaw is set if the row cannot be a record. If it is only Short of cells, it may still continue one.
	Flaw  *format.BadRecord
	Short bool
}

// Cell is a cell that is not empty.
type Cell struct {
	Column int    // from 0
	Text   string // without outer white space
	Kind   Kind   // nil for text
}

// Kind is a sort of stored value that is not text, such as a sheet's number.
type Kind interface {
	// Read gives the value to a field. The zero Field stands for text.
	Read(stored string, f *format.Field) Reading
}

// Reading is a value as one field takes it.
type Reading struct {
	records.Cell
	Problem *cell.Problem // makes the record bad
	Doubt   *cell.Problem // draws a warning
	Serial  bool          // a bare number was taken for a date
}

var asText format.Field

func (c Cell) read(f *format.Field) Reading {
	if c.Kind == nil {
		return Reading{Cell: records.Cell{Text: c.Text}}
	}
	return c.Kind.Read(c.Text, f)
}

// String returns the cell as a text field would read it.
func (c Cell) String() string { return c.read(&asText).Text }

// written is String with the decimal mark that the side says numbers have.
func (c Cell) written(mark byte) string {
	value := c.read(&asText)
	if value.Plain && mark == ',' {
		return strings.Replace(value.Text, ".", ",", 1)
	}
	return value.Text
}

// Written returns the cells that are not empty as text, in which numbers have a side's decimal mark.
func (r *Row) Written(mark byte) []string {
	texts := make([]string, len(r.Cells))
	for i, c := range r.Cells {
		texts[i] = c.written(mark)
	}
	return texts
}

// At returns the cell in a column, which may be empty.
func (r *Row) At(column int) Cell {
	if column >= 0 && column < len(r.Cells) && r.Cells[column].Column == column {
		return r.Cells[column]
	}
	if i, found := slices.BinarySearchFunc(r.Cells, column, func(c Cell, column int) int { return cmp.Compare(c.Column, column) }); found {
		return r.Cells[i]
	}
	return Cell{Column: column}
}

// Width returns the number of columns up to the last cell.
func (r *Row) Width() int {
	if len(r.Cells) == 0 {
		return 0
	}
	return r.Cells[len(r.Cells)-1].Column + 1
}

// Texts returns the first width cells, as text fields would read them.
func (r *Row) Texts(width int) []string {
	texts := make([]string, width)
	for _, c := range r.Cells {
		if c.Column < width {
			texts[c.Column] = c.String()
		}
	}
	return texts
}

// String returns the row as it stands in the file, or else as a plain CSV would hold it.
func (r *Row) String() string {
	if r.Text != "" {
		return r.Text
	}
	return format.JoinCells(r.Texts(r.Width()))
}

// Copy makes r the same as another row, in storage of its own.
func (r *Row) Copy(from *Row) {
	cells := append(r.Cells[:0], from.Cells...)
	*r = *from
	r.Cells = cells
}
