package grid

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/heading"
)

// Header says where a table's fields are.
type Header struct {
	heading.Match // of the fields, and then of the column that Options.Continued names
	Line          int64
	Headings      []string // nil if the table has no header row
	// Number returns the column, from 0, that is named by its position, or else -1.
	Number func(column string) int

	place  fault.Place
	wanted []format.Field
}

// Counted numbers columns from 1.
func Counted(column string) int {
	n, err := strconv.ParseUint(cell.Trim(column), 10, 20)
	if err != nil {
		return -1
	}
	return int(n) - 1
}

func newHeader(in format.Input, line int64) *Header {
	h := &Header{Line: line, Number: Counted, place: fault.Place{File: in.Name, Line: line}, wanted: in.Fields}
	if name := in.Options.Continued; name != "" {
		h.wanted = append(slices.Clip(h.wanted), format.Field{Name: name, Column: name})
	}
	return h
}

// Headed tries a row as the header.
func Headed(in format.Input, line int64, headings []string) *Header {
	h := newHeader(in, line)
	h.Headings, h.Match = headings, heading.Locate(h.place, headings, h.wanted)
	if n := len(in.Fields); len(h.wanted) > n && h.Cells[n] < 0 && slices.ContainsFunc(in.Fields, func(f format.Field) bool { return f.Column == in.Options.Continued }) {
		h.wanted, h.Cells = h.wanted[:n], h.Cells[:n] // it is reported once, as a field's
	}
	return h
}

// Headless finds the fields by position, in a table that has no header row.
func Headless(in format.Input, number func(column string) int) (*Header, error) {
	h := newHeader(in, 0)
	h.Number = number
	for _, f := range h.wanted {
		at := number(f.Column)
		if at < 0 {
			return nil, &fault.Error{
				Place:   h.place,
				Problem: fmt.Sprintf("with header: false, columns have numbers, and the table has no column %q", f.Column),
				Mend:    fmt.Sprintf("give %s the number of its column, counting from 1, as in column: 3", f.Name),
			}
		}
		h.Cells, h.Found = append(h.Cells, at), h.Found+1
	}
	return h, nil
}

// IsComplete reports whether h has a column for every field. A nil h has none.
func (h *Header) IsComplete() bool { return h != nil && h.Found == len(h.wanted) }

// Beats reports whether h is more likely the header than a candidate on the same
// or an earlier line, if there is one. A row with none of the headings may still
// be the header if it is wider than a title.
func (h *Header) Beats(other *Header) bool {
	switch {
	case other == nil:
		return true
	case h.Found != other.Found:
		return h.Found > other.Found
	}
	named, otherNamed := h.named(), other.named()
	return named > otherNamed && (h.Line == other.Line || otherNamed == 1)
}

func (h *Header) named() (n int) {
	for _, text := range h.Headings {
		if text != "" {
			n++
		}
	}
	return n
}

// Faults says why h will not do, if it will not. Cause is the mend for all missing headings, if one is known.
func (h *Header) Faults(cause string) fault.List {
	if h.IsComplete() {
		return h.Twice
	}
	return h.Missing(h.place, h.Headings, h.wanted, cause)
}

// column finds a column by its heading or else by its position, or returns -1.
func (h *Header) column(name string) int {
	if at := heading.Locate(h.place, h.Headings, []format.Field{{Column: name}}).Cells[0]; at >= 0 {
		return at
	}
	return h.Number(name)
}

// isRepeatedBy reports whether a row has the same cells as the header.
func (h *Header) isRepeatedBy(r *Row) bool {
	for _, c := range r.Cells {
		// The first cell of a file that was appended may have a byte-order mark before its quote.
		if c.Column >= len(h.Headings) || !strings.EqualFold(strings.Trim(c.String(), `"`), strings.Trim(h.Headings[c.Column], `"`)) {
			return false
		}
	}
	return len(r.Cells) > 0 && len(r.Cells) == h.named()
}

// BadCell describes a record that one cell has spoiled.
func (h *Header) BadCell(line int64, column int, value string, problem *cell.Problem) *format.BadRecord {
	bad, subject := &format.BadRecord{Value: strings.Clone(value)}, "the cell"
	if column < len(h.Headings) && h.Headings[column] != "" {
		bad.Heading, subject = h.Headings[column], h.Headings[column]
	}
	bad.Err = &fault.Error{
		Place:   fault.Place{Line: line, Column: column + 1},
		Problem: subject + " " + fault.Quote(value) + " " + problem.What, Mend: problem.Mend,
	}
	return bad
}
