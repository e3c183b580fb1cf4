package propose

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/cause"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

const mostBases = 6

// outline is what a plan says about its sides, for new passes to build on.
type outline struct {
	plan     *plan.Plan
	slots    [2][]int // the fields that passes can read
	optional string   // the name under which a trial carries whether a row is optional
	gauges   map[*plan.Condition]*cause.Gauge
	bases    []*plan.Pass // those that a proposal may loosen

	// The amounts as they are compared, and with one scale. All are nil if there are none.
	amounts, scaled [2]*expr.Expr
	// The first texts or whole numbers that a pass compares, or nil.
	reference [2]*expr.Expr
}

func newOutline(p *plan.Plan) *outline {
	o := &outline{plan: p, optional: "optional_row", gauges: map[*plan.Condition]*cause.Gauge{}}
	for i, s := range p.Sides {
		for slot, f := range s.Fields {
			if !f.Shown && f.Type.Kind != column.None {
				o.slots[i] = append(o.slots[i], slot)
			}
			if strings.HasPrefix(f.Name, o.optional) {
				o.optional = f.Name + "_"
			}
		}
	}
	var firstNumber *cause.Gauge
	for _, g := range cause.NewInquiry(p).Gauges {
		if o.gauges[g.Condition] = g; firstNumber == nil && g.Values[0].Type.Kind == column.Decimal && !g.Condition.Summed {
			firstNumber = g
		}
	}
	for _, pass := range p.Passes {
		if pass.Compares() && pass.Subset == nil && len(o.bases) < mostBases {
			o.bases = append(o.bases, pass)
		}
		if at := slices.IndexFunc(pass.Where, o.isLabel); at >= 0 && pass.Compares() && o.reference[0] == nil {
			o.reference = pass.Where[at].Operands
		}
	}
	if left, right := p.Sides[plan.Left].Amount, p.Sides[plan.Right].Amount; left != nil && right != nil {
		if len(o.bases) > 0 && o.bases[0].Opposite {
			right, _ = expr.Build(expr.Neg, right)
		}
		o.amounts = [2]*expr.Expr{left, right}
	} else if firstNumber != nil {
		o.amounts = firstNumber.Values
	} else {
		return o
	}
	common, _ := expr.Common(o.amounts[0].Type, o.amounts[1].Type)
	o.scaled = [2]*expr.Expr{expr.Widen(o.amounts[0], common), expr.Widen(o.amounts[1], common)}
	return o
}

// isLabel reports whether a condition is an equality of texts, or of whole numbers that are neither amounts nor days.
func (o *outline) isLabel(c *plan.Condition) bool {
	if c.Kind != plan.Equality || c.Summed || c.Implied {
		return false
	}
	g := o.gauges[c]
	return c.Operands[0].Type.Kind == column.Text || g != nil && c.Operands[0].Type.Kind == column.Integer && g.Unit == cause.Number && !g.IsAmount
}

// spell writes an expression with the name of its side before each field.
func (o *outline) spell(e *expr.Expr) string {
	return o.spellAs(e, [2]string{o.plan.Sides[plan.Left].Name, o.plan.Sides[plan.Right].Name})
}

func (o *outline) spellAs(e *expr.Expr, sides [2]string) string {
	return e.Replace(func(n *expr.Expr) *expr.Expr {
		if n.Op != expr.Field {
			return nil
		}
		return expr.FieldRef(sides[n.Side], n.Name, n.Side, n.Slot, n.Type)
	}).String()
}

// term spells an expression so that it can be multiplied or subtracted.
func (o *outline) term(e *expr.Expr) string {
	if e.Op == expr.Add || e.Op == expr.Sub || e.Op == expr.Neg {
		return "(" + o.spell(e) + ")"
	}
	return o.spell(e)
}

// minus spells the subtraction of e.
func (o *outline) minus(e *expr.Expr) string {
	if e.Op == expr.Neg {
		return " + " + o.term(e.Args[0])
	}
	return " - " + o.term(e)
}

// sameCurrency returns the condition that keeps a pair to one currency, if the sides have one and the others do not read it.
func (o *outline) sameCurrency(others []*plan.Condition) []string {
	left, right := o.plan.Sides[plan.Left].Currency, o.plan.Sides[plan.Right].Currency
	if left == nil || right == nil || left.Op == expr.Const && right.Op == expr.Const {
		return nil
	}
	for _, c := range others {
		for side, currency := range []*expr.Expr{left, right} {
			if slots := row.Fields(side, currency); c.Kind != plan.Filter && len(slots) > 0 && slices.Contains(row.Fields(side, c.Expr), slots[0]) {
				return nil
			}
		}
	}
	return []string{o.spell(left) + " = " + o.spell(right)}
}

// sameAmount returns the condition that the amounts are equal, with those of a side summed unless it is -1.
func (o *outline) sameAmount(summed int) []string {
	if o.amounts[0] == nil {
		return nil
	}
	var operands [2]string
	for side, e := range o.amounts {
		switch {
		case side != summed:
			operands[side] = o.spell(e)
		case e.Op == expr.Neg:
			operands[side] = "-sum(" + o.spell(e.Args[0]) + ")"
		default:
			operands[side] = "sum(" + o.spell(e) + ")"
		}
	}
	return []string{operands[0] + " = " + operands[1]}
}

func texts(conditions []*plan.Condition) (all []string) {
	for _, c := range conditions {
		if !c.Implied {
			all = append(all, c.Text)
		}
	}
	return all
}

var shapes = map[[2]bool]string{{true, false}: "many-to-one", {false, true}: "one-to-many", {true, true}: "many-to-many"}

// loosened returns a pass like one of the plan's, with another condition in place of one.
func (o *outline) loosened(name string, base *plan.Pass, old *plan.Condition, with string) pass {
	p := pass{Name: name, Shape: shapes[base.Many]}
	if base.SkipAmbiguous {
		p.Ambiguous = skip
	}
	for _, e := range slices.Concat(base.GroupBy[plan.Left], base.GroupBy[plan.Right]) {
		p.GroupBy = append(p.GroupBy, o.spell(e))
	}
	at := slices.Index(base.Where, old)
	p.Where = slices.Concat(texts(base.Where[:at]), []string{with}, texts(base.Where[at+1:]), texts(base.Agree))
	if !base.IsGrouped() {
		p.Where = append(p.Where, o.sameCurrency(slices.Concat(base.Where, base.Agree))...)
	}
	return p
}
