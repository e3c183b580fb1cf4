package encode

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/workbook"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

func writeXLSX(out *bufio.Writer, o Options, columns []change.Column, rows Rows) error {
	book, table := workbook.New(out, 0), workbook.Table{Name: cmp.Or(o.Sheet, "rows")}
	for _, c := range columns {
		table.Header = append(table.Header, c.Name)
	}
	table.Rows = func(yield func(string) bool) {
		var row workbook.Row
		for values := range rows {
			row = row[:0]
			for i, cell := range values {
				addCell(&row, columns[i], cell)
			}
			if !yield(column.String(row)) {
				return
			}
		}
	}
	if err := book.Add(table); err != nil {
		return err
	}
	if book.Warnings() != nil {
		return &fault.Error{Problem: fmt.Sprintf("some text is longer than the %d characters of a cell", workbook.MostCharacters), Mend: "leave out its column, or write another format"}
	}
	return book.FinishPlain()
}

// addCell keeps as text what a spreadsheet has no type for, such as a time with its zone.
func addCell(row *workbook.Row, c change.Column, cell change.Cell) {
	t := cells.TypeOf(c)
	if c.Kind == change.Decimal || c.Kind == change.Float {
		t = column.DecimalType(min(placesOf(cell), column.MaxDigits))
	}
	switch v, err := cells.Parse(cell, t); {
	case c.Kind == change.Bytes:
		row.Text(base64.StdEncoding.EncodeToString(cell))
	case err != nil, c.Kind == change.Instant, c.Kind == change.Timestamp && placesOf(cell) > 3:
		row.Text(column.String(cell))
	default:
		row.Value(v, t, false)
	}
}
