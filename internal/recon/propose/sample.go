package propose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/cause"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

const (
	sampleRows = 20_000 // on a side
	mostLabels = 8      // on a side
	noDay      = 1 << 40
)

// sample is some rows of a pool, in which to look for patterns.
type sample struct {
	*outline
	sides [2]sampledSide
	// key is the plan's most telling equality of labels, or nil.
	key  *plan.Condition
	eval expr.Evaluator
}

type sampledSide struct {
	batch  column.Batch
	all    []int32
	items  []item // of each row
	labels []*label
	date   *expr.Expr // the one that the items have, or nil
}

// item is a row, or a group of them.
type item struct {
	label, currency string
	amount, day     int64
}

// label is a text or a whole number that rows have.
type label struct {
	*expr.Expr
	values   []string // "" for a null
	variety  float64  // the share of its values that no earlier row has
	distinct int
	isKey    bool
}

// parse makes a batch of rows that are spelled as in a result.
func (o *outline) parse(b *column.Batch, side int, rows [][]string) error {
	s := o.plan.Sides[side]
	b.Shape(len(rows), len(s.Fields)+len(s.Totals))
	for _, slot := range o.slots[side] {
		v, t := &b.Cols[slot], s.Fields[slot].Type
		v.Reset(t, len(rows))
		for i, cells := range rows {
			value, err := parseValue(cells[slot], t)
			if v.Set(i, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func parseValue(cell string, t column.Type) (v column.Value, err error) {
	var n int64
	switch {
	case cell == "" || t.Kind == column.Text:
		return column.Value{Text: cell, Null: cell == ""}, nil
	case t.IsNumber():
		v.Number, err = column.ParseNumber(cell, int(t.Scale))
		return v, err
	case t.Kind == column.Interval:
		v.Number, err = column.ParseNumber(strings.TrimSuffix(cell, " seconds"), 6)
		return v, err
	case t.Kind == column.Date:
		n, err = column.ParseDate(cell)
	case t.Kind == column.Timestamp:
		n, err = column.ParseTimestamp(cell)
	case cell == "true":
		n = 1
	}
	return column.Value{Number: column.Int(n)}, err
}

func newSample(o *outline, rows [2][][]string) *sample {
	s := &sample{outline: o}
	for side := range s.sides {
		_ = o.parse(&s.sides[side].batch, side, rows[side]) // they were parsed as they were written
		s.sides[side].all = column.AllRows(nil, len(rows[side]))
	}
	var variety float64
	for _, base := range o.bases[:min(len(o.bases), 1)] {
		for _, c := range base.Where {
			if !o.isLabel(c) {
				continue
			}
			if v := max(s.label(plan.Left, c.Operands[plan.Left]).variety, s.label(plan.Right, c.Operands[plan.Right]).variety); s.key == nil || v > variety+0.2 {
				s.key, variety = c, v
			}
		}
	}
	for side := range s.sides {
		s.findLabels(side)
		s.findItems(side)
	}
	return s
}

// values evaluates an expression of one side, which may be nil, on all its rows.
func (s *sample) values(side int, e *expr.Expr) *column.Vector {
	if e == nil {
		return nil
	}
	var in expr.Input
	in[side] = &s.sides[side].batch
	return s.eval.Eval(e, in, s.sides[side].all)
}

func (s *sample) label(side int, e *expr.Expr) *label {
	l, v, seen, filled := &label{Expr: e}, s.values(side, e), map[string]bool{}, 0
	for i := range s.sides[side].all {
		if l.values = append(l.values, textAt(v, i)); l.values[i] != "" {
			seen[l.values[i]], filled = true, filled+1
		}
	}
	l.distinct, l.variety = len(seen), float64(len(seen))/float64(max(filled, 1))
	return l
}

func (s *sample) findLabels(side int) {
	own, planned := &s.sides[side], s.plan.Sides[side]
	money := row.Fields(side, planned.Amount, planned.Currency, s.amounts[side])
	for _, slot := range s.slots[side] {
		f := planned.Fields[slot]
		e := expr.FieldRef("", f.Name, side, slot, f.Type)
		if f.Type.Kind != column.Text && f.Type.Kind != column.Integer || slices.Contains(money, slot) || s.key != nil && s.spell(s.key.Operands[side]) == s.spell(e) {
			continue
		}
		if l := s.label(side, e); l.variety > 0 {
			own.labels = append(own.labels, l)
		}
	}
	slices.SortStableFunc(own.labels, func(a, b *label) int { return cmp.Compare(b.variety, a.variety) })
	if s.key != nil {
		own.labels = slices.Insert(own.labels, 0, s.label(side, s.key.Operands[side]))
		own.labels[0].isKey = true
	}
	own.labels = own.labels[:min(len(own.labels), mostLabels)]
}

func (s *sample) findItems(side int) {
	own, planned := &s.sides[side], s.plan.Sides[side]
	var compared []int
	for c := range s.gauges {
		compared = append(compared, row.Fields(side, c.Expr)...)
	}
	for _, slot := range s.slots[side] {
		f := planned.Fields[slot]
		if (f.Type.Kind == column.Date || f.Type.Kind == column.Timestamp) && (own.date == nil || slices.Contains(compared, slot)) {
			if own.date = cause.DateOf(expr.FieldRef("", f.Name, side, slot, f.Type)); slices.Contains(compared, slot) {
				break
			}
		}
	}
	amounts, days := s.values(side, s.scaled[side]), s.values(side, own.date)
	var currencies *column.Vector
	if s.plan.Sides[1-side].Currency != nil {
		currencies = s.values(side, planned.Currency)
	}
	for i := range own.all {
		it := item{currency: textAt(currencies, i), day: noDay}
		if amounts != nil && !amounts.IsNull(i) {
			it.amount = amounts.Ints[i]
		}
		if days != nil && !days.IsNull(i) {
			it.day = days.Ints[i]
		}
		own.items = append(own.items, it)
	}
}

// labelled returns the rows that have a label, once it has been tidied.
func (s *sampledSide) labelled(l *label, tidy func(string) string) (items []item) {
	if l == nil {
		return s.items
	}
	for i, it := range s.items {
		if it.label = l.values[i]; tidy != nil {
			it.label = tidy(it.label)
		}
		if it.label != "" {
			items = append(items, it)
		}
	}
	return items
}

// text spells a label as an expression of type text.
func (s *sample) text(l *label) string {
	if l.Type.Kind == column.Text {
		return s.spell(l.Expr)
	}
	return "cast(" + s.spell(l.Expr) + " as text)"
}
