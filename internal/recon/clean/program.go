// Package clean compiles a side's cleaning rules and runs them over batches.
//
// Whatever the compiler does, each row ends as if the rules had been applied to
// it one by one, in the order written. Only sum and dedupe look at other rows;
// they cut the rules into stages, between which rows are brought together by key.
package clean

import (
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// Program is a side's compiled rules. It never changes, so workers share it.
type Program struct {
	Side   *plan.Side
	Stages []*Stage
	// Droppers are the rules that can take a row out of the run, in the order written.
	Droppers []*plan.Rule
	// AmountInputs are the fields as read that the amount is worked out from.
	// Those that no rule sets come first: a null there is surely an empty cell.
	AmountInputs []int
	row.Columns
	Types []column.Type // of every column, after cleaning
}

// Stage is rules that need one row at a time, and the merge that follows them.
type Stage struct {
	ops   []*op
	Merge *Merge // nil in the last stage
	// Reads and Writes are columns, counting those that the merges before and after need.
	Reads, Writes []int
}

type opKind uint8

const (
	opRule   opKind = iota // one rule as written
	opMark                 // records in a column which rows enter a gate that spans stages
	opMarked               // runs body on the rows so marked
	opLookup               // a run of rules that all test one key
)

type op struct {
	kind    opKind
	rule    *plan.Rule
	dropper int
	body    []*op
	mark    int
	lookup  *lookup

	reshapes bool       // it changes a column's type, even if no row reaches it
	removes  bool       // it may drop rows
	widen    *expr.Expr // a Set that reshapes: the field's old values in its new type; nil if none survive
}

const noMark = -1

// Compile compiles the rules of a checked side.
func Compile(side *plan.Side) *Program {
	p := &Program{Side: side, Stages: []*Stage{{}}, Columns: row.ColumnsAfter(len(side.Fields) + len(side.Totals))}
	p.Types = make([]column.Type, p.Lines+1)
	copy(p.Types[len(side.Fields):], side.Totals)
	for slot, f := range side.Fields {
		p.Types[slot] = f.Read
	}
	p.Types[p.Order].Kind, p.Types[p.Others].Kind = column.Integer, column.Text
	if contains(side.Rules, plan.Optional) {
		p.Types[p.Optional].Kind = column.Integer
	}
	p.compileStages(side.Rules, noMark)
	p.endStage()
	p.AmountInputs = p.amountInputs()
	return p
}

// MostRows returns how many rows a batch may have, given how many columns rules add.
func (p *Program) MostRows() int {
	const mostCells = 128 << 10
	return max(1, mostCells/len(p.Types))
}

func contains(rules []*plan.Rule, kind plan.RuleKind) bool {
	for _, r := range rules {
		if r.Kind == kind || contains(r.Then, kind) {
			return true
		}
	}
	return false
}

// compileStages adds rules that apply to the rows with a mark, or to all.
func (p *Program) compileStages(rules []*plan.Rule, mark int) {
	var ops []*op
	emit := func() {
		stage := p.Stages[len(p.Stages)-1]
		if ops = p.fold(ops); mark != noMark && len(ops) > 0 {
			ops = []*op{group(&op{kind: opMarked, mark: mark}, ops)}
		}
		stage.ops, ops = append(stage.ops, ops...), nil
	}
	for _, r := range rules {
		switch {
		case r.Kind == plan.Sum || r.Kind == plan.Dedupe:
			emit()
			p.Stages[len(p.Stages)-1].Merge = p.compileMerge(r, mark)
			p.endStage()
			p.Stages = append(p.Stages, &Stage{})
		case contains(r.Then, plan.Sum) || contains(r.Then, plan.Dedupe):
			inner := len(p.Types)
			p.Types = append(p.Types, column.Type{Kind: column.Boolean})
			ops = append(ops, &op{kind: opMark, rule: r, mark: inner, reshapes: true})
			emit()
			p.compileStages(r.Then, inner)
			p.Types[inner] = column.Type{} // later records need not carry it
		default:
			ops = append(ops, p.compileRule(r, mark != noMark))
		}
	}
	emit()
}

func (p *Program) compileRule(r *plan.Rule, gated bool) *op {
	o := &op{rule: r}
	switch r.Kind {
	case plan.Set:
		if was := p.Types[r.Slot]; was != r.Value.Type {
			o.reshapes, p.Types[r.Slot] = true, r.Value.Type
			if was.Kind != column.None && (gated || r.When != nil) {
				field := expr.FieldRef("", p.Side.Fields[r.Slot].Name, p.Side.Index, r.Slot, was)
				o.widen = expr.Widen(field, r.Value.Type)
			}
		}
	case plan.Gate:
		body := make([]*op, len(r.Then))
		for i, inner := range r.Then {
			body[i] = p.compileRule(inner, true)
		}
		group(o, p.fold(body))
	default:
		o.dropper, o.removes = p.addDropper(r), r.Kind != plan.Optional
	}
	return o
}

// fold leaves a watched side's rules as they are written.
func (p *Program) fold(ops []*op) []*op {
	if p.Side.Watch != nil {
		return ops
	}
	return foldLookups(ops)
}

func group(o *op, body []*op) *op {
	o.body = body
	for _, inner := range body {
		o.reshapes, o.removes = o.reshapes || inner.reshapes, o.removes || inner.removes
	}
	return o
}

func (p *Program) addDropper(r *plan.Rule) int {
	p.Droppers = append(p.Droppers, r)
	return len(p.Droppers) - 1
}
