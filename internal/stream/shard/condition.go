package shard

import (
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// Condition picks the rows of a move. Nil picks all. It is not for concurrent use.
type Condition struct {
	text    string
	checked *expr.Expr
	columns []change.Column
	places  []int // of those that it reads
	batch   column.Batch
	cells   []change.Cell
	ev      expr.Evaluator
}

// Compile reads a condition over physical rows with some columns.
func Compile(text string, columns []change.Column) (*Condition, error) {
	if text == "" {
		return nil, nil
	}
	c := &Condition{text: text, columns: columns}
	parsed, bad := expr.Parse(text)
	if bad != nil {
		return nil, c.fault(bad.Problem, bad.Mend)
	}
	checked, errs := expr.CheckAs(parsed, scope{c}, column.Type{Kind: column.Boolean})
	if len(errs) > 0 {
		return nil, c.fault(errs[0].Problem, errs[0].Mend)
	}
	if checked.Type.Kind != column.Boolean {
		return nil, c.fault("it is not true or false", "write one such as id % 2 = 1")
	}
	c.checked = checked
	c.batch.Shape(1, len(c.places))
	return c, nil
}

func (c *Condition) fault(problem, mend string) error {
	return &fault.Error{Problem: fmt.Sprintf("in the condition %s: %s", fault.Quote(c.text), problem), Mend: mend}
}

// Holds reports whether the condition is true of a row.
func (c *Condition) Holds(row change.Row) (bool, error) {
	if c == nil {
		return true, nil
	}
	c.cells = row.Cells(c.cells)
	for slot, place := range c.places {
		t, cell := typeOf(c.columns[place]), c.cells[place]
		value, err := valueOf(t, cell)
		if err != nil {
			return false, c.fault(fmt.Sprintf("%s is %s, which is %v", c.columns[place].Name, fault.Quote(string(cell)), err), "")
		}
		c.batch.Cols[slot].Reset(t, 1)
		c.batch.Cols[slot].Set(0, value)
	}
	c.ev.Reset()
	picked := c.ev.Filter(c.checked, expr.OneSide(0, &c.batch), firstRow)
	if len(c.ev.Failures) > 0 {
		return false, c.fault(c.ev.Failures[0].Problem, c.ev.Failures[0].Mend)
	}
	return len(picked) > 0, nil
}

var firstRow = []int32{0}

func typeOf(c change.Column) column.Type {
	switch c.Kind {
	case change.Integer:
		return column.Type{Kind: column.Integer}
	case change.Decimal:
		return column.DecimalType(min(c.Scale, column.MaxDigits))
	case change.Boolean:
		return column.Type{Kind: column.Boolean}
	case change.Date:
		return column.Type{Kind: column.Date}
	case change.Timestamp, change.Instant:
		return column.Type{Kind: column.Timestamp}
	}
	return column.Type{Kind: column.Text}
}

func valueOf(t column.Type, cell change.Cell) (v column.Value, err error) {
	var whole int64
	switch text := column.String(cell); {
	case cell == nil:
		return column.Value{Null: true}, nil
	case t.Kind == column.Text:
		return column.Value{Text: text}, nil
	case t.IsNumber():
		v.Number, err = column.ParseNumber(text, int(t.Scale))
		return v, err
	case t.Kind == column.Date:
		whole, err = column.ParseDate(text)
	case t.Kind == column.Timestamp:
		whole, err = column.ParseTimestamp(text)
	case text == "true":
		whole = 1
	}
	return column.Value{Number: column.Int(whole)}, err
}

type scope struct{ *Condition }

func (s scope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	at := Find(s.columns, name)
	if at < 0 || qualifier != "" {
		return 0, 0, t, &expr.Error{Problem: "there is no column " + fault.Quote(name), Mend: fault.DidYouMean(name, Names(s.columns))}
	}
	s.places = append(s.places, at)
	return 0, len(s.places) - 1, typeOf(s.columns[at]), nil
}

func (scope) Param(name string) (column.Value, column.Type, *expr.Error) {
	return column.Value{}, column.Type{}, &expr.Error{Problem: "a move has no parameters", Mend: "write the value in place of :" + name}
}
