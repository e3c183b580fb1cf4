package expr

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr/keyed"
	"github.com/tieout/tieout/internal/fault"
)

// Cell is a value that a lookup found, and where its row was read.
type Cell struct {
	Table string `json:"table"`
	Field string `json:"field"`
	Value string `json:"value"`
	fault.Place
}

// Cells returns what the lookups in e find for the first row of in. It leaves
// out those in a branch that is not taken, or that may not be.
func (ev *Evaluator) Cells(e *Expr, in Input) (cells []Cell) {
	first := []int32{0}
	for i := 0; i < len(e.Args); i++ {
		arg := e.Args[i]
		cells = append(cells, ev.Cells(arg, in)...)
		switch {
		case e.Op == Case && i+1 < len(e.Args):
			if i++; len(ev.Filter(arg, in, first)) > 0 {
				return append(cells, ev.Cells(e.Args[i], in)...)
			}
		case e.Op == Switch, e.Op == And, e.Op == Or:
			return cells
		case e.function != nil && e.function.name() == "coalesce" && arg.Type.Kind != column.None && !ev.Eval(arg, in, first).IsNull(0):
			return cells
		}
	}
	t, isLookup := e.prepared.(tableField)
	if !isLookup {
		return cells
	}
	var args []operand
	for _, arg := range e.Args[2:] {
		v := ev.Eval(arg, in, first)
		if v.Type.Kind == column.None || v.IsNull(0) {
			return cells
		}
		args = append(args, varying(v))
	}
	if row, _ := t.find(make([]column.Value, len(t.Key)), args, 0); row != keyed.None {
		cells = append(cells, Cell{t.Name, t.Names[t.field], string(t.Value(t.field, row).Append(nil, t.Types[t.field])), t.Place(row)})
	}
	return cells
}
