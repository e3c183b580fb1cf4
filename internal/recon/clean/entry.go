package clean

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// HasOptional reports whether rows have an Optional column.
func (p *Program) HasOptional() bool { return p.Types[p.Optional].Kind != column.None }

// Entry brings the batches of one source into the shape that the first stage expects.
type Entry struct {
	program *Program
	source  *plan.Source
	absent  []int        // fields that this source lacks
	widened []*expr.Expr // by slot: the fields that it reads with fewer decimals
}

// Entry returns the way in for one of the side's sources.
func (p *Program) Entry(source *plan.Source) *Entry {
	e := &Entry{program: p, source: source, widened: make([]*expr.Expr, len(p.Side.Fields))}
	present := make([]bool, len(p.Side.Fields))
	for _, f := range source.Fields {
		present[f.Slot] = true
		if want := p.Side.Fields[f.Slot].Read; f.Type != want {
			e.widened[f.Slot] = expr.Widen(expr.FieldRef("", f.Name, p.Side.Index, f.Slot, f.Type), want)
		}
	}
	for slot, f := range p.Side.Fields {
		if !present[slot] && f.Read.Kind != column.None {
			e.absent = append(e.absent, slot)
		}
	}
	return e
}

// Enter adds the engine's columns to a batch as read, and returns its rows. A
// row's order is base plus its line.
func (c *Cleaner) Enter(e *Entry, b *column.Batch, base int64, lines []int64) []int32 {
	p := e.program
	b.Shape(b.Len, len(p.Types))
	b.Cols[p.Order].Reset(p.Types[p.Order], b.Len)
	for i, line := range lines {
		b.Cols[p.Order].Ints[i] = base + line
	}
	b.Cols[p.Others].ResetNull(p.Types[p.Others], b.Len)
	if p.HasOptional() {
		b.Cols[p.Optional].ResetNull(p.Types[p.Optional], b.Len)
	}
	for i, t := range p.Side.Totals {
		b.Cols[len(p.Side.Fields)+i].ResetNull(t, b.Len)
	}
	for _, slot := range e.absent {
		b.Cols[slot].ResetNull(p.Side.Fields[slot].Read, b.Len)
	}
	c.begin(p, b)
	c.live = column.AllRows(c.live, b.Len)
	for slot, widened := range e.widened {
		if widened != nil {
			c.spare.Reset(widened.Type, b.Len)
			c.assign(&c.spare, widened, c.live)
			b.Cols[slot], c.spare = c.spare, b.Cols[slot]
			c.finishRule(&plan.Rule{Origin: plan.Origin{Text: widened.String(), Place: e.source.Place}})
		}
	}
	return c.live
}

func (p *Program) amountInputs() (slots []int) {
	feeds, set := make([]bool, len(p.Side.Fields)), make([]bool, len(p.Side.Fields))
	note := func(e *expr.Expr) {
		for _, slot := range row.Fields(p.Side.Index, e) {
			feeds[slot] = true
		}
	}
	var trace func(rules []*plan.Rule)
	trace = func(rules []*plan.Rule) {
		for i := len(rules) - 1; i >= 0; i-- {
			if trace(rules[i].Then); rules[i].Kind == plan.Set && feeds[rules[i].Slot] {
				note(rules[i].Value)
				set[rules[i].Slot] = true
			}
		}
	}
	note(p.Side.Amount)
	trace(p.Side.Rules)
	for _, changed := range []bool{false, true} {
		for slot, f := range p.Side.Fields {
			if feeds[slot] && set[slot] == changed && f.Read.Kind != column.None {
				slots = append(slots, slot)
			}
		}
	}
	return slots
}
