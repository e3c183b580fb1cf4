package transfer

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/stream/change"
)

// bound is a comparison that every wanted row meets. A database can use its indexes on it. The rows
// that it returns are tested again, so its own rules of comparing never add one.
type bound struct {
	column int
	op     string
	value  column.Value
	of     column.Type
	// orNull also wants the rows that have no value.
	orNull bool
}

var (
	comparisons = map[expr.Op]string{expr.Eq: "=", expr.Lt: "<", expr.Le: "<=", expr.Gt: ">", expr.Ge: ">="}
	mirrored    = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
)

// conjuncts visits the parts of a condition that must all hold.
func conjuncts(e *expr.Expr, visit func(*expr.Expr)) {
	if e.Op != expr.And {
		visit(e)
		return
	}
	for _, part := range e.Args {
		conjuncts(part, visit)
	}
}

// bounds returns the parts of the filter that compare a column with a constant.
func (s *shaper) bounds() (within []bound) {
	add := func(field *expr.Expr, op string, constant *expr.Expr) {
		if field.Op != expr.Field || constant.Op != expr.Const || constant.Value.Null {
			return
		}
		b, c := bound{column: field.Slot, op: op, value: constant.Value, of: constant.Type}, s.given[field.Slot]
		if field.Type.Kind == column.Timestamp && b.of.Kind == column.Date {
			b.value, b.of = column.Value{Number: column.Int(int64(b.value.Number.Lo) * column.Day)}, field.Type
		}
		isTime := b.of == field.Type && (b.of.Kind == column.Date || b.of.Kind == column.Timestamp)
		if isTime || b.of.IsNumber() && field.Type.IsNumber() || c.Kind == change.Text && op == "=" {
			within = append(within, b)
		}
	}
	for _, o := range s.where {
		conjuncts(o.e, func(e *expr.Expr) {
			if op, compares := comparisons[e.Op]; compares {
				add(e.Args[0], op, e.Args[1])
				add(e.Args[1], mirrored[op], e.Args[0])
			} else if e.Op == expr.Between {
				add(e.Args[0], ">=", e.Args[1])
				add(e.Args[0], "<=", e.Args[2])
			}
		})
	}
	return within
}
