package verify

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

func conditionsOf(pass *plan.Pass) []*plan.Condition { return slices.Concat(pass.Where, pass.Agree) }

// sidesOf returns the sides that the two halves of a pass's conditions read.
func (a *audit) sidesOf(pass *plan.Pass) [2]*side {
	if pass.Offset != nil {
		return [2]*side{a.sides[pass.Offset.Index], a.sides[pass.Offset.Index]}
	}
	return a.sides
}

// conditionLayout packs a side's rows so that their leading part is what the passes read.
func (a *audit) conditionLayout(s *replay.Side) *row.Layout {
	layout := row.NewLayout(s.Program.Columns, s.Program.Types)
	for _, pass := range a.Plan.Passes {
		for half, of := range a.sidesOf(pass) {
			for _, c := range conditionsOf(pass) {
				if of.Side == s {
					layout.PlaceFields(half, c.Expr)
				}
			}
		}
	}
	layout.Finish()
	return layout
}

// pairs gathers pairs of packed rows, so that a condition is worked out for many at once.
type pairs struct {
	sides    [2]*side
	records  [2]wire.Window
	decoders [2]row.Decoder
}

func (p *pairs) full() bool { return p.records[0].Full() || p.records[1].Full() }

// unpack returns the rows, with no totals, and their numbers. They last until reset.
func (p *pairs) unpack() (in expr.Input, all []int32) {
	for half, s := range p.sides {
		in[half] = p.decoders[half].Decode(s.layout, s.layout.Leading(), p.records[half].Records)
		for t, of := range s.Totals {
			in[half].Cols[len(s.Fields)+t].ResetNull(of, in[half].Len)
		}
	}
	return in, p.decoders[0].All()
}

func (p *pairs) reset() {
	p.records[0].Reset()
	p.records[1].Reset()
}

// failing returns those of the pairs that do not meet a condition. One that cannot be worked out is not met.
func (c *checker) failing(condition *plan.Condition, in expr.Input, rows []int32) (failed []int32) {
	if condition.Kind != plan.Equality && condition.Kind != plan.Tolerance {
		return column.Without(nil, rows, c.eval.Filter(condition.Expr, in, rows))
	}
	left, right := c.eval.Eval(condition.Operands[plan.Left], in, rows), c.eval.Eval(condition.Operands[plan.Right], in, rows)
	for _, r := range rows {
		if !holds(condition, left, right, int(r)) {
			failed = append(failed, r)
		}
	}
	return failed
}

func holds(c *plan.Condition, left, right *column.Vector, i int) bool {
	// Empty text is a null key.
	if l, r := row.Missing(left, i), row.Missing(right, i); l || r {
		return l && r && c.NullsEqual
	}
	if c.Kind == plan.Equality {
		return left.Value(i) == right.Value(i)
	}
	difference := left.Number(i).Sub(right.Number(i))
	return difference.Fits() && !difference.Less(c.Low) && !c.High.Less(difference)
}

// shown is what a condition reads of one side, as differences.csv gives it.
type shown struct {
	text   string
	isText bool
}

// show returns that for each of some pairs, by side.
func (c *checker) show(condition *plan.Condition, in expr.Input, rows []int32) [][2]shown {
	if len(rows) == 0 {
		return nil
	}
	all := make([][2]shown, len(rows))
	for half, exprs := range condition.Shown {
		var values []*column.Vector
		for _, e := range exprs {
			values = append(values, c.eval.Eval(e, in, rows))
		}
		for i, r := range rows {
			var parts []string
			for _, v := range values {
				if !row.Missing(v, int(r)) {
					parts = append(parts, string(v.Append(nil, int(r))))
				} else if len(values) > 1 {
					parts = append(parts, "null")
				}
			}
			all[i][half] = shown{strings.Join(parts, ", "), len(values) != 1 || values[0].Type.Kind == column.Text}
		}
	}
	return all
}
