package plan

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/likeness"
)

// acrossSides gives c the two arguments of a call, if they read a side each.
func (c *Condition) acrossSides(call *expr.Expr) (first int, ok bool) {
	first, ok = soleSide(call.Args[0])
	if second, sole := soleSide(call.Args[1]); !ok || !sole || c.Summed || first == second {
		return 0, false
	}
	for i, arg := range call.Args {
		c.Operands[first^i], c.Shown[first^i] = arg, []*expr.Expr{arg}
	}
	return first, true
}

// asContains recognises the tests that hold only if one side's text is found in the other's.
func asContains(c *Condition) bool {
	call := c.Expr
	if call.Op == expr.Gt && isCall(call.Args[0], "strpos") && isZero(call.Args[1]) {
		call = must(expr.BuildCall("contains", call.Args[0].Args...))
	}
	if call.Op != expr.Call || !slices.Contains([]string{"contains", "contains_word", "starts_with", "ends_with"}, call.Name) {
		return false
	}
	side, ok := c.acrossSides(call)
	if !ok {
		return false
	}
	// Empty text is null in an equality, and here too: it is in every text, and says nothing.
	part := must(expr.BuildCall("nullif", call.Args[1], expr.Constant(column.Value{}, textType)))
	c.Kind, c.Side, c.Expr = Contains, side, must(expr.BuildCall(call.Name, call.Args[0], part))
	return true
}

// asSimilar recognises similarity(a, b) >= t.
func (l *loader) asSimilar(c *Condition) bool {
	e := c.Expr
	if !slices.Contains([]expr.Op{expr.Ge, expr.Gt, expr.Le, expr.Lt, expr.Eq}, e.Op) {
		return false
	}
	score, bound := e.Args[0], e.Args[1]
	if e.Op == expr.Le || e.Op == expr.Lt {
		score, bound = bound, score
	}
	if !isCall(score, "similarity") || constant(bound) == nil {
		return false
	}
	least := roundInward(constant(bound), score.Type, -1, e.Op == expr.Gt || e.Op == expr.Lt)
	if least.Sign() <= 0 || !least.IsInt64() {
		return false
	}
	if _, ok := c.acrossSides(score); !ok {
		return false
	}
	if least.Int64() > likeness.Same {
		l.warn(c.Place, "no pair can meet "+excerpt(c.Text), "a similarity is from 0 to 1, so write 0.8 for 80%")
	}
	c.Kind, c.Least = Similar, int(min(least.Int64(), likeness.Same))
	c.Distance = must(expr.Build(expr.Sub, expr.Constant(column.Value{Number: column.Int(likeness.Same)}, score.Type), score))
	return true
}
