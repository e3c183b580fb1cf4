package transfer

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/flow/task"
)

func (m *move) addTo(f *task.Footprint) {
	given, written := m.from.footprint(), m.to.use()
	reads := slices.Clone(given.Reads)
	if d, ok := m.from.(*databaseOrigin); ok && d.query == nil {
		reads[0].Columns, reads[0].Filtered = lowered(m.needed()), lowered(m.restricted())
	}
	f.Reads, f.Writes, f.Lints = append(f.Reads, reads...), append(f.Writes, written), append(f.Lints, given.Lints...)
	if table, ok := m.to.(*tableDestination); ok {
		f.Lints = append(f.Lints, table.lints...)
		table.rules.AddTo(f)
	}
	add := func(name string, d task.Derivation) {
		d.To = task.Column{Thing: written.Thing, Name: strings.ToLower(name)}
		f.Derivations = append(f.Derivations, d)
	}
	for _, out := range m.mapping {
		if out.e != nil {
			var d task.Derivation
			for _, field := range named(expr.Field, out) {
				d.From = append(d.From, sourcesOf(given.Derivations, field)...)
			}
			add(out.name, d)
			continue
		}
		for _, d := range given.Derivations {
			if m.passes(d.To.Name) {
				add(d.To.Name, d)
			}
		}
	}
	for _, name := range written.Partition {
		if !slices.ContainsFunc(f.Derivations, func(d task.Derivation) bool { return d.To == task.Column{Thing: written.Thing, Name: name} }) {
			add(name, task.Derivation{})
		}
	}
}

// sourcesOf returns the columns that go into one of an origin's.
func sourcesOf(derivations []task.Derivation, name string) (from []task.Column) {
	for _, d := range derivations {
		for _, c := range d.From {
			if d.To.Name == task.AllColumns && c.Name == task.AllColumns && !d.Mixed {
				c.Name = strings.ToLower(name)
			}
			if d.To.Name == task.AllColumns || strings.EqualFold(d.To.Name, name) {
				from = append(from, c)
			}
		}
	}
	return from
}

// restricted returns the columns on which the filter or the increment puts a condition of their own.
func (m *move) restricted() (names []string) {
	for _, f := range m.where {
		conjuncts(f.e, func(e *expr.Expr) {
			if fields := named(expr.Field, formula{e: e}); len(fields) == 1 {
				names = append(names, fields[0])
			}
		})
	}
	if m.increment != nil {
		names = append(names, m.increment.by.text)
	}
	return names
}

func lowered(names []string) (lower []string) {
	for _, name := range names {
		lower = append(lower, strings.ToLower(name))
	}
	slices.Sort(lower)
	return slices.Compact(lower)
}

// everyColumn is the derivation of an origin that gives a thing's columns as they are.
func everyColumn(of task.Thing) []task.Derivation {
	return []task.Derivation{{To: task.Column{Name: task.AllColumns}, From: []task.Column{{Thing: of, Name: task.AllColumns}}}}
}
