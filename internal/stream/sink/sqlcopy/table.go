package sqlcopy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// table is one of the sink's database, as its catalogue describes it.
type table struct {
	// name is space.bare, or bare for the connection's own schema or database.
	name, space, bare, quoted string
	role                      *role
	// unindexed says that it needs no index for its key.
	unindexed bool

	columns []*column
	indexes []uniqueIndex
	own     bool
	// longestName is that of a column in bytes, if the database would cut a longer one short.
	longestName int
	// flaw says why no copy can be kept in it, and flawMend what to do.
	flaw, flawMend string
}

type uniqueIndex struct {
	columns []string
	// inexact says that it is of prefixes or expressions, or of some rows only, or is checked late.
	inexact bool
}

// column is one of the sink's table. Its Kind, Size and so on are of the values that it holds.
type column struct {
	change.Column
	declared string // its whole type
	base     string // its type without a length or a scale

	characters, bytes int // the most, or 0
	places            int // of a number or of a second, or anyPlaces

	padded    bool // spaces at the end are not kept
	loose     bool // its collation takes different texts for equal
	required  bool
	filled    bool // it has a default
	generated bool
}

const anyPlaces = 1 << 30

func (r *replica) tableAt(name string) *table {
	if space, bare, ok := strings.Cut(name, "."); ok {
		return &table{name: name, space: space, bare: bare, role: &r.role, quoted: r.quote(space) + "." + r.quote(bare)}
	}
	return &table{name: name, bare: name, role: &r.role, quoted: r.quote(name)}
}

func (r *replica) copyOf(ctx context.Context, q querier, s *change.Schema) (*table, error) {
	t := r.tableAt(r.Spec.PlaceOf(s.Table))
	return t, r.describe(ctx, q, t)
}

func (t *table) column(name string) *column {
	if at := slices.IndexFunc(t.columns, func(c *column) bool { return c.Name == name }); at >= 0 {
		return t.columns[at]
	}
	return nil
}

// columnFor returns the column that holds one of a schema's. It may differ in case, unless it is then another's.
func (t *table) columnFor(s *change.Schema, name string) *column {
	if exact := t.column(name); exact != nil {
		return exact
	}
	for _, c := range t.columns {
		if strings.EqualFold(c.Name, name) && change.Find(s.Columns, c.Name) < 0 {
			return c
		}
	}
	return nil
}

// kept returns the columns that a copy has for a schema, and the places among them of a row's identity.
// The namespace and the origin are last, whether or not they are kept.
func kept(s *change.Schema) (columns []change.Column, identity []int) {
	columns = append(slices.Clone(s.Columns), change.Column{Name: namespaceColumn, Kind: change.Text}, change.Column{Name: originColumn, Kind: change.Text})
	if identity = slices.Clone(s.Key); s.Namespaced {
		identity = append(identity, len(s.Columns))
	}
	return columns, identity
}

// keyBytes shares InnoDB's longest key among the columns of an identity that have no length of their own.
func keyBytes(columns []change.Column, identity []int) int {
	const longestKey, longestFixed = 3072, 32
	room, shares := longestKey, 0
	for _, at := range identity {
		if kind := columns[at].Kind; kind == change.Text || kind == change.Bytes || kind == change.JSON {
			shares++
		} else {
			room -= longestFixed
		}
	}
	return room / max(shares, 1)
}

// prepare makes a table fit for a schema, and reports whether that took a change.
func (r *replica) prepare(ctx context.Context, s *change.Schema, repairing bool) (p *plan, altered bool, err error) {
	t, err := r.copyOf(ctx, r.session, s)
	if err != nil {
		return nil, false, err
	}
	written := slices.Contains(r.state.Tables, t.name)
	if t.columns == nil && written && !repairing {
		return nil, false, t.stop("it has gone, with the rows that were copied to it", "fill it again with tieout capture verify FILE --sink "+r.Spec.Name+" --repair")
	}
	if err := t.suits(s); err != nil {
		return nil, false, err
	}
	if statement := r.alteration(t, s); statement != "" {
		if _, err := r.session.ExecContext(ctx, statement); err != nil {
			return nil, false, err
		}
		if t, err = r.copyOf(ctx, r.session, s); err != nil {
			return nil, false, err
		}
		if again := r.alteration(t, s); again != "" {
			return nil, false, t.stop("this had no effect: "+again, "make the table's columns by hand")
		}
		altered = true
	}
	if !written {
		r.state.Tables = append(r.state.Tables, t.name)
	}
	p = r.planOf(t, s)
	return p, altered, p.check()
}

func (t *table) stop(problem, mend string) error {
	return sink.Stopped("table "+t.name+" of the "+t.role.noun+": "+problem, mend)
}

// suits returns what is wrong that no added column would mend.
func (t *table) suits(s *change.Schema) error {
	for _, c := range s.Columns {
		if c.Name == originColumn || c.Name == namespaceColumn || t.longestName > 0 && len(c.Name) > t.longestName {
			return t.stop("it cannot have a column named "+fault.Quote(c.Name), t.role.omit)
		}
	}
	if t.flaw != "" {
		return t.stop(t.flaw, t.flawMend)
	}
	if t.columns == nil || t.unindexed {
		return nil
	}
	columns, identity := kept(s)
	var names []string
	for _, at := range identity {
		name := columns[at].Name
		if c := t.columnFor(s, name); c != nil {
			name = c.Name
		}
		names = append(names, name)
	}
	if !slices.ContainsFunc(t.indexes, func(index uniqueIndex) bool { return len(index.columns) == len(names) && index.covers(names) }) {
		return t.stop(fmt.Sprintf("its rows are told apart by (%s), and it has no such key", strings.Join(names, ", ")), "give it that primary key, or choose another table with into")
	}
	return nil
}

func (index uniqueIndex) covers(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(index.columns, name) })
}

// alteration returns the statement that makes the table, or adds and widens its columns, or "". It never drops or
// narrows one, since shards are altered one after another and the old schema may come again.
func (r *replica) alteration(t *table, s *change.Schema) string {
	columns, identity := kept(s)
	var definitions, clauses, key []string
	for at, c := range columns {
		if c.Name == namespaceColumn && !s.Namespaced || c.Name == originColumn && !s.Merged {
			continue
		}
		room, required := 0, ""
		if slices.Contains(identity, at) {
			room, required = keyBytes(columns, identity), " not null"
		}
		if have := t.columnFor(s, c.Name); have == nil {
			definition := r.quote(c.Name) + " " + r.typeOf(c, room) + required
			definitions, clauses = append(definitions, definition), append(clauses, "add column "+definition)
		} else if wider := r.typeOf(widened(have.Column, c), room); t.own && wider != r.typeOf(have.Column, room) {
			if clause := r.retype(have, wider); clause != "" {
				clauses = append(clauses, clause)
			}
		}
	}
	if t.columns == nil {
		for _, at := range identity {
			key = append(key, r.quote(columns[at].Name))
		}
		return r.create(t, strings.Join(definitions, ", "), strings.Join(key, ", "))
	}
	if clauses == nil {
		return ""
	}
	return r.alter(t, clauses)
}

// alterAtOnce is for a database that takes several clauses in one statement.
func alterAtOnce(t *table, clauses []string) string {
	return "alter table " + t.quoted + " " + strings.Join(clauses, ", ")
}
