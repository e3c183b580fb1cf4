package clean

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Sink hears of the rows that leave the run. It must not keep what it is given.
type Sink interface {
	// Drop takes rows out by one of the program's Droppers.
	Drop(p *Program, dropper int, b *column.Batch, rows []int32)
	// Fail reports that a rule has no value for a row. The row goes on with a null.
	Fail(side int, order int64, rule plan.Origin, f expr.Failure)
}

// Cleaner runs programs. It serves one worker.
type Cleaner struct {
	Sink Sink
	// Thrifty compacts computed text after every rule, so that small tests reach that.
	Thrifty bool

	program *Program
	batch   *column.Batch
	in      expr.Input
	eval    expr.Evaluator
	texts
	dropped  []bool
	lists    [][]int32 // free lists of rows
	live     []int32
	branches []int32
	routed   []int64 // branch and row, for the lookups under way
	spare    column.Vector
	merging
}

// Run applies a stage's rules in place to some rows of b, and returns those that
// remain, in the same storage. The text that rules computed is valid until the next call.
func (c *Cleaner) Run(p *Program, stage int, b *column.Batch, rows []int32) []int32 {
	c.begin(p, b)
	c.dropped = column.Sized(c.dropped, b.Len)
	for i := range c.dropped {
		c.dropped[i] = true
	}
	for _, r := range rows {
		c.dropped[r] = false
	}
	return c.run(p.Stages[stage].ops, rows)
}

// begin ends the life of all computed text, so b must not hold any.
func (c *Cleaner) begin(p *Program, b *column.Batch) {
	c.program, c.batch, c.in, c.kept = p, b, expr.Input{}, 0
	c.in[p.Side.Index] = b
	c.eval.Reset()
}

// run applies ops to the rows, and returns those that remain, in the same storage.
func (c *Cleaner) run(ops []*op, rows []int32) []int32 {
	for _, o := range ops {
		if len(rows) == 0 && !o.reshapes {
			continue
		}
		c.apply(o, rows)
		c.compactTexts()
		if o.removes {
			rows = c.undropped(rows[:0], rows)
		}
	}
	return rows
}

func (c *Cleaner) undropped(dst, rows []int32) []int32 {
	for _, r := range rows {
		if !c.dropped[r] {
			dst = append(dst, r)
		}
	}
	return dst
}

func (c *Cleaner) borrow() []int32 {
	n := len(c.lists) - 1
	if n < 0 {
		return nil
	}
	list := c.lists[n]
	c.lists = c.lists[:n]
	return list[:0]
}

func (c *Cleaner) giveBack(list []int32) { c.lists = append(c.lists, list) }

func (c *Cleaner) apply(o *op, rows []int32) {
	switch o.kind {
	case opLookup:
		c.applyLookup(o.lookup, rows)
		return
	case opMarked:
		c.giveBack(c.run(o.body, marked(c.borrow(), c.batch, o.mark, rows)))
		return
	}
	chosen := rows
	if o.rule.When != nil {
		chosen = c.eval.Filter(o.rule.When, c.in, rows)
	}
	switch {
	case o.kind == opMark:
		c.mark(o.mark, chosen)
	case o.rule.Kind == plan.Set && c.program.Side.Watch != nil:
		after := c.program.Side.Watch(o.rule, c.batch, chosen)
		c.set(o, chosen)
		after()
	case o.rule.Kind == plan.Set:
		c.set(o, chosen)
	case o.rule.Kind == plan.Drop:
		c.drop(o.dropper, chosen)
	case o.rule.Kind == plan.Keep:
		others := column.Without(c.borrow(), rows, chosen)
		c.drop(o.dropper, others)
		c.giveBack(others)
	case o.rule.Kind == plan.Optional:
		c.makeOptional(o.dropper, chosen)
	default:
		inside := append(c.borrow(), chosen...)
		c.finishRule(o.rule)
		c.giveBack(c.run(o.body, inside))
	}
	c.finishRule(o.rule)
}

func (c *Cleaner) finishRule(rule *plan.Rule) {
	for _, f := range c.eval.Failures {
		c.Sink.Fail(c.program.Side.Index, c.batch.Cols[c.program.Order].Ints[f.Row], rule.Origin, f)
	}
	c.eval.ResetKeepingTexts()
}

func marked(dst []int32, b *column.Batch, mark int, rows []int32) []int32 {
	if mark == noMark {
		return append(dst, rows...)
	}
	for _, r := range rows {
		if b.Cols[mark].Ints[r] != 0 {
			dst = append(dst, r)
		}
	}
	return dst
}

func (c *Cleaner) mark(slot int, rows []int32) {
	v := &c.batch.Cols[slot]
	v.Reset(column.Type{Kind: column.Boolean}, c.batch.Len)
	clear(v.Ints)
	for _, r := range rows {
		v.Ints[r] = 1
	}
}

func (c *Cleaner) drop(dropper int, rows []int32) {
	if len(rows) == 0 {
		return
	}
	for _, r := range rows {
		c.dropped[r] = true
	}
	c.Sink.Drop(c.program, dropper, c.batch, rows)
}

func (c *Cleaner) makeOptional(dropper int, rows []int32) {
	v := &c.batch.Cols[c.program.Optional]
	for _, r := range rows {
		if v.IsNull(int(r)) {
			v.Set(int(r), column.Value{Number: column.Int(int64(dropper))})
		}
	}
}
