package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// term is something that a sum adds, or with sign -1 subtracts.
type term struct {
	sign int
	expr *expr.Expr
}

// terms takes e apart at + and -, and stops at what whole accepts.
func terms(into []term, e *expr.Expr, sign int, whole func(*expr.Expr) bool) []term {
	switch {
	case whole(e):
	case e.Op == expr.Add:
		return terms(terms(into, e.Args[0], sign, whole), e.Args[1], sign, whole)
	case e.Op == expr.Sub:
		return terms(terms(into, e.Args[0], sign, whole), e.Args[1], -sign, whole)
	case e.Op == expr.Neg:
		return terms(into, e.Args[0], -sign, whole)
	}
	return append(into, term{sign, e})
}

// addends takes e apart as far as it goes.
func addends(e *expr.Expr) []term { return terms(nil, e, 1, func(*expr.Expr) bool { return false }) }

// Which sides an expression reads, as bits.
const (
	readsNeither = 0
	readsLeft    = 1 << Left
	readsRight   = 1 << Right
	readsBoth    = readsLeft | readsRight
)

func reads(e *expr.Expr) (sides int) {
	left, right := e.Sides()
	if left {
		sides |= readsLeft
	}
	if right {
		sides |= readsRight
	}
	return sides
}

func oneSided(e *expr.Expr) bool { return reads(e) != readsBoth }

func isZero(e *expr.Expr) bool {
	return e.Op == expr.Const && !e.Value.Null && e.Type.IsNumber() && e.Value.Number == column.Int128{}
}

// difference is a sum over both sides, rewritten as sign * (left - right).
type difference struct {
	sign     int
	operands [2]*expr.Expr // of one type
	shown    [2][]*expr.Expr
}

// separate sorts a sum's terms by side. It fails if a term reads both sides,
// if a side has none, or if the regrouped terms do not type.
func separate(all []term) (d difference, ok bool) {
	var bySide [2][]term
	var constants []term
	for _, t := range all {
		switch reads(t.expr) {
		case readsLeft:
			bySide[Left] = append(bySide[Left], t)
		case readsRight:
			bySide[Right] = append(bySide[Right], t)
		case readsBoth:
			return d, false
		default:
			if !isZero(t.expr) {
				constants = append(constants, t)
			}
		}
	}
	for side, own := range bySide {
		if own == nil {
			return d, false
		}
		// A date cannot be negated, so it has to lead.
		if i := slices.IndexFunc(own, func(t term) bool { return isInstant(t.expr.Type) }); i > 0 {
			own[0], own[i] = own[i], own[0]
		}
		shown := total(own, own[0].sign)
		if shown == nil {
			return d, false
		}
		d.shown[side] = []*expr.Expr{shown}
	}
	d.sign = bySide[Left][0].sign
	d.operands, ok = alike(total(bySide[Left], d.sign), total(append(bySide[Right], constants...), -d.sign))
	return d, ok
}

func isInstant(t column.Type) bool { return t.Kind == column.Date || t.Kind == column.Timestamp }

// total builds sign times the sum of some terms, or nil if that does not type.
func total(all []term, sign int) *expr.Expr {
	var sum *expr.Expr
	for _, t := range all {
		var err *expr.Error
		switch adds := t.sign == sign; {
		case sum == nil && adds:
			sum = t.expr
		case sum == nil:
			sum, err = expr.Build(expr.Neg, t.expr)
		case adds:
			sum, err = expr.Build(expr.Add, sum, t.expr)
		default:
			sum, err = expr.Build(expr.Sub, sum, t.expr)
		}
		if err != nil {
			return nil
		}
	}
	return sum
}

// alike widens two operands to one type.
func alike(left, right *expr.Expr) (operands [2]*expr.Expr, ok bool) {
	if left == nil || right == nil {
		return operands, false
	}
	t, ok := expr.Common(left.Type, right.Type)
	if !ok {
		return operands, false
	}
	return [2]*expr.Expr{expr.Widen(left, t), expr.Widen(right, t)}, true
}

// fingerprint is the same for two expressions that compute the same thing in
// the same way, whether or not their fields are qualified.
func fingerprint(e *expr.Expr) string {
	var b strings.Builder
	e.Walk(func(e *expr.Expr) {
		if e.Op == expr.Field {
			fmt.Fprintf(&b, "%d.%d;", e.Side, e.Slot)
		} else {
			fmt.Fprintf(&b, "%d %s %d %s %#v;", e.Op, e.Name, len(e.Args), e.Type, e.Value)
		}
	})
	return b.String()
}
