package sqlcopy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/wire"
)

// plan is how the rows of one schema go into a table.
type plan struct {
	*table
	dialect dialect
	// fields has each column of kept, with no column of the table if that lacks one.
	fields            []field
	written, identity []*field
	// cleared has the columns that the schema lacks, and that an update so sets to null. One with a default is the user's own.
	cleared []*column
	// guarded says that an upsert could meet another row than its own. Rows are then deleted and inserted, so that a clash is an error.
	guarded bool

	cells   []change.Cell
	scratch []byte
}

// field pairs a column of the table with one of the schema.
type field struct {
	*column
	from   change.Column
	at     int // in plan.fields
	quoted string
	isKey  bool
}

func (r *replica) planOf(t *table, s *change.Schema) *plan {
	columns, identity := kept(s)
	p := &plan{table: t, dialect: r.dialect, fields: make([]field, len(columns))}
	used := map[*column]bool{}
	for at, c := range columns {
		f := &p.fields[at]
		if *f = (field{from: c, at: at, isKey: slices.Contains(identity, at)}); c.Name != namespaceColumn || s.Namespaced {
			f.column = t.columnFor(s, c.Name)
		}
		if f.column == nil {
			continue
		}
		if f.quoted, used[f.column] = r.quote(f.Name), true; !f.generated {
			p.written = append(p.written, f)
		}
	}
	var names []string
	for _, at := range identity {
		f := &p.fields[at]
		if p.identity = append(p.identity, f); f.column != nil {
			names, p.guarded = append(names, f.Name), p.guarded || f.loose
		}
	}
	p.guarded = p.guarded || slices.ContainsFunc(t.indexes, func(index uniqueIndex) bool { return index.inexact || !index.covers(names) })
	for _, c := range t.columns {
		if !used[c] && !c.filled && !c.generated {
			p.cleared = append(p.cleared, c)
		}
	}
	return p
}

func (p *plan) check() error {
	for _, f := range p.written {
		if f.Kind != f.from.Kind && !slices.Contains(holds[f.Kind], f.from.Kind) {
			return p.stop(fmt.Sprintf("column %s is %s, which cannot hold values of kind %s", fault.Quote(f.Name), f.declared, f.from.Kind),
				"change it to "+p.dialect.typeOf(f.from, 0)+", or "+p.role.omit)
		}
	}
	for _, c := range p.cleared {
		if c.required {
			return p.stop(fmt.Sprintf("column %s must have a value, and the changes have no such column", fault.Quote(c.Name)), "drop it, give it a default, or let it be null")
		}
	}
	return nil
}

func (p *plan) mendOfColumn() string {
	return "alter the column in " + p.name + " so that it holds the value, if need be to text or bytes, or " + p.role.omit
}

// load takes the row whose values are asked for next. For only its identity, it need have no image.
func (p *plan) load(row *change.Change, whole bool) {
	if whole {
		p.cells = row.After.Cells(p.cells)
	} else {
		p.cells = slices.Grow(p.cells[:0], len(p.fields))[:len(p.fields)-2]
		clear(p.cells)
		key := row.Key
		for _, at := range row.Schema.Key {
			p.cells[at], key = key.Next()
		}
	}
	namespace, origin := change.Cell{}, change.Cell(nil)
	if row.Namespace != "" {
		namespace = wire.Bytes(row.Namespace)
	}
	if row.Origin != "" {
		origin = wire.Bytes(row.Origin)
	}
	p.cells = append(p.cells, namespace, origin)
}

// value returns a field of the loaded row as the database is to be given it, until the next call.
func (p *plan) value(row *change.Change, f *field) (change.Cell, error) {
	value, problem := f.spell(&p.scratch, p.cells[f.at])
	if problem == "" && value != nil {
		problem = p.dialect.unfit(f, value)
	}
	if problem != "" {
		return nil, p.refuse(row, f, p.cells[f.at], problem)
	}
	return value, nil
}

func (p *plan) refuse(row *change.Change, f *field, value change.Cell, problem string) error {
	return sink.Refused(row, f.from.Name, fmt.Sprintf("%s does not fit %s: %s", sink.Show(f.from.Kind, value), f.declared, problem), p.mendOfColumn())
}

// assignments returns what an upsert sets, given the expression for a column's new value.
func (p *plan) assignments(proposed string) string {
	var set []string
	for _, f := range p.written {
		if !f.isKey {
			set = append(set, f.quoted+" = "+fmt.Sprintf(proposed, f.quoted))
		}
	}
	for _, c := range p.cleared {
		set = append(set, p.dialect.quote(c.Name)+" = null")
	}
	return strings.Join(set, ", ")
}

func list(fields []*field, spell func(i int, f *field) string) string {
	words := make([]string, len(fields))
	for i, f := range fields {
		words[i] = spell(i, f)
	}
	return strings.Join(words, ", ")
}

func quoted(_ int, f *field) string { return f.quoted }
