package match

import (
	"iter"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// Comparison says how two rows differ: a pass, and the conditions of it that
// they fail, with their values. It is packed, to travel in a record.
type Comparison string

// Difference is one failed condition.
type Difference struct {
	Condition *plan.Condition
	Values    [2]Shown
}

// Shown is what a condition saw of one side.
type Shown struct {
	Kind ShownKind
	Text string
}

// ShownKind says how a Shown may be printed.
type ShownKind uint8

// The kinds of Shown.
const (
	Unread ShownKind = iota // the condition does not read this side
	Null
	Plain // one number, date or truth value
	Text
)

// Pass returns the pass under which the rows were compared.
func (c Comparison) Pass() int {
	in := wire.Reader(c)
	return int(in.Int())
}

// Agrees reports whether the rows fail no condition.
func (c Comparison) Agrees() bool {
	in := wire.Reader(c)
	in.Int()
	return in == ""
}

// Differences yields the failed conditions, in the order written.
func (c Comparison) Differences(p *plan.Plan) iter.Seq[Difference] {
	return func(yield func(Difference) bool) {
		in := wire.Reader(c)
		for pass := p.Passes[in.Int()]; in != ""; {
			d := Difference{Condition: conditionAt(pass, int(in.Int()))}
			for side := range d.Values {
				d.Values[side] = Shown{ShownKind(in.Int()), in.Text()}
			}
			if !yield(d) {
				return
			}
		}
	}
}

func conditionAt(pass *plan.Pass, i int) *plan.Condition {
	if i < len(pass.Where) {
		return pass.Where[i]
	}
	return pass.Agree[i-len(pass.Where)]
}

// Comparer compares rows. It serves one worker.
type Comparer struct {
	Plan    *plan.Plan
	Layouts [2]*row.Layout

	in           expr.Input
	eval         expr.Evaluator
	decoders     [2]row.Decoder
	counts       []int
	least, best  []int
	rows, failed []int32
	met          []int32
	packed       [][]byte
	comparisons  []Comparison
	values       []*column.Vector
	text         []byte
	spelled      map[*expr.Expr]string
}

// AnyPass asks Compare for the pass that each pair fails least, or the earliest of several.
const AnyPass = -1

// Compare compares record i of one side with record i of the other. What it
// returns is valid until the next call.
func (c *Comparer) Compare(pass int, records [2][]string) []Comparison {
	for side, l := range c.Layouts {
		c.in[side] = c.decoders[side].Decode(l, l.Leading(), records[side])
	}
	n := len(records[0])
	c.best, c.comparisons = column.Sized(c.best, n), column.Sized(c.comparisons, n)
	c.packed = slices.Grow(c.packed, max(0, n-len(c.packed)))[:max(n, len(c.packed))]
	for i := range c.best {
		c.best[i] = max(pass, 0)
	}
	if pass == AnyPass && len(c.Plan.Passes) > 1 {
		c.choosePasses()
	}
	for p := range c.Plan.Passes {
		c.rows = c.rows[:0]
		for i, best := range c.best {
			if best == p {
				c.rows, c.packed[i] = append(c.rows, int32(i)), wire.AppendInt(c.packed[i][:0], p)
			}
		}
		if len(c.rows) > 0 {
			c.describe(c.Plan.Passes[p])
		}
	}
	for i := range c.comparisons {
		c.comparisons[i] = Comparison(column.String(c.packed[i]))
	}
	return c.comparisons
}

func (c *Comparer) choosePasses() {
	c.counts, c.least = column.Sized(c.counts, len(c.best)), column.Sized(c.least, len(c.best))
	for r := range c.least {
		c.least[r] = math.MaxInt
	}
	for p, pass := range c.Plan.Passes {
		if !pass.Compares() {
			continue
		}
		clear(c.counts)
		for i := range len(pass.Where) + len(pass.Agree) {
			for _, r := range c.failing(conditionAt(pass, i), c.decoders[0].All()) {
				c.counts[r]++
			}
		}
		for r, count := range c.counts {
			if count < c.least[r] {
				c.best[r], c.least[r] = p, count
			}
		}
	}
}

// failing returns the rows that do not meet a condition, as the matcher sees it.
func (c *Comparer) failing(condition *plan.Condition, rows []int32) []int32 {
	c.eval.Reset()
	c.failed = column.Without(c.failed[:0], rows, Meeting(&c.eval, &c.met, condition, c.in, rows))
	return c.failed
}

// Meeting returns the rows that meet a condition of any kind, as a pass judges them. They may be in room,
// and so may the given rows. They last until the evaluator is reset, or room is used again.
func Meeting(eval *expr.Evaluator, room *[]int32, c *plan.Condition, in expr.Input, rows []int32) []int32 {
	if c.Kind != plan.Equality && c.Kind != plan.Tolerance {
		return eval.Filter(c.Expr, in, rows)
	}
	left, right := eval.Eval(c.Operands[0], in, rows), eval.Eval(c.Operands[1], in, rows)
	*room = slices.DeleteFunc(append((*room)[:0], rows...), func(r int32) bool { return !meets(c, left, right, int(r)) })
	return *room
}

func meets(c *plan.Condition, left, right *column.Vector, i int) bool {
	switch l, r := row.Missing(left, i), row.Missing(right, i); {
	case l || r:
		return l && r && c.NullsEqual
	case c.Kind == plan.Tolerance:
		return within(left.Number(i), right.Number(i), c.Low, c.High)
	}
	return left.Value(i) == right.Value(i)
}

func (c *Comparer) describe(pass *plan.Pass) {
	for i := range len(pass.Where) + len(pass.Agree) {
		condition := conditionAt(pass, i)
		failed := c.failing(condition, c.rows)
		if len(failed) == 0 {
			continue
		}
		for _, r := range failed {
			c.packed[r] = wire.AppendInt(c.packed[r], i)
		}
		for _, shown := range condition.Shown {
			c.values = c.values[:0]
			for _, e := range shown {
				c.values = append(c.values, c.eval.Eval(e, c.in, failed))
			}
			for _, r := range failed {
				kind := c.show(int(r))
				c.packed[r] = wire.AppendText(wire.AppendInt(c.packed[r], kind), column.String(c.text))
			}
		}
	}
}

// show spells one row's values into c.text.
func (c *Comparer) show(r int) ShownKind {
	c.text = c.text[:0]
	switch {
	case len(c.values) == 0:
		return Unread
	case len(c.values) == 1 && row.Missing(c.values[0], r):
		return Null
	}
	for i, v := range c.values {
		if i > 0 {
			c.text = append(c.text, ", "...)
		}
		if c.text = v.Append(c.text, r); row.Missing(v, r) {
			c.text = append(c.text, "null"...)
		}
	}
	if len(c.values) == 1 && c.values[0].Type.Kind != column.Text {
		return Plain
	}
	return Text
}
