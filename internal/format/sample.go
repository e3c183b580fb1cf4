package format

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tieout/tieout/internal/column"
)

// Sample is rows of an input, read with no fields in mind: all of the first, and then ever fewer.
type Sample struct {
	Format, Separator string
	Sheet             string // if there was a choice
	// Columns are there if the container names its own. Otherwise the header, if any, is among the Rows.
	Columns []SampleColumn
	Rows    []SampleRow // none is blank

	seen, kept int // bytes
	offered    int
	head       int // the rows that are never thinned out
	thinnings  int
}

// SampleColumn is a column as a Field would name it. Its type's kind is None unless the container states it.
type SampleColumn struct {
	Name string
	Type column.Type
}

// SampleRow has each cell as a text field would read it.
type SampleRow struct {
	Line  int64
	Cells []string
}

// IsWhole reports whether no row has been left out.
func (s *Sample) IsWhole() bool { return s.thinnings == 0 }

// ErrEnough ends a reading early, when no more rows are wanted.
var ErrEnough = errors.New("no more rows are wanted")

// Add offers a row, whose cells it copies, and reports whether more are wanted.
// Two inputs in opposite orders share no keys at their tops, so it looks far into each.
func (s *Sample) Add(line int64, cells []string) (more bool) {
	const mostRows, mostKept, mostSeen, cellBytes = 50_000, 32 << 20, 1 << 30, 16
	size := 0
	for _, text := range cells {
		size += cellBytes + len(text)
	}
	if s.offered, s.seen = s.offered+1, s.seen+size; s.offered%(1<<s.thinnings) == 0 {
		s.Rows, s.kept = append(s.Rows, SampleRow{line, slices.Clone(cells)}), s.kept+size
	}
	if len(s.Rows) >= mostRows || s.kept > mostKept {
		s.head = cmp.Or(s.head, len(s.Rows)/2)
		rows := s.Rows[:s.head]
		for i := s.head; i < len(s.Rows); i += 2 {
			rows = append(rows, s.Rows[i])
		}
		s.Rows, s.kept, s.thinnings = rows, s.kept*len(rows)/len(s.Rows), s.thinnings+1
	}
	return s.seen < mostSeen && s.thinnings < 20
}
