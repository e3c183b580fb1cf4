package daily

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/row"
)

// fit says where rows of an earlier shape have the fields of today's plan.
type fit struct {
	shape *kept.Shape
	from  []int // by today's slot; -1 for a field that is null in them
}

// fitOf refuses a plan that would match a shape's rows on values that they do not have. Fields go by name.
func (m *matching) fitOf(side int, old *kept.Shape, id string) (*fit, error) {
	planned, f := m.plan.Sides[side], &fit{shape: old}
	needed := slices.Concat(match.Fields(m.plan, side), row.Fields(side, planned.Amount, planned.Currency))
	for slot, field := range planned.Fields {
		from, name := old.Slot(field.Name), fault.Quote(field.Name)
		switch isNeeded := slices.Contains(needed, slot); {
		case from < 0 && isNeeded:
			return nil, m.misfit(id, fmt.Sprintf("has no field %s, which the plan now matches or counts by", name), "keep the field's old name, or use it only once those breaks have ended")
		case from < 0:
		case !converts(old.Fields[from].Type, field.Type):
			return nil, m.misfit(id, fmt.Sprintf("has %s as %s, which the plan now makes %s", name, old.Fields[from].Type, field.Type), "keep the old type")
		case isNeeded && field.Type.Kind == column.Timestamp && old.TimeZone != m.plan.TimeZone:
			return nil, m.misfit(id, fmt.Sprintf("has %s on the clock of another timezone", name), "keep the old timezone")
		}
		f.from = append(f.from, from)
	}
	return f, nil
}

func converts(from, to column.Type) bool {
	return from.Kind == to.Kind || from.IsNumber() && to.IsNumber() || from.Kind == column.Date && to.Kind == column.Timestamp
}

func (m *matching) fill(rows *kept.Rows, i int, f *fit, cells []string, id string) error {
	for slot, from := range f.from {
		if from < 0 {
			continue
		}
		field := &rows.Shape.Fields[slot]
		v, err := kept.ParseCell(cells[from], field.Type)
		if err != nil {
			return m.misfit(id, fmt.Sprintf("has %s = %s, which does not fit %s", fault.Quote(field.Name), cells[from], field.Type), "keep the old type")
		}
		rows.Fields.Cols[slot].Set(i, v)
	}
	return nil
}

// value is what the books say that a break is worth.
type value struct{ id, amount, currency string }

// checkValues refuses a plan that would match or write off breaks at other values than the books report and pay.
func (m *matching) checkValues(eval *expr.Evaluator, side int, fields *column.Batch, values []value) error {
	eval.Reset()
	planned, rows := m.plan.Sides[side], column.AllRows(nil, len(values))
	speller := func(e *expr.Expr) func(int) string {
		if e == nil {
			return func(int) string { return "" }
		}
		v := eval.Eval(e, expr.OneSide(side, fields), rows)
		return func(i int) string { return books.Storable(string(v.Append(nil, i))) }
	}
	differs := func(id, what, was, now string) error {
		return m.misfit(id, fmt.Sprintf("has the %s %s, which the plan now makes %s", what, cmp.Or(was, "empty"), cmp.Or(now, "empty")),
			"keep "+what+": as it was, and change new rows by a set rule, which leaves open ones alone")
	}
	amount, currency := speller(planned.Amount), speller(planned.Currency)
	for i, was := range values {
		if now := amount(i); column.TrimFraction(now) != column.TrimFraction(was.amount) {
			return differs(was.id, "amount", was.amount, now)
		}
		if now := currency(i); now != was.currency {
			return differs(was.id, "currency", was.currency, now)
		}
	}
	return nil
}

func (m *matching) misfit(id, problem, mend string) error {
	return &fault.Error{
		Place:   fault.Place{File: m.plan.File},
		Problem: fmt.Sprintf("the plan of %s no longer fits its open rows: break %s %s", m.run.Date, id, problem),
		Mend:    mend + "; or first match or write off the open breaks, or give the plan a new name to start afresh",
	}
}
