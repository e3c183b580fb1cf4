package cause

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// Unit says what the values of a Measure are.
type Unit uint8

// The units.
const (
	Number Unit = iota // of the last decimal place
	Days
	Minutes
)

// Measure is something in which two rows can be apart. Conditions that compare
// the same thing share one, and so share their evidence.
type Measure struct {
	Unit     Unit
	Scale    int
	Names    [2]string // the sides', if it is their amounts
	Opposite bool      // the right value has been negated, so that the two should be equal
}

// Gauge is how one condition reads a Measure.
type Gauge struct {
	Measure
	Index     int // among the Inquiry's
	Values    [2]*expr.Expr
	Condition *plan.Condition
	IsAmount  bool
}

// Read returns row i's value, in a vector of the gauge's Values. It has none if it is null or vast.
func (g *Gauge) Read(v *column.Vector, i int) (int64, bool) {
	const largest = 1 << 59 // so that sums of a few cannot overflow
	x := v.Number(i)
	return int64(x.Lo), !v.IsNull(i) && x.Abs().Less(column.Int(largest))
}

// Pair returns the pair that two values make, and whether they fail the condition.
func (g *Gauge) Pair(values [2]int64, rows int64) (Pair, bool) {
	const minute = 60_000_000
	c, apart := g.Condition, column.Int(values[0]-values[1])
	if c.Summed && c.Kind == plan.Tolerance && !apart.Less(c.Low) && !c.High.Less(apart) {
		return Pair{}, false
	}
	if g.Unit == Minutes {
		values = [2]int64{0, divide(values[1]-values[0], minute, nearest)}
	}
	return Pair{Values: values, Rows: rows}, values[0] != values[1]
}

// newGauge returns nil for a condition that compares neither numbers nor dates.
func newGauge(sides [2]*plan.Side, pass *plan.Pass, c *plan.Condition) *Gauge {
	g := &Gauge{Condition: c, Values: c.Operands}
	switch c.Kind {
	case plan.Equality, plan.Tolerance, plan.Percentage:
	case plan.General:
		if len(c.Shown[plan.Left]) != 1 || len(c.Shown[plan.Right]) != 1 {
			return looseGauge(sides, pass, c)
		}
		g.Values = [2]*expr.Expr{}
	default:
		return nil
	}
	shown := [2]*expr.Expr{c.Shown[plan.Left][0], c.Shown[plan.Right][0]}
	g.Names = [2]string{shown[0].String(), shown[1].String()}
	switch {
	case isInstant(shown[0]) && isInstant(shown[1]):
		g.Unit, g.Values = Minutes, shown
		if shown[0].Type.Kind == column.Date || shown[1].Type.Kind == column.Date {
			g.Unit, g.Values = Days, [2]*expr.Expr{DateOf(shown[0]), DateOf(shown[1])}
		}
		return g
	case c.Kind == plan.General:
		return looseGauge(sides, pass, c)
	case !g.Values[0].Type.IsNumber():
		return nil
	}
	g.Scale, g.Opposite = int(g.Values[0].Type.Scale), isNegated(g.Values[0]) != isNegated(g.Values[1])
	if g.IsAmount = isAmount(sides[0], g.Values[0]) && isAmount(sides[1], g.Values[1]); g.IsAmount {
		g.Names, g.Opposite = [2]string{sides[0].Name, sides[1].Name}, pass.Opposite
		return g
	}
	for side, v := range g.Values {
		if len(c.Shown[side]) > 1 {
			g.Names[side] = v.String()
		}
	}
	return g
}

// looseGauge compares the sides' amounts, for a condition of no known form that reads them.
func looseGauge(sides [2]*plan.Side, pass *plan.Pass, c *plan.Condition) *Gauge {
	for _, s := range sides {
		if c.Summed || s.Amount == nil || !slices.Equal(fieldsOf(s, c.Expr), fieldsOf(s, s.Amount)) {
			return nil
		}
	}
	values := comparableAmounts(sides, pass)
	measure := Measure{Scale: int(values[0].Type.Scale), Names: [2]string{sides[0].Name, sides[1].Name}, Opposite: pass.Opposite}
	return &Gauge{Measure: measure, Values: values, Condition: c, IsAmount: true}
}

// comparableAmounts returns the sides' amounts, with the same scale and sign.
func comparableAmounts(sides [2]*plan.Side, pass *plan.Pass) [2]*expr.Expr {
	common, _ := expr.Common(sides[0].Amount.Type, sides[1].Amount.Type)
	left, right := expr.Widen(sides[0].Amount, common), expr.Widen(sides[1].Amount, common)
	if pass.Opposite {
		right, _ = expr.Build(expr.Neg, right)
	}
	return [2]*expr.Expr{left, right}
}

func isInstant(e *expr.Expr) bool {
	return e.Type.Kind == column.Date || e.Type.Kind == column.Timestamp
}

// DateOf returns the date of a date or a timestamp.
func DateOf(instant *expr.Expr) *expr.Expr {
	if instant.Type.Kind == column.Date {
		return instant
	}
	date, _ := expr.BuildCall("date", instant)
	return date
}

func isNegated(e *expr.Expr) bool {
	return e.Op == expr.Neg || e.Op == expr.Cast && isNegated(e.Args[0])
}

func fieldsOf(s *plan.Side, e *expr.Expr) []int {
	slots := slices.DeleteFunc(row.Fields(s.Index, e), func(slot int) bool { return slot >= len(s.Fields) })
	slices.Sort(slots)
	return slots
}

// isAmount reports whether e is a side's amount or a sum of it, and not some multiple or conversion.
func isAmount(s *plan.Side, e *expr.Expr) bool {
	workings := func(e *expr.Expr) (n int) {
		e.Walk(func(node *expr.Expr) {
			if node.Op == expr.Mul || node.Op == expr.Div || node.Op == expr.Const {
				n++
			}
		})
		return n
	}
	return s.Amount != nil && slices.Equal(fieldsOf(s, e), fieldsOf(s, s.Amount)) && workings(e) == workings(s.Amount)
}
