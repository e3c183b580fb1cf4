package plan

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// guideSubsets picks the narrowest condition in which each row counts for itself.
func (l *loader) guideSubsets(pass *Pass) {
	s, kinds := pass.Subset, []ConditionKind{Equality, Tolerance, Percentage}
	guides := slices.DeleteFunc(slices.Clone(pass.Where), func(c *Condition) bool {
		return !slices.Contains(kinds, c.Kind) || !c.Summed || !isLinear(c.Operands[s.Side])
	})
	if len(guides) == 0 {
		guides = append(guides, l.looseGuide(pass))
	}
	// Most subsets of one size share a count of items, and few an amount.
	amounts := l.amounts()
	breadth := func(c *Condition) int {
		if amountSigns(c.Expr, amounts) == 0 {
			return len(kinds) + slices.Index(kinds, c.Kind)
		}
		return slices.Index(kinds, c.Kind)
	}
	s.Guide = slices.MinFunc(guides, func(a, b *Condition) int { return breadth(a) - breadth(b) })
	with := func(row func(of, zero *expr.Expr) *expr.Expr) *expr.Expr {
		return s.Guide.Operands[s.Side].Replace(func(e *expr.Expr) *expr.Expr {
			if e.Summed() == nil {
				return nil
			}
			return row(e.Summed(), expr.Constant(column.Value{}, e.Type))
		})
	}
	var eval expr.Evaluator
	s.Base = eval.Eval(with(func(_, zero *expr.Expr) *expr.Expr { return zero }), expr.Input{}, []int32{0}).Number(0)
	s.Weight = with(func(of, zero *expr.Expr) *expr.Expr { return must(expr.BuildCall("coalesce", of, zero)) })
	s.Weight = must(expr.Build(expr.Sub, s.Weight, expr.Constant(column.Value{Number: s.Base}, s.Weight.Type)))
}

// isLinear reports whether e only adds and subtracts constants, and sums times constants.
func isLinear(e *expr.Expr) bool {
	switch {
	case e.Summed() != nil:
		return true
	case e.Op == expr.Const:
		return !e.Value.Null
	case e.Op == expr.Mul && e.Args[0].Op != expr.Const && e.Args[1].Op != expr.Const:
		return false
	case e.Op == expr.Add, e.Op == expr.Sub, e.Op == expr.Neg, e.Op == expr.Mul, widens(e):
		return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !isLinear(arg) })
	}
	return false
}

// looseGuide returns a guide that every fitting subset meets, where no condition can be one as it is written.
func (l *loader) looseGuide(pass *Pass) *Condition {
	for _, c := range pass.Where {
		if e := looseBand(c.Expr, pass.Subset.Side); c.Summed && e != nil {
			if guide := (&Condition{Origin: c.Origin, Expr: e, Summed: true}); l.asTolerance(guide) && isLinear(guide.Operands[pass.Subset.Side]) {
				return guide
			}
		}
	}
	many, one := l.sides[pass.Subset.Side].side.Name, l.sides[1-pass.Subset.Side].side.Name
	mend := fmt.Sprintf("add a condition such as sum(%s.FIELD) = %s.FIELD, or abs(sum(%[1]s.FIELD) - %[2]s.FIELD) <= 0.05", many, one)
	if len(pass.Totals[pass.Subset.Side]) == 0 {
		l.fail(pass.Place, fmt.Sprintf("the pass %s has no sum(…) that says which subsets fit", fault.Quote(pass.Name)), mend)
	} else {
		l.warn(pass.Place, fmt.Sprintf("the pass %s has no equality or tolerance on a sum to search by, so it tries every subset, and soon runs out of steps", fault.Quote(pass.Name)), mend)
	}
	zero := expr.Constant(column.Value{}, column.Type{Kind: column.Integer})
	return &Condition{Origin: Origin{Text: "subset", Place: pass.Place}, Kind: Equality, Operands: [2]*expr.Expr{zero, zero}}
}
