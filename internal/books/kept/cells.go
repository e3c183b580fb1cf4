package kept

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/tieout/tieout/internal/column"
)

// AppendCells adds a row's fields as a JSON array of text and nulls. Values are spelled as in results,
// but an interval is its microseconds.
func AppendCells(dst []byte, fields []column.Vector, i int) []byte {
	dst = append(dst, '[')
	for slot := range fields {
		if slot > 0 {
			dst = append(dst, ',')
		}
		switch v := &fields[slot]; {
		case v.Type.Kind == column.None || v.IsNull(i):
			dst = append(dst, "null"...)
		case v.Type.Kind == column.Text:
			dst = appendJSON(dst, v.Texts[i])
		case v.Type.Kind == column.Interval:
			dst = append(strconv.AppendInt(append(dst, '"'), v.Ints[i], 10), '"')
		default:
			dst = append(v.Append(append(dst, '"'), i), '"')
		}
	}
	return append(dst, ']')
}

func appendJSON(dst []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // text always marshals
			return append(dst, quoted...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

// ParseCells reads what AppendCells wrote. A null is "".
func ParseCells(text string, into []string) ([]string, error) {
	clear(into[:cap(into)]) // a null leaves what was there
	into = into[:0]
	err := json.Unmarshal([]byte(text), &into)
	return into, err
}

// ParseCell reads one cell as a value of a type.
func ParseCell(text string, t column.Type) (v column.Value, err error) {
	var n int64
	switch {
	case text == "":
		return column.Value{Null: true}, nil
	case t.Kind == column.Text:
		return column.Value{Text: text}, nil
	case t.Kind == column.Date || t.Kind == column.Timestamp:
		n, err = column.ParseInAnyYear(text, t.Kind)
	case t.Kind == column.Boolean:
		if text == "true" {
			n = 1
		}
	default:
		v.Number, err = column.ParseNumber(text, int(t.Scale))
		return v, err
	}
	return column.Value{Number: column.Int(n)}, err
}

// Reset makes r hold n rows of a shape, with every value null.
func (r *Rows) Reset(s *Shape, n int) {
	integer, text := column.Type{Kind: column.Integer}, column.Type{Kind: column.Text}
	r.Shape = s
	r.Fields.Shape(n, len(s.Fields))
	for slot, f := range s.Fields {
		r.Fields.Cols[slot].ResetNull(f.Type, n)
	}
	r.Amount.ResetNull(s.Amount, n)
	r.Currency.ResetNull(text, n)
	r.Lines.ResetNull(text, n)
	r.Order.ResetNull(integer, n)
	r.Occurrence.ResetNull(integer, n)
	r.Optional.ResetNull(integer, n)
}

// SetCells gives row i the fields that AppendCells wrote for its shape.
func (r *Rows) SetCells(i int, text string) error {
	cells, err := ParseCells(text, nil)
	if err != nil || len(cells) != len(r.Shape.Fields) {
		return fmt.Errorf("the stored fields of a break are damaged: %s", text)
	}
	for slot, cell := range cells {
		v, err := ParseCell(cell, r.Shape.Fields[slot].Type)
		if err != nil {
			return fmt.Errorf("the stored field %s of a break is damaged: %w", r.Shape.Fields[slot].Name, err)
		}
		r.Fields.Cols[slot].Set(i, v)
	}
	return nil
}

// Name names the records of row i, as a result does.
func (r *Rows) Name(i int) string {
	if r.Lines.IsNull(i) {
		return strconv.FormatInt(r.Order.Ints[i], 10)
	}
	return r.Lines.Texts[i]
}
