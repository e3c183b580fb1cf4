package explain

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Keys spells, for some rows, the values by which a counterpart was sought.
func Keys(keys []string, eval *expr.Evaluator, p *plan.Plan, side int, rows *column.Batch, some []int32) []string {
	keys = column.Sized(keys, rows.Len)
	clear(keys)
	var values []*column.Vector
	var text []byte
	for _, key := range p.Keys {
		values = values[:0]
		for _, c := range key {
			for _, e := range c.Shown[side] {
				values = append(values, eval.Eval(e, expr.OneSide(side, rows), some))
			}
		}
		var lacking []int32
		for _, r := range some {
			text = text[:0]
			for _, v := range values {
				if !v.IsNull(int(r)) {
					text = v.Append(append(text, ", "...), int(r))
				}
			}
			if len(text) == 0 {
				lacking = append(lacking, r)
			} else {
				keys[r] = fault.Shorten(string(text[2:]), 200)
			}
		}
		if eval.Reset(); len(lacking) == 0 {
			break
		}
		some = lacking
	}
	return keys
}
