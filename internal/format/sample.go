package format

import "github.com/tieout/tieout/internal/column"

// SampleBytes is roughly the most text that a Sample holds.
const SampleBytes = 32 << 20

// Sample is the start of an input, read with no fields in mind.
type Sample struct {
	Format, Separator string
	Sheet             string // if there was a choice
	// Columns are there if the container names its own. Otherwise the header, if any, is among the Rows.
	Columns []SampleColumn
	Rows    []SampleRow // none is blank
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

// Add appends a row.
func (s *Sample) Add(line int64, cells []string) { s.Rows = append(s.Rows, SampleRow{line, cells}) }
