package result

import (
	"encoding/csv"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// Page is some rows of one of a result's CSV files, for a person: text has no guard against formulas, and a very long cell is cut.
type Page struct {
	Header []string
	Rows   [][]string
	// Next is where the next page starts, or 0.
	Next int64
}

// Paging picks the rows of a Page.
type Paging struct {
	// From is 0, or the Next of the page before.
	From int64
	Most int
	// Value, unless it is "", is what a row must have in the cell of Column.
	Column int
	Value  string
}

// ReadPage takes the same short time anywhere in a file. So where few rows are wanted, a page may be empty and still have a Next.
func ReadPage(dir, name string, columns int, p Paging) (*Page, error) {
	const mostSearched, longestCell = 4 << 20, 2000
	refuse := func(problem, mend string) (*Page, error) {
		return nil, &fault.Error{Place: fault.Place{File: filepath.Join(dir, name)}, Problem: problem, Mend: mend}
	}
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return refuse("cannot read this file: "+disk.Cause(err).Error(), "run the plan again")
	}
	defer func() { _ = file.Close() }() // it was only read
	page, reader := new(Page), csv.NewReader(file)
	if page.Header, err = reader.Read(); err != nil || len(page.Header) < columns {
		return refuse("this file lacks the header that a run writes", "run the plan again")
	}
	start, before := max(p.From, reader.InputOffset()), make([]byte, 1)
	if _, err := file.ReadAt(before, start-1); err != nil || before[0] != '\n' {
		return refuse("no page starts there", "give the next of the page before")
	}
	reader = csv.NewReader(io.NewSectionReader(file, start, math.MaxInt64-start))
	reader.FieldsPerRecord, reader.ReuseRecord = len(page.Header), true
	for {
		at := reader.InputOffset()
		cells, err := reader.Read()
		switch {
		case errors.Is(err, io.EOF):
			return page, nil
		case err != nil:
			return refuse("this file is not as a run wrote it", "start from the first page, or run the plan again")
		case len(page.Rows) == p.Most || at > mostSearched:
			page.Next = start + at
			return page, nil
		case p.Value == "" || Unguarded(cells[p.Column]) == p.Value:
			row := make([]string, len(cells))
			for i, cell := range cells {
				row[i] = strings.Clone(fault.Shorten(Unguarded(cell), longestCell))
			}
			page.Rows = append(page.Rows, row)
		}
	}
}
