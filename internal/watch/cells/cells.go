// Package cells turns the rows of changes into typed batches for expressions, and values back into cells.
package cells

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// looseScale is for a decimal whose column states no scale.
const looseScale = 12

// TypeOf returns the type that a column has in expressions. Floats, times of day, bytes and documents are text, which can be cast.
func TypeOf(c change.Column) column.Type {
	switch c.Kind {
	case change.Boolean:
		return column.Type{Kind: column.Boolean}
	case change.Integer:
		return column.Type{Kind: column.Integer}
	case change.Decimal:
		if c.Size == 0 && c.Scale == 0 {
			return column.DecimalType(looseScale)
		}
		return column.DecimalType(min(max(c.Scale, 0), column.MaxDigits))
	case change.Date:
		return column.Type{Kind: column.Date}
	case change.Timestamp, change.Instant:
		return column.Type{Kind: column.Timestamp}
	}
	return column.Type{Kind: column.Text}
}

// ColumnOf returns the column that holds the values of a type. An interval is text.
func ColumnOf(name string, t column.Type) change.Column {
	switch t.Kind {
	case column.Boolean:
		return change.Column{Name: name, Kind: change.Boolean}
	case column.Integer:
		return change.Column{Name: name, Kind: change.Integer}
	case column.Decimal:
		return change.Column{Name: name, Kind: change.Decimal, Size: column.MaxDigits, Scale: int(t.Scale)}
	case column.Date:
		return change.Column{Name: name, Kind: change.Date}
	case column.Timestamp:
		return change.Column{Name: name, Kind: change.Timestamp}
	}
	return change.Column{Name: name, Kind: change.Text}
}

// Find returns the place of a column, or -1. Letter case counts only if it tells two apart.
func Find(columns []change.Column, name string) int {
	at := change.Find(columns, name)
	for i := 0; at < 0 && i < len(columns); i++ {
		if strings.EqualFold(columns[i].Name, name) {
			at = i
		}
	}
	return at
}

// Parse reads a cell as a type. Text shares the cell's bytes, and is null if it is empty.
func Parse(cell change.Cell, t column.Type) (v column.Value, err error) {
	text := column.String(cell)
	var whole int64
	switch {
	case text == "":
		return column.Value{Null: true}, nil
	case t.Kind == column.Text:
		return column.Value{Text: text}, nil
	case t.Kind == column.Date:
		whole, err = column.ParseDate(text)
	case t.Kind == column.Timestamp:
		whole, err = column.ParseTimestamp(text)
	case t.Kind == column.Boolean && (text == "true" || text == "1"):
		whole = 1
	case t.Kind == column.Boolean:
		if text != "false" && text != "0" {
			err = column.ErrSyntax
		}
	default:
		v.Number, err = column.ParseNumber(text, int(t.Scale))
		return v, err
	}
	return column.Value{Number: column.Int(whole)}, err
}

// Append adds a value to a row, spelled as ColumnOf's kind says.
func Append(r change.Row, v column.Value, t column.Type) change.Row {
	if v.Null || t.Kind == column.None {
		return change.AppendNull(r)
	}
	var room [64]byte
	text := column.String(v.Append(room[:0], t))
	if t.Kind == column.Timestamp {
		text = column.TrimFraction(strings.Replace(text, "T", " ", 1))
	}
	return change.Append(r, text)
}

// Field is a column that is wanted, and the type to read it as.
type Field struct {
	Name string
	Type column.Type
}

// Bad is a cell that is no value of its type.
type Bad struct {
	Row     int
	Problem string
}

// Loader fills batches. It serves one goroutine.
type Loader struct {
	Fields []Field
	// Parse, if it is set, takes the place of the package's. It is given the field's place.
	Parse func(field int, cell change.Cell) (column.Value, error)

	places map[*change.Schema][]int
	cells  []change.Cell
}

// Load makes cols, one for each field, hold n rows. Those of an empty row are null, as are a column that its
// schema lacks and a bad cell. Text shares the rows' bytes.
func (l *Loader) Load(cols []column.Vector, n int, row func(i int) (*change.Schema, change.Row)) (bad []Bad) {
	for f, field := range l.Fields {
		cols[f].Reset(field.Type, n)
	}
	var last *change.Schema
	var places []int
	for i := range n {
		schema, r := row(i)
		if l.cells = r.Cells(l.cells); len(r) > 0 && schema != last {
			last, places = schema, l.placesIn(schema)
		}
		for f, field := range l.Fields {
			var cell change.Cell
			if len(r) > 0 && places[f] >= 0 {
				cell = l.cells[places[f]]
			}
			v, err := l.parse(f, cell)
			if err != nil {
				v = column.Value{Null: true}
				bad = append(bad, Bad{i, fmt.Sprintf("%s is %s, which cannot be read as %s: %v", field.Name, fault.Quote(string(cell)), field.Type, err)})
			}
			cols[f].Set(i, v)
		}
	}
	return bad
}

func (l *Loader) parse(field int, cell change.Cell) (column.Value, error) {
	if l.Parse != nil {
		return l.Parse(field, cell)
	}
	return Parse(cell, l.Fields[field].Type)
}

func (l *Loader) placesIn(s *change.Schema) []int {
	places, ok := l.places[s]
	if !ok {
		for _, field := range l.Fields {
			places = append(places, Find(s.Columns, field.Name))
		}
		if l.places == nil {
			l.places = map[*change.Schema][]int{}
		}
		l.places[s] = places
	}
	return places
}
