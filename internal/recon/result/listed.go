package result

import (
	"bufio"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

// Listed goes through the rows of one of a result's CSV files.
type Listed struct {
	Header []string
	Cells  []string // of the current row, as written; nil at the end
	Line   int64    // on which it starts
	Err    error
	path   string
	file   *os.File
	reader *csv.Reader
}

// OpenListed starts at the first row of a file that has at least so many columns.
func OpenListed(dir, name string, columns int) *Listed {
	l := &Listed{path: filepath.Join(dir, name)}
	var err error
	if l.file, err = os.Open(l.path); err != nil {
		l.Refuse("cannot read this file: " + disk.Cause(err).Error())
		return l
	}
	l.reader = csv.NewReader(bufio.NewReaderSize(l.file, 256<<10))
	l.reader.ReuseRecord = true
	if l.Next(); l.Err == nil && len(l.Cells) < columns {
		l.Refuse("this file lacks the header that a run writes")
	}
	l.Header = slices.Clone(l.Cells)
	l.Next()
	return l
}

// Next moves on to the next row.
func (l *Listed) Next() {
	if l.Err != nil {
		return
	}
	cells, err := l.reader.Read()
	if l.Cells = cells; err == nil {
		line, _ := l.reader.FieldPos(0)
		l.Line = int64(line)
	} else if !errors.Is(err, io.EOF) {
		if e, ok := errors.AsType[*csv.ParseError](err); ok {
			l.Line, err = int64(e.StartLine), e.Err
		}
		l.Refuse("this file is not as a run wrote it: " + err.Error())
	}
}

// Refuse ends the reading with a fault in the file.
func (l *Listed) Refuse(problem string) {
	l.Cells, l.Err = nil, &fault.Error{Place: fault.Place{File: l.path, Line: l.Line}, Problem: problem, Mend: "run the plan again"}
}

// Close returns what ended the reading early, if anything did.
func (l *Listed) Close() error {
	_ = l.file.Close() // it was only read
	return l.Err
}

// Unguarded takes off the mark with which AppendText keeps text from being a formula.
func Unguarded(cell string) string {
	if len(cell) > 1 && cell[0] == '\'' && startsFormula(cell[1:]) {
		return cell[1:]
	}
	return cell
}
