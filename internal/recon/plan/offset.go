package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// OffsetNames are what an offset pass calls its row of positive amount, and its row of negative.
var OffsetNames = [2]string{"plus", "minus"}

// offsetPass reads a pass in which two rows of one side cancel.
func (l *loader) offsetPass(pass *Pass, m *settings) {
	l.refuseKeys(m, "a pass with offset", "shape", "subset", "group_by", "max_steps", "agree", "except")
	n, names := m.get("offset"), []string{l.sides[Left].side.Name, l.sides[Right].side.Name}
	name := strings.TrimSpace(l.text(n, "offset"))
	index := slices.Index(names, name)
	if index < 0 {
		if name != "" && l.sidesKnown {
			l.fail(l.place(n), "there is no side "+fault.Quote(name), l.suggest(name, names, "name the side whose rows cancel each other: "+series(names, "or")))
		}
		return
	}
	s := l.sides[index]
	pass.Offset = s.side
	where := l.need(m, "where", "add where: with what a row and its reversal share, such as plus.ref = minus.ref")
	pass.Where, _ = l.conditionList(where, "where", func() conditionScope { return &offsetScope{&pairScope{loader: l}, s} })
	if s.amount.node == nil && !s.open {
		l.fail(l.place(n), fmt.Sprintf("rows cancel by their amounts, and %s has none", name), "give the side an amount:")
	}
	if s.side.Amount == nil || !s.side.Amount.Type.IsNumber() || l.errors.count > 0 {
		return
	}
	plus, minus, zero := onSide(s.side.Amount, Left), onSide(s.side.Amount, Right), expr.Constant(column.Value{}, s.side.Amount.Type)
	for _, c := range []*Condition{
		{Origin: Origin{Text: "the amount of plus is positive"}, Expr: must(expr.Build(expr.Gt, plus, zero))},
		{Origin: Origin{Text: "the amounts cancel"}, Expr: must(expr.Build(expr.Eq, plus, must(expr.Build(expr.Neg, minus))))},
	} {
		c.Place, c.Implied = pass.Place, true
		l.classify(c)
		pass.Where = append(pass.Where, c)
	}
	if c := s.side.Currency; c != nil {
		pass.Where = append(pass.Where, sameCurrency(pass, onSide(c, Left), onSide(c, Right)))
	}
}

// onSide returns an expression of one side as an offset pass reads it.
func onSide(e *expr.Expr, side int) *expr.Expr {
	return e.Replace(func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.Field {
			return nil
		}
		return expr.FieldRef(OffsetNames[side], e.Name, side, e.Slot, e.Type)
	})
}

// offsetScope resolves plus.field and minus.field.
type offsetScope struct {
	*pairScope
	of *sideScope
}

func (o *offsetScope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	if side = slices.Index(OffsetNames[:], qualifier); side < 0 {
		field := expr.FieldRef("", name, 0, 0, t)
		return 0, noSlot, t, &expr.Error{
			Problem: fmt.Sprintf("this pass compares two rows of %s, and must say which it means", o.of.side.Name),
			Mend:    fmt.Sprintf("write plus.%s for the row of positive amount, or minus.%[1]s for the row of negative", field),
		}
	}
	slot, t, err = o.of.lookUp(name)
	o.unsure = o.unsure || t.Kind == column.None
	return side, slot, t, err
}
