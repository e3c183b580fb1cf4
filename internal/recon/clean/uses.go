package clean

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// endStage works out which columns the stage being compiled reads and writes.
func (p *Program) endStage() {
	n := len(p.Stages) - 1
	u := uses{Program: p, Stage: p.Stages[n]}
	u.Reads = []int{p.Order, p.Others}
	u.ops(u.Stage.ops)
	if m := u.Merge; m != nil {
		u.read(m.Rule.By...)
		u.Reads = append(append(u.Reads, m.Rule.Summed...), p.Optional, m.mark)
	} else {
		u.read(p.Side.Amount, p.Side.Currency)
	}
	if n == 0 {
		for slot := range p.Types {
			u.Writes = append(u.Writes, slot)
		}
	} else if before := p.Stages[n-1].Merge.Rule; before.Kind == plan.Sum {
		u.Writes = append(append(u.Writes, before.Summed...), p.Others, p.Optional)
	} else {
		u.read(before.Amount, before.Currency)
	}
	// A rule with a condition leaves the other rows their old values.
	u.Reads = distinct(append(u.Reads, u.Writes...), func(slot int) bool { return slot == noMark })
	u.Writes = distinct(u.Writes, func(slot int) bool { return p.Types[slot].Kind == column.None })
}

func distinct(slots []int, unwanted func(int) bool) []int {
	slices.Sort(slots)
	return slices.DeleteFunc(slices.Compact(slots), unwanted)
}

type uses struct {
	*Program
	*Stage
}

func (u uses) read(exprs ...*expr.Expr) {
	u.Reads = append(u.Reads, row.Fields(u.Side.Index, exprs...)...)
}

func (u uses) ops(ops []*op) {
	for _, o := range ops {
		u.ops(o.body)
		switch {
		case o.kind == opLookup:
			continue
		case o.kind == opMarked:
			u.Reads = append(u.Reads, o.mark)
			continue
		case o.kind == opMark:
			u.Writes = append(u.Writes, o.mark)
		case o.rule.Kind == plan.Set:
			u.Writes = append(u.Writes, o.rule.Slot)
		case o.rule.Kind == plan.Optional:
			u.Writes = append(u.Writes, u.Optional)
		}
		u.read(o.rule.When, o.rule.Value, o.rule.Amount, o.rule.Currency)
	}
}
