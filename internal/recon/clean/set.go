package clean

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

func (c *Cleaner) set(o *op, rows []int32) {
	value, field := o.rule.Value, &c.batch.Cols[o.rule.Slot]
	if !o.reshapes {
		c.assign(field, value, rows)
		return
	}
	// Expressions read the field in its old type, so the new column is built aside.
	if len(rows) == c.batch.Len {
		c.spare.Reset(value.Type, c.batch.Len)
	} else {
		c.spare.ResetNull(value.Type, c.batch.Len)
	}
	if o.widen != nil {
		all := column.AllRows(c.borrow(), c.batch.Len)
		live := c.undropped(all[:0], all)
		c.assign(&c.spare, o.widen, column.Without(live[:0], live, rows))
		c.giveBack(all)
	}
	c.assign(&c.spare, value, rows)
	*field, c.spare = c.spare, *field
}

// assign stores an expression's values in some rows of a column of its type.
// Stored text is null just when it is empty.
func (c *Cleaner) assign(dst *column.Vector, e *expr.Expr, rows []int32) {
	switch {
	case len(rows) == 0:
	case e.Op == expr.Const:
		fill(dst, stored(e), rows)
	case e.Type.Kind == column.Text:
		copyTexts(dst, c.eval.Eval(e, c.in, rows), rows)
	default:
		copyNumbers(dst, c.eval.Eval(e, c.in, rows), rows)
	}
}

// stored returns a constant as a field holds it.
func stored(constant *expr.Expr) column.Value {
	if constant.Value.Null || constant.Type.Kind == column.Text && constant.Value.Text == "" {
		return column.Value{Null: true}
	}
	return constant.Value
}

func fill(dst *column.Vector, v column.Value, rows []int32) {
	if dst.Type.Kind != column.Text || v.Null {
		for _, r := range rows {
			dst.Set(int(r), v)
		}
		return
	}
	for _, r := range rows {
		dst.Texts[r] = v.Text
	}
	clearNulls(dst, rows)
}

func clearNulls(v *column.Vector, rows []int32) {
	if len(v.Nulls) != 0 {
		for _, r := range rows {
			v.Nulls[r] = false
		}
	}
}

func copyTexts(dst, src *column.Vector, rows []int32) {
	to, from, nulls := dst.Texts, src.Texts, src.Nulls
	for _, r := range rows {
		if s := from[r]; s == "" || int(r) < len(nulls) && nulls[r] {
			to[r] = ""
			dst.SetNull(int(r))
		} else if to[r] = s; int(r) < len(dst.Nulls) {
			dst.Nulls[r] = false
		}
	}
}

func copyNumbers(dst, src *column.Vector, rows []int32) {
	if len(dst.High)+len(src.High)+len(src.Nulls) != 0 {
		for _, r := range rows {
			dst.Set(int(r), src.Value(int(r)))
		}
		return
	}
	for _, r := range rows {
		dst.Ints[r] = src.Ints[r]
	}
	clearNulls(dst, rows)
}

// texts is what compactTexts needs.
type texts struct {
	spareArena column.Arena
	kept       int // the arena's size after it was last compacted
}

// compactTexts lets go of text that later rules have overwritten, which
// hundreds of rules on one field would otherwise pile up. It moves all the
// batch's text into the arena, so it is only for the middle of Run.
func (c *Cleaner) compactTexts() {
	const slack = 2 << 20
	arena := c.eval.Texts()
	if arena.Size() < 2*c.kept+slack && !c.Thrifty {
		return
	}
	c.spareArena.Reset()
	for slot := range c.batch.Cols {
		texts := c.batch.Cols[slot].Texts
		for i, s := range texts {
			texts[i] = c.spareArena.Clone(s)
		}
	}
	*arena, c.spareArena = c.spareArena, *arena
	c.kept = arena.Size()
}
