package plan

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// The engine pairs rows by a condition's operands and bounds, never by the
// condition as written. Here the two are evaluated side by side.
func TestOperandsMeanWhatWasWritten(t *testing.T) {
	const seed, rows = 1, 300
	r := rand.New(rand.NewPCG(seed, 0))
	kinds, held := map[ConditionKind]int{}, 0
	for range 3000 {
		text, sum := randomCondition(r)
		p, err := Parse("plan.yaml", fmt.Appendf(nil, `
sides:
  l: {from: l, fields: {a: decimal(1), b: integer, d: date, t: timestamp}}
  r: {from: r, fields: {a: decimal(2), b: integer, d: date, t: timestamp}}
match: {where: %q}`, text), Args{})
		if err != nil {
			continue // such as a date minus a decimal
		}
		c := p.Passes[0].Where[0]
		if kinds[c.Kind]++; c.Kind != Equality && c.Kind != Tolerance {
			continue
		}
		for side, operand := range c.Operands {
			if reads(operand) != 1<<side || operand.Type != c.Operands[Left].Type {
				t.Fatalf("seed %d: %s has the operands %v", seed, text, c.Operands)
			}
		}
		in := expr.Input{randomBatch(r, p.Sides[Left], rows), randomBatch(r, p.Sides[Right], rows)}
		var ev expr.Evaluator
		all := column.AllRows(nil, rows)
		written, left, right := ev.Eval(c.Expr, in, all), ev.Eval(c.Operands[Left], in, all), ev.Eval(c.Operands[Right], in, all)
		var distances *column.Vector
		if c.Kind == Tolerance {
			distances = ev.Eval(sum(c.Expr), in, all)
		}
		for i := range rows {
			gap := left.Number(i).Sub(right.Number(i))
			got := !left.IsNull(i) && !right.IsNull(i) && !gap.Less(c.Low) && !c.High.Less(gap)
			if want := !written.IsNull(i) && written.Ints[i] != 0; got != want {
				t.Fatalf("seed %d: %s is %v, but %s is %v", seed, text, want, describeCondition(c), got)
			}
			if !got || c.Kind != Tolerance {
				continue
			}
			held++
			// A constant that folded to 0.00 gives the written sum more places.
			gap, _ = gap.Shift(int(distances.Type.Scale - left.Type.Scale))
			if distance := distances.Number(i).Abs(); distance != gap.Abs() {
				t.Fatalf("seed %d: %s is %v apart, but %s is %v", seed, text, distance.Big(), describeCondition(c), gap.Abs().Big())
			}
		}
	}
	if kinds[Equality] < 100 || kinds[Tolerance] < 300 || held < 10_000 {
		t.Errorf("too little was compared: %v conditions by kind, %d rows within a tolerance", kinds, held)
	}
}

// randomCondition also says where in the condition its sum stands.
func randomCondition(r *rand.Rand) (text string, sum func(*expr.Expr) *expr.Expr) {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	atoms := []string{"l.a", "l.b", "r.a", "r.b", "-l.a", "-r.b", "l.b * 2", "0.25", "1"}
	bounds := []string{"0", "1", "2", "0.5", "0.125", "-1", "-0.333"}
	switch r.IntN(4) {
	case 0:
		atoms = []string{"l.d", "r.d", "(l.d - r.d)", "(r.d - l.d)", "l.b", "r.b", "1"}
	case 1:
		atoms = []string{"l.t", "r.t", "(l.t - r.t)", "(r.t - l.d)", "r.d", "interval '12 hours'"}
		bounds = []string{"interval '0 days'", "interval '12 hours'", "interval '2 days'", "interval '-1 day'"}
	}
	var tree func(depth int) string
	tree = func(depth int) string {
		if depth == 0 {
			return pick(atoms...)
		}
		return pick("", "", "", "-") + "(" + tree(r.IntN(depth)) + pick(" + ", " - ", " - ") + tree(r.IntN(depth)) + ")"
	}
	s := tree(3)
	switch r.IntN(5) {
	case 0:
		return s + " = " + pick(tree(1), pick(bounds...)), nil
	case 1:
		return s + " between " + pick(bounds...) + " and " + pick(bounds...), func(e *expr.Expr) *expr.Expr { return e.Args[0] }
	case 2:
		return pick(bounds...) + pick(" >= ", " > ") + "abs(" + s + ")", func(e *expr.Expr) *expr.Expr { return e.Args[1].Args[0] }
	}
	return "abs(" + s + ")" + pick(" <= ", " < ") + pick(bounds...), func(e *expr.Expr) *expr.Expr { return e.Args[0].Args[0] }
}

// randomBatch holds small values, so that many land on a bound.
func randomBatch(r *rand.Rand, s *Side, rows int) *column.Batch {
	b := &column.Batch{}
	b.Shape(rows, len(s.Fields))
	for slot, f := range s.Fields {
		unit := [...]int64{1, 5, 25}[f.Type.Scale]
		if f.Type.Kind == column.Timestamp {
			unit = column.Day / 2
		}
		b.Cols[slot].Reset(f.Type, rows)
		for i := range rows {
			b.Cols[slot].Set(i, column.Value{Null: r.IntN(20) == 0, Number: column.Int((r.Int64N(7) - 3) * unit)})
		}
	}
	return b
}
