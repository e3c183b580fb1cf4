// Package keyed holds a lookup table: a fee schedule, exchange rates or a code map.
//
// A key finds at most one row, since Index refuses a table in which it could
// find two. An indexed table never changes, so workers share it.
package keyed

import (
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// None stands for no field, and for no row.
const None = -1

// Table is rows that are found by a key, and perhaps by a value that lies in their range.
type Table struct {
	Name  string
	Names []string // of the fields
	Types []column.Type
	Key   []int // fields that must be equal
	// Lower and Upper are the fields that hold the ends of a row's range, or None.
	// They have one type. Both ends are included, and a null end is open.
	Lower, Upper int
	// MaxAge is how many days a row holds after its Lower date, or None.
	MaxAge int64

	cols  []column.Vector
	texts column.Arena
	files []file
	lines []int64
	index
}

// file is where the rows from first on were read.
type file struct {
	name  string
	first int
}

// Ranged returns the field by which the rows of one key are ordered, or None.
func (t *Table) Ranged() int {
	if t.Lower != None {
		return t.Lower
	}
	return t.Upper
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.lines) }

// Bytes returns about how much memory the table takes once it is indexed.
func (t *Table) Bytes() int64 {
	perRow := 32
	for _, v := range t.cols {
		if perRow += 9; v.Type.Kind == column.Text || len(v.High) > 0 {
			perRow += 8
		}
	}
	return int64(t.texts.Size()) + int64(t.Len())*int64(perRow)
}

// Add copies row r of a batch that has the table's fields.
func (t *Table) Add(b *column.Batch, r int, at fault.Place) {
	if t.cols == nil {
		t.cols = make([]column.Vector, len(t.Types))
	}
	n := t.Len()
	for c := range t.cols {
		v, x := &t.cols[c], b.Cols[c].Value(r)
		if v.Type = t.Types[c]; v.Type.Kind == column.Text {
			v.Texts, x.Text = append(v.Texts, ""), t.texts.Clone(x.Text)
		} else {
			v.Ints = append(v.Ints, 0)
		}
		if len(v.High) > 0 {
			v.High = append(v.High, 0)
		}
		if len(v.Nulls) > 0 {
			v.Nulls = append(v.Nulls, false)
		}
		v.Set(n, x)
	}
	if n == 0 || t.files[len(t.files)-1].name != at.File {
		t.files = append(t.files, file{at.File, n})
	}
	t.lines = append(t.lines, at.Line)
}

// Value returns one cell.
func (t *Table) Value(field, row int) column.Value { return t.cols[field].Value(row) }

// Place returns where a row was read.
func (t *Table) Place(row int) fault.Place {
	i := len(t.files) - 1
	for t.files[i].first > row {
		i--
	}
	return fault.Place{File: t.files[i].name, Line: t.lines[row]}
}

// Spell shows a value after a field's name, as in currency "USD".
func Spell(name string, v column.Value, t column.Type) string {
	switch {
	case v.Null:
		return "an empty " + name
	case t.Kind == column.Text:
		return name + " " + fault.Quote(v.Text)
	}
	return name + " " + string(v.Append(nil, t))
}

// spell shows some of a row's fields, passing over None.
func (t *Table) spell(row int, fields ...int) string {
	var parts []string
	for _, f := range fields {
		if f != None {
			parts = append(parts, Spell(t.Names[f], t.Value(f, row), t.Types[f]))
		}
	}
	return strings.Join(parts, ", ")
}
