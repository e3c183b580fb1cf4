package story

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/match"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// judge tests one row against many.
type judge struct {
	eval     expr.Evaluator
	keyer    row.Keyer
	repeated column.Batch
	same     []int32
	room     []int32
}

// against sets one row of a unit beside each row of a batch. The input lasts until the next.
func (j *judge) against(u *unit, i int, b *column.Batch) (in expr.Input) {
	j.same = column.Sized(j.same, b.Len)
	for k := range j.same {
		j.same[k] = int32(i)
	}
	j.repeated.Gather(&u.batch, j.same)
	in[u.half], in[1-u.half] = &j.repeated, b
	return in
}

// meeting returns the rows that meet a condition, until it is called again.
func (j *judge) meeting(c *plan.Condition, in expr.Input, rows []int32) []int32 {
	return match.Meeting(&j.eval, &j.room, c, in, rows)
}

// compare tests some conditions on two units.
func (v *visit) compare(a, b *unit, conditions []*plan.Condition) (checks []Check) {
	const mostPairs = 2_000_000
	if a.batch.Len > b.batch.Len {
		a, b = b, a
	}
	all := column.AllRows(nil, b.batch.Len)
	for _, c := range conditions {
		check := Check{Condition: c.Text, Met: true, Agree: slices.Contains(v.Agree, c)}
		tested := min(a.batch.Len, max(1, mostPairs/len(all)))
		for i := 0; i < tested && check.Met; i++ {
			in := v.against(a, i, &b.batch)
			if failing := column.Without(nil, all, v.meeting(c, in, all)); len(failing) > 0 {
				check.Met, check.Values = false, v.show(c, in, failing[0])
			} else if i == 0 {
				check.Values = v.show(c, in, 0)
			}
			v.eval.Reset()
		}
		// A group's rows share its equalities and its filters, and its extremes stand for the rest in a tolerance.
		if !c.Summed && c.Kind != plan.Equality && c.Kind != plan.Filter && c.Kind != plan.Tolerance {
			check.Partial = check.Met && (tested < a.batch.Len || int64(len(a.sample)) < a.count || int64(len(b.sample)) < b.count)
		}
		if !c.Implied || !check.Met {
			checks = append(checks, check)
		}
	}
	return checks
}

// show returns what a condition sees of each side in one pair.
func (v *visit) show(c *plan.Condition, in expr.Input, i int32) []Value {
	values := []Value{}
	at := func(e *expr.Expr) *string { return spell(v.eval.Eval(e, in, []int32{i}), int(i)) }
	for half, shown := range c.Shown {
		name := v.sideName(half)
		if v.Offset != nil {
			name = plan.OffsetNames[half]
		}
		var texts []string
		for _, e := range shown {
			texts = append(texts, text(at(e)))
		}
		if len(shown) == 1 {
			values = append(values, Value{name, at(shown[0])})
		} else if len(shown) > 1 {
			values = append(values, Value{name, new(strings.Join(texts, ", "))})
		}
	}
	c.Expr.Walk(func(e *expr.Expr) {
		if e.Op == expr.Call && e.Name == "similarity" {
			values = append(values, Value{e.Name, at(e)})
		}
	})
	return values
}

func text(value *string) string {
	if value == nil {
		return "null"
	}
	return *value
}

// failed returns the checks of where that were not met.
func failed(checks []Check) []Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.Met || c.Agree })
}
