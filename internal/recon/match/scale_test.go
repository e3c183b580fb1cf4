package match

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
)

// A pair outside a percentage's band is never looked at, so every pair that meets it must be inside.
func TestAPercentageHidesNoPair(t *testing.T) {
	const rows = 20_000
	rng := rand.New(rand.NewPCG(1, 0))
	for _, text := range []string{
		"abs(a - b) <= a * 0.01", "abs(a - b) <= abs(b) * 0.9", "abs(a + b) < abs(a) * 0.029 + 0.30", "abs(a - b - 0.3) <= abs(a) / 200",
		"abs(a - b) <= greatest(5, abs(b) / 100)", "abs(a - b) <= round(abs(a) * 0.006, 0)", "abs(a - b) * 100 <= least(abs(a), abs(b))",
		"abs(a - b) / abs(a) <= 0.05", "abs((a - b) / b) * 100 <= 3", "abs(a / b - 1) <= 0.02", "b / a between 0.5 and 1.4", "a / b between -1.1 and -0.9",
		"b between a * 0.97 and a", "a between -b * 0.9 and -b * 1.2", "a - b between 0 and a * 0.03", "a between b / 3 and b / 0.7",
	} {
		p, err := plan.Parse("plan.yaml", fmt.Appendf(nil, "sides: {l: {from: l, fields: {a: decimal(2)}}, r: {from: r, fields: {b: decimal(2)}}}\nmatch: {where: %q}", text), plan.Args{})
		if err != nil || p.Passes[0].Where[0].Kind != plan.Percentage {
			t.Fatalf("%s is no percentage: %v", text, err)
		}
		c := p.Passes[0].Where[0]
		in := expr.Input{{Len: rows, Cols: make([]column.Vector, 1)}, {Len: rows, Cols: make([]column.Vector, 1)}}
		for _, b := range in {
			b.Cols[0].Reset(column.DecimalType(2), rows)
		}
		for r := range rows {
			size, places := int64(1)<<rng.IntN(40), 14*rng.IntN(2)
			a := rng.Int64N(2*size) - size
			reach := size>>rng.IntN(9) + 2
			for side, x := range [2]int64{a, (a + rng.Int64N(2*reach) - reach) * (1 - 2*rng.Int64N(2))} {
				wide, _ := column.Int(x).Shift(places)
				in[side].Cols[0].SetNumber(r, wide)
			}
		}
		var eval expr.Evaluator
		s, met := newScale(c), eval.Filter(c.Expr, in, column.AllRows(nil, rows))
		left, right := eval.Eval(c.Operands[0], in, met), eval.Eval(c.Operands[1], in, met)
		for _, r := range met {
			a, b := left.Number(int(r)), right.Number(int(r))
			if !within(s.place(a), s.place(b), s.low, s.high) || reachOf(c, a).Less(a.Sub(b).Abs()) || reachOf(c, b).Less(a.Sub(b).Abs()) {
				t.Fatalf("%s holds for the operands %v and %v, which would not be tried", text, a.Big(), b.Big())
			}
		}
		if len(met) < rows/100 {
			t.Errorf("only %d pairs meet %s", len(met), text)
		}
	}
}
