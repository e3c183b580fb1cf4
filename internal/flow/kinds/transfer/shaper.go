package transfer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// shaper is a shape for the columns of one source. A column that is only passed on is never parsed.
type shaper struct {
	given, columns []change.Column
	where, outputs []output
	// discreet keeps values out of errors.
	discreet bool

	eval     expr.Evaluator
	vectors  column.Batch
	split    []change.Cell
	all      []int32
	results  []*column.Vector
	spellers []speller
	spare    change.Row
}

// output is a checked formula, or else with no expression the given column at from.
type output struct {
	formula
	from  int
	reads []int
}

func (sh *shape) compile(given []change.Column, values map[string]string) (s *shaper, faults fault.List) {
	s = &shaper{given: given}
	check := func(f formula, want column.Type) output {
		e, errs := expr.CheckAs(f.e, scope{given, values}, want)
		for _, err := range errs {
			faults = append(faults, &fault.Error{Place: f.at, Problem: err.Problem, Mend: err.Mend})
		}
		return output{formula: formula{f.name, e, f.at}, from: -1, reads: row.Fields(0, e)}
	}
	for _, f := range sh.where {
		o := check(f, column.Type{Kind: column.Boolean})
		if s.where = append(s.where, o); o.e.Type.Kind != column.Boolean && o.e.Type.Kind != column.None {
			faults = append(faults, &fault.Error{Place: f.at, Problem: "where must be true or false, but this is " + o.e.Type.String(), Mend: "compare it with something"})
		}
	}
	pass := func(from int, as string) {
		c := given[from]
		c.Name = as
		s.columns, s.outputs = append(s.columns, c), append(s.outputs, output{from: from, reads: []int{from}})
	}
	for _, f := range sh.mapping {
		if f.e == nil {
			for i, c := range given {
				if sh.passes(c.Name) {
					pass(i, c.Name)
				}
			}
		} else if o := check(f, column.Type{}); f.e.Op == expr.Field && o.e.Op == expr.Field {
			pass(o.e.Slot, f.name)
		} else {
			s.columns, s.outputs = append(s.columns, s.columnOf(o)), append(s.outputs, o)
		}
	}
	seen := map[string]bool{}
	for _, c := range s.columns {
		if seen[strings.ToLower(c.Name)] {
			faults = append(faults, &fault.Error{Problem: "two columns are named " + fault.Quote(c.Name), Mend: "give each a name of its own, with as in a query"})
		}
		seen[strings.ToLower(c.Name)] = true
	}
	s.spellers, s.results = spellersOf(s.columns), make([]*column.Vector, len(s.columns))
	return s, faults
}

// columnOf keeps the zone of a time that is only chosen from among others that have one.
func (s *shaper) columnOf(o output) change.Column {
	c, zoned, moved := columnOf(o.name, o.e.Type), false, false
	o.e.Walk(func(e *expr.Expr) {
		if e.Type.Kind == column.Timestamp {
			zoned = zoned || e.Op == expr.Field && s.given[e.Slot].Kind == change.Instant
			moved = moved || e.Op == expr.Cast || e.Op == expr.Call && !slices.Contains([]string{"coalesce", "greatest", "least", "nullif"}, e.Name)
		}
	})
	if c.Kind == change.Timestamp && zoned && !moved {
		c.Kind = change.Instant
	}
	return c
}

func (s *shaper) changesNothing() bool {
	for i, o := range s.outputs {
		if o.from != i {
			return false
		}
	}
	return s.where == nil && len(s.outputs) == len(s.given)
}

func (s *shaper) apply(b *batch) error {
	defer s.eval.Reset()
	s.split = b.cells.Cells(s.split)
	s.vectors.Shape(len(b.lines), len(s.given))
	for i := range s.vectors.Cols {
		s.vectors.Cols[i].Type = column.Type{}
	}
	s.all = column.AllRows(s.all, len(b.lines))
	kept, in := s.all, expr.OneSide(0, &s.vectors)
	for _, o := range s.where {
		if err := s.evaluate(b, o, kept, func() { kept = s.eval.Filter(o.e, in, kept) }); err != nil {
			return err
		}
	}
	for i, o := range s.outputs {
		if o.e == nil {
			continue
		}
		if err := s.evaluate(b, o, kept, func() { s.results[i] = s.eval.Eval(o.e, in, kept) }); err != nil {
			return err
		}
	}
	out := s.spare[:0]
	for n, r := range kept {
		for i := range s.outputs {
			if from := s.outputs[i].from; from >= 0 {
				out = change.AppendCell(out, s.split[int(r)*len(s.given)+from])
			} else {
				out = s.spellers[i].add(out, s.results[i], int(r))
			}
		}
		b.lines[n] = b.lines[r]
	}
	b.cells, b.lines, s.spare = out, b.lines[:len(kept)], b.cells
	return nil
}

// evaluate parses the cells that a formula needs, only in the rows that are still kept, and then runs it.
func (s *shaper) evaluate(b *batch, o output, kept []int32, run func()) error {
	for _, slot := range o.reads {
		v, t := &s.vectors.Cols[slot], cells.TypeOf(s.given[slot])
		if v.Type == t {
			continue
		}
		v.ResetNull(t, len(b.lines))
		for _, r := range kept {
			cell := s.split[int(r)*len(s.given)+slot]
			value, err := cells.Parse(cell, t)
			if err != nil {
				return s.fault(b, r, o, fmt.Sprintf("%s is %s, which cannot be read as %s", s.given[slot].Name, fault.Quote(string(cell)), t), "work this out in a query instead")
			}
			v.Set(int(r), value)
		}
	}
	if run(); len(s.eval.Failures) > 0 {
		f := s.eval.Failures[0]
		return s.fault(b, f.Row, o, f.Problem, f.Mend)
	}
	return nil
}

func (s *shaper) fault(b *batch, row int32, o output, problem, mend string) error {
	if s.discreet {
		problem, mend = withheld, ""
	}
	return b.fault(int(row), o.at, problem+", in "+o.e.String(), mend)
}
