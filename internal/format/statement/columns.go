package statement

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/records"
)

// common are the columns that every format gives first.
var common = []Column{
	{"line", column.Text}, {"date", column.Date}, {"amount", column.Decimal}, {"fee", column.Decimal},
	{"net", column.Decimal}, {"currency", column.Text}, {"reference", column.Text}, {"account", column.Text},
}

// Fields returns what the format supplies, without slots. Money has two decimal
// places, and a plan that needs more declares the field again.
func (f *Format) Fields() (fields []format.Field) {
	for _, c := range slices.Concat(common, f.Columns) {
		t := column.Type{Kind: c.Kind}
		if c.Kind == column.Decimal {
			t.Scale = 2
		}
		fields = append(fields, format.Field{Name: c.Name, Column: c.Name, Type: t})
	}
	return fields
}

// Supplies reports whether a column is one of the format's, and so not a heading in its files.
func (f *Format) Supplies(name string) bool { return f.index(name) >= 0 }

func (f *Format) index(name string) int {
	return slices.IndexFunc(slices.Concat(common, f.Columns), func(c Column) bool { return c.Name == name })
}

// appendCells adds a row's common columns, its own, and the extra ones. It is the nth record on its line.
func (r *Row) appendCells(cells []records.Cell, nth int64) []records.Cell {
	line := strconv.FormatInt(r.Line, 10)
	if nth > 1 {
		line += "." + strconv.FormatInt(nth, 10)
	}
	add := func(plain bool, texts ...string) {
		for _, text := range texts {
			// Text that was not decoded is refused, unless it is plain.
			cells = append(cells, records.Cell{Text: text, Plain: plain && !strings.ContainsRune(text, utf8.RuneError)})
		}
	}
	add(true, line, r.Date, r.Amount.String(), r.Fee.String(), r.Amount.Add(r.Fee).String(), r.Currency, r.Reference, r.Account)
	add(true, r.Own...)
	add(false, r.Extra...)
	return cells
}
