package match

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Evidence says in words how two rows meet each condition of a pass that reads
// both. It is valid until the next call.
func (c *Comparer) Evidence(pass *plan.Pass, records [2]string) string {
	for side, l := range c.Layouts {
		c.in[side] = c.decoders[side].Decode(l, l.Leading(), records[side:side+1])
	}
	c.eval.Reset()
	c.text = c.text[:0]
	for _, condition := range pass.Where {
		if condition.Kind == plan.Filter || condition.Implied {
			continue
		}
		if len(c.text) > 0 {
			c.say("; ")
		}
		c.tell(condition)
	}
	return column.String(c.text)
}

func (c *Comparer) say(words string) { c.text = append(c.text, words...) }

func (c *Comparer) valueOf(e *expr.Expr) *column.Vector {
	return c.eval.Eval(e, c.in, c.decoders[0].All())
}

// name adds an expression and its value, as in bank.paid 99.40.
func (c *Comparer) name(e *expr.Expr) {
	if c.spelled[e] == "" {
		if c.spelled == nil {
			c.spelled = map[*expr.Expr]string{}
		}
		c.spelled[e] = e.String() + " "
	}
	c.say(c.spelled[e])
	switch v := c.valueOf(e); {
	case v.IsNull(0):
		c.say("(empty)")
	case v.Type.Kind == column.Text:
		c.say("“" + fault.Shorten(v.Texts[0], 120) + "”")
	default:
		c.text = v.Append(c.text, 0)
	}
}

func (c *Comparer) tell(condition *plan.Condition) {
	if condition.Kind == plan.General {
		c.say(condition.Text + " holds")
		separator := ", with "
		for _, shown := range condition.Shown {
			for _, e := range shown {
				c.say(separator)
				c.name(e)
				separator = " and "
			}
		}
		return
	}
	first := plan.Left
	if condition.Kind == plan.Contains {
		first = condition.Side
	}
	c.name(condition.Shown[first][0])
	switch condition.Kind {
	case plan.Contains:
		c.say(" contains ")
	case plan.Similar:
		score := c.valueOf(condition.Distance.Args[1])
		c.say(" is ")
		c.text = column.AppendNumber(c.text, column.Int(score.Ints[0]/pow10(score.Type.Scale-2)), 0)
		c.say("% like ")
	case plan.Equality:
		if left, right := c.valueOf(condition.Shown[0][0]), c.valueOf(condition.Shown[1][0]); left.Type == right.Type && left.Value(0) != right.Value(0) {
			c.say(" corresponds to ") // by a sign, or a constant
		} else {
			c.say(" equals ")
		}
	default:
		c.tellGap(condition)
	}
	c.name(condition.Shown[1-first][0])
}

func pow10(n uint8) int64 { return int64(column.Pow10(int(n)).Lo) }

// tellGap says how far the left operand is from the right.
func (c *Comparer) tellGap(condition *plan.Condition) {
	left, right := c.valueOf(condition.Operands[0]), c.valueOf(condition.Operands[1])
	gap, t := left.Number(0).Sub(right.Number(0)), left.Type
	words, unit := [2]string{" more than ", " less than "}, ""
	switch {
	case gap == column.Int128{}:
		c.say(" agrees with ")
		return
	case condition.CountsDays() && t.Kind != column.Timestamp:
		if unit = " day"; t.Kind != column.Date {
			unit = " business day"
		}
		if words, t = [2]string{" after ", " before "}, (column.Type{Kind: column.Integer}); gap.Abs() != column.Int(1) {
			unit += "s"
		}
	case t.Kind == column.Timestamp:
		words, t = [2]string{" after ", " before "}, column.Type{Kind: column.Interval}
	case left.Number(0).Hi < 0 != (c.valueOf(condition.Shown[0][0]).Number(0).Hi < 0), right.Number(0).Hi < 0 != (c.valueOf(condition.Shown[1][0]).Number(0).Hi < 0):
		words = [2]string{" from cancelling ", " from cancelling "}
	}
	c.say(" is ")
	c.text = column.Value{Number: gap.Abs()}.Append(c.text, t)
	c.say(unit + words[uint64(gap.Hi)>>63])
}
