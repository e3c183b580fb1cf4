package papers

import (
	"io"
	"strconv"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/internal/recon/workbook"
)

// table takes cells, and then the end of their row. An empty string is an empty cell.
type table interface {
	texts(...string)
	amounts(...string)
	date(string)
	count(int64)
	end()
}

type csvTable struct {
	out  io.Writer
	line []byte
	err  error
}

// writeCSV writes a header, and the rows that fill gives.
func writeCSV(w io.Writer, header []string, fill func(table)) error {
	t := &csvTable{out: w}
	t.texts(header...)
	t.end()
	fill(t)
	return t.err
}

func (t *csvTable) texts(cells ...string) {
	for _, cell := range cells {
		t.line = append(result.AppendText(t.line, cell), ',')
	}
}

func (t *csvTable) amounts(cells ...string) {
	for _, cell := range cells {
		t.line = append(append(t.line, cell...), ',')
	}
}

func (t *csvTable) date(date string) { t.amounts(date) }

func (t *csvTable) count(n int64) { t.line = append(strconv.AppendInt(t.line, n, 10), ',') }

func (t *csvTable) end() {
	if t.line[len(t.line)-1] = '\n'; t.err == nil {
		_, t.err = t.out.Write(t.line)
	}
	t.line = t.line[:0]
}

type sheetTable struct {
	row   workbook.Row
	yield func(string) bool
	done  bool
}

// addSheet is writeCSV for a workbook.
func addSheet(b *workbook.Book, name string, header []string, fill func(table)) error {
	return b.Add(workbook.Table{Name: name, Header: header, Rows: func(yield func(string) bool) { fill(&sheetTable{yield: yield}) }})
}

func (t *sheetTable) texts(cells ...string) {
	for _, cell := range cells {
		t.row.Text(cell)
	}
}

func (t *sheetTable) amounts(cells ...string) {
	for _, cell := range cells {
		t.row.Amount(cell)
	}
}

func (t *sheetTable) date(date string) {
	day, err := column.ParseDate(date)
	t.row.Value(column.Value{Number: column.Int(day), Null: err != nil}, column.Type{Kind: column.Date}, false)
}

func (t *sheetTable) count(n int64) {
	t.row.Value(column.Value{Number: column.Int(n)}, column.Type{Kind: column.Integer}, false)
}

func (t *sheetTable) end() {
	t.done = t.done || !t.yield(column.String(t.row))
	t.row = t.row[:0]
}
