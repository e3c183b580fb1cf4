package match

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// A step with whole groups sorts each side's rows into groups, and makes a
// delegate for each: its first row, with the group's totals, and in place of its
// other records a note of where the group is. Delegates then pair as rows do.

// grouping is what a step needs for that.
type grouping struct {
	pass     *plan.Pass
	gather   *Step // admits rows, and gives their keys
	dividers [2][]row.KeyPart
	// What every row must meet. For the tolerances it is enough to try each group's extremes.
	extremes, everyRow *Step
}

func (g *grouping) hasTests() bool { return len(g.extremes.tolerances)+len(g.everyRow.general) > 0 }

func groupStep(purpose Purpose, p *plan.Plan, index int, agree []*plan.Condition) *Step {
	pass := p.Passes[index]
	s := rowStep(purpose, p, index, slices.Concat(pass.Where, agree))
	gathering := slices.DeleteFunc(slices.Clone(pass.Where), func(c *plan.Condition) bool {
		return c.Summed || c.Kind != plan.Filter && c.Kind != plan.Equality
	})
	ofRows := func(tests []test) []test {
		return slices.DeleteFunc(slices.Clone(tests), func(t test) bool { return t.Summed })
	}
	g := &grouping{
		pass: pass, gather: newStep(purpose, gathering),
		extremes: &Step{Purpose: purpose, distances: s.distances, tolerances: ofRows(s.tolerances)},
		everyRow: &Step{Purpose: purpose, distances: s.distances, general: ofRows(s.general)},
	}
	for _, c := range agree {
		if !c.Summed && (c.Kind == plan.Filter || c.Kind == plan.Equality) {
			g.everyRow.general = append(g.everyRow.general, test{c, noDistance})
		}
	}
	for side := range g.dividers {
		g.dividers[side] = dividers(p, pass, side)
	}
	s.groups, s.shared = g, g.gather.equalities
	return s
}

// grouper is a Matcher's state for such a step. It is the Outcome of the
// delegates, and passes on what becomes of them as what becomes of their rows.
type grouper struct {
	Outcome
	step    *Step
	rows    Matcher // over the rows of the groups
	divider divider
	sources [2]delegates
	groups  [2]Group
	members
}

func (m *Matcher) runGroups(s *Step, sources [2]Source) {
	if m.grouper == nil {
		m.grouper = new(grouper)
	}
	g := m.grouper
	g.Outcome, g.step, m.Outcome = m.Outcome, s, g
	defer func() { m.Outcome = g.Outcome }()
	g.rows.Layouts, g.rows.Sorters, g.rows.Outcome, g.interrupted = m.Layouts, m.Spare, g.Outcome, m.interrupted
	for side, source := range sources {
		g.gather(side, source)
		g.sources[side].grouper, g.sources[side].side, g.sources[side].next = g, side, 0
	}
	m.run(s, [2]Source{&g.sources[0], &g.sources[1]})
	m.Spare[0].Reset()
	m.Spare[1].Reset()
}

// gather sorts one side's rows by group, and then in file order.
func (g *grouper) gather(side int, source Source) {
	m, groups := &g.rows, g.step.groups
	layout, sorter, decoder := m.Layouts[side], m.Sorters[side], &m.decoders[side]
	prefix := layout.Covering(side, slices.Concat(groups.gather.ReadsAdmitted(), row.Exprs(groups.dividers[side]))...)
	sorter.Reset()
	for records := source.Next(); records != nil; records = source.Next() {
		b := decoder.Decode(layout, prefix, records)
		rows, keyer := m.Admit(groups.gather, side, b, decoder.All())
		keys := keyer.Keys()
		if groups.pass.Many[side] {
			m.divide(&g.divider, groups.pass, groups.dividers[side], side, b, rows)
		}
		for i, record := range records {
			switch order := row.Order(record); {
			case len(rows) == 0 || int(rows[0]) != i:
				if g.step.UsesRows() {
					g.Outcome.Left(side, record)
				}
				continue
			case groups.pass.Many[side]:
				key := g.divider.keyOf(keys[0], rows[0], order)
				sorter.Add(row.HashKey(key), column.Int128{}, order, key, record)
			default:
				sorter.Add(uint64(order), column.Int128{}, order, "", record)
			}
			rows, keys = rows[1:], keys[1:]
		}
	}
	m.sorted[side] = sorter.Sort()
}

// delegates is a Source of one side's delegates.
type delegates struct {
	*grouper
	side int
	next int // the first row not yet added up

	from, to int // the group being added up
	totals   []column.Sum
	ends     []ends // for each tolerance

	in, out wire.Window
	vectors []*column.Vector
	note    []byte
	record  []byte
}

// ends are the rows with a group's least and greatest operand. A null is both, since it meets nothing.
type ends struct {
	at     [2]int
	values [2]column.Value
}

func (e *ends) offer(at int, v column.Value, isFirst bool) {
	if isFirst || v.Null {
		*e = ends{[2]int{at, at}, [2]column.Value{v, v}}
	} else if !e.values[0].Null && v.Number.Less(e.values[0].Number) {
		e.at[0], e.values[0] = at, v
	} else if !e.values[1].Null && e.values[1].Number.Less(v.Number) {
		e.at[1], e.values[1] = at, v
	}
}

func (d *delegates) Next() []string {
	sorted := d.rows.sorted[d.side]
	if d.out.Reset(); d.next == 0 {
		d.to = 0
	}
	for d.next < sorted.Len() && !d.out.Full() {
		for d.in.Reset(); !d.in.Full() && d.next+len(d.in.Records) < sorted.Len(); {
			d.in.Add(row.Lead(sorted.Body(d.next+len(d.in.Records))), sorted.Paged())
		}
		d.addUp(d.in.Records)
	}
	if len(d.out.Records) == 0 {
		return nil
	}
	return d.out.Records
}

func (d *delegates) addUp(records []string) {
	m, groups := &d.rows, d.step.groups
	totals, tolerances := groups.pass.Totals[d.side], groups.extremes.tolerances
	b := m.decoders[d.side].Decode(m.Layouts[d.side], m.Layouts[d.side].Leading(), records)
	m.eval.Reset()
	d.vectors = d.vectors[:0]
	evaluate := func(e *expr.Expr, in *plan.Condition) {
		d.vectors = append(d.vectors, m.eval.Eval(e, expr.OneSide(d.side, b), m.decoders[d.side].All()))
		m.reportFailures(in, d.side, b)
	}
	for _, t := range totals {
		evaluate(t.Of, summing(groups.pass, d.side, t))
	}
	for _, t := range tolerances {
		evaluate(t.Operands[d.side], t.Condition)
	}
	d.totals, d.ends = column.Sized(d.totals, len(totals)), column.Sized(d.ends, len(tolerances))
	for r := range records {
		if d.next == d.to {
			d.from, d.to = d.next, m.sorted[d.side].KeyEnd(d.next)
			clear(d.totals)
		}
		for t := range d.totals {
			d.totals[t].Add(d.vectors[t].Value(r))
		}
		for t := range d.ends {
			d.ends[t].offer(d.next, d.vectors[len(totals)+t].Value(r), d.next == d.from)
		}
		if d.next++; d.next == d.to {
			d.appoint()
		}
	}
}

// appoint makes the delegate of the group that has been added up.
func (d *delegates) appoint() {
	pass, layout := d.step.groups.pass, d.rows.Layouts[d.side]
	d.note = wire.AppendInt(wire.AppendInt(d.note[:0], d.from), d.to-d.from)
	for t, total := range pass.Totals[d.side] {
		v, fits := d.totals[t].Value()
		if !fits {
			d.Fail(d.side, d.rows.sorted[d.side].At(d.from).Order, summing(pass, d.side, total).Origin, expr.Failure{
				Problem: fmt.Sprintf("the sum of %s over this row's group has more than %d digits", total.Of, column.MaxDigits),
				Mend:    "check these records, or give the field fewer decimal places",
			})
		}
		d.note = wire.AppendNumber(wire.AppendBool(d.note, v.Null), v.Number)
	}
	for _, e := range d.ends {
		d.note = wire.AppendInt(wire.AppendInt(d.note, e.at[0]), e.at[1])
	}
	group, _ := d.open(d.side, column.String(d.note))
	d.record = layout.Amend(d.record[:0], row.Lead(group.record(0)), layout.Others, column.Value{Text: column.String(d.note)})
	d.out.Add(column.String(d.record), true)
}

// open returns the group that a delegate's note tells of, and the positions of its extremes.
func (g *grouper) open(side int, note string) (group *Group, extremes wire.Reader) {
	in, group := wire.Reader(note), &g.groups[side]
	group.reset(g.rows.Layouts[side], g.rows.sorted[side], int(in.Int()), int(in.Int()))
	group.totals = g.step.groups.pass.Totals[side]
	for range group.totals {
		group.values = append(group.values, column.Value{Null: in.Bool(), Number: in.Number()})
	}
	return group, in
}
