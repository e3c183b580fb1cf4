package plan

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// signs is a sum reduced to the sign of each thing in it, by fingerprint.
// Constant terms are left out, and constant factors count only by their sign.
type signs map[string]int

func (s signs) add(e *expr.Expr, sign int) signs {
	for _, t := range addends(e) {
		switch e, sign := t.expr, sign*t.sign; {
		case e.Op == expr.Const:
		case e.Summed() != nil:
			s.add(e.Summed(), sign)
		case (e.Op == expr.Mul || e.Op == expr.Div) && e.Args[1].Op == expr.Const:
			s.add(e.Args[0], sign*e.Args[1].Value.Number.Cmp(column.Int128{}))
		case e.Op == expr.Mul && e.Args[0].Op == expr.Const:
			s.add(e.Args[1], sign*e.Args[0].Value.Number.Cmp(column.Int128{}))
		case e.Op == expr.Cast && e.Args[0].Type.IsNumber(), e.Op == expr.Call && e.Name == "round":
			s.add(e.Args[0], sign)
		default:
			s[fingerprint(e)] += sign
		}
	}
	return s
}

// holds returns 1 if all of an amount is in s, -1 if its negation is, else 0.
func (s signs) holds(amount signs) (sign int) {
	for thing, n := range amount {
		if n == 0 {
			continue
		}
		here := cmp.Compare(s[thing]*n, 0)
		if here == 0 || here == -sign {
			return 0
		}
		sign = here
	}
	return sign
}

// opposite reports whether a pass compares the sides' amounts with opposite
// signs. Its first equality or tolerance on the amounts decides, and failing
// that its first other comparison of them.
func opposite(pass *Pass, amounts [2]signs) bool {
	conditions := slices.Concat(pass.Where, pass.Agree)
	for _, kinds := range [][]ConditionKind{{Equality, Tolerance, Percentage}, {General}} {
		for _, c := range conditions {
			if !slices.Contains(kinds, c.Kind) {
				continue
			}
			if sign := amountSigns(c.Expr, amounts); sign != 0 {
				return sign > 0
			}
		}
	}
	return false
}

// amountSigns finds a comparison of both amounts, and returns 1 if it amounts
// to left + right, -1 if to left - right, and 0 if there is none.
func amountSigns(e *expr.Expr, amounts [2]signs) int {
	if oneSided(e) {
		return 0
	}
	var sum signs
	switch e.Op {
	case expr.Eq, expr.NotDistinct, expr.Lt, expr.Le, expr.Gt, expr.Ge, expr.Between:
		// In abs(a + b) <= a / 100 the comparison that counts is the inner one.
		for _, arg := range e.Args {
			if sign := amountSigns(arg, amounts); sign != 0 {
				return sign
			}
		}
		sum = signs{}.add(e.Args[0], 1).add(e.Args[1], -1)
		return sum.holds(amounts[Left]) * sum.holds(amounts[Right])
	case expr.Add, expr.Sub:
		sum = signs{}.add(e, 1)
		return sum.holds(amounts[Left]) * sum.holds(amounts[Right])
	case expr.Not:
		return 0
	}
	for _, arg := range e.Args {
		if sign := amountSigns(arg, amounts); sign != 0 {
			return sign
		}
	}
	return 0
}
