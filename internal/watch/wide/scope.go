package wide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/expr/keyed"
	"github.com/tieout/tieout/internal/expr/workdays"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// scope gives names their slots among some columns, which grow as names are met.
type scope struct {
	binder  *binder
	columns *[]change.Column
	find    func(qualifier, name string) (slot int, err *expr.Error)
}

func (s scope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	// A column with no kind had errors of its own.
	if slot, err = s.find(qualifier, name); err == nil && (*s.columns)[slot].Kind != "" {
		t = cells.TypeOf((*s.columns)[slot])
	}
	return 0, slot, t, err
}

func (s scope) Param(name string) (column.Value, column.Type, *expr.Error) {
	return s.binder.watch.Param(name)
}

func (s scope) Table(name string) (*keyed.Table, *expr.Error) { return s.files().Table(name) }

func (s scope) Calendar(name string) (*workdays.Calendar, *expr.Error) {
	return s.files().Calendar(name)
}

func (scope) Unknown() {}

// files reads the lookups and calendars of the file itself, on which the state then depends.
func (s scope) files() plan.Document {
	w := s.binder.watch
	s.binder.references = string(w.References(w.Root))
	return w.Document
}

// offers returns the columns that a source's own expressions may read.
func (j *join) offers() []change.Column {
	if j.schema.Namespaced {
		return append(slices.Clip(j.schema.Columns), change.Column{Name: namespaceColumn, Kind: change.Text})
	}
	return j.schema.Columns
}

// field returns the place in read of one of a source's columns.
func (j *join) field(name string) (int, *expr.Error) {
	offered := j.offers()
	at := cells.Find(offered, name)
	if at < 0 {
		return 0, lacks(j.name, "column", name, offered)
	}
	if change.Find(j.read, offered[at].Name) < 0 {
		j.read = append(j.read, offered[at])
	}
	return change.Find(j.read, offered[at].Name), nil
}

func lacks(source, what, name string, known []change.Column) *expr.Error {
	var names []string
	for _, c := range known {
		names = append(names, c.Name)
	}
	return &expr.Error{
		Problem: fmt.Sprintf("%s has no %s %s", source, what, fault.Quote(name)),
		Mend:    cmp.Or(fault.DidYouMean(name, names), "choose among "+fault.Shorten(strings.Join(names, ", "), 400)),
	}
}

// named returns the source with a name, or else the only one that reads a table of that name.
func (b *binder) named(qualifier string) (*join, *expr.Error) {
	var names []string
	var byTable []*join
	for _, j := range b.joins {
		if strings.EqualFold(j.name, qualifier) {
			return j, nil
		}
		if names = append(names, j.name); strings.EqualFold(j.table, qualifier) {
			byTable = append(byTable, j)
		}
	}
	if len(byTable) == 1 {
		return byTable[0], nil
	}
	return nil, &expr.Error{
		Problem: "nothing in this wide table is called " + fault.Quote(qualifier),
		Mend:    cmp.Or(fault.DidYouMean(qualifier, names), "it has "+fault.Shorten(strings.Join(names, ", "), 400)),
	}
}

// owns reports whether a name is that of one of a source's columns, or is meant to be.
func (b *binder) owns(j *join, qualifier, name string) bool {
	if qualifier == "" {
		return cells.Find(j.offers(), name) >= 0
	}
	other, _ := b.named(qualifier)
	return other == j || other == nil && strings.EqualFold(j.table, qualifier)
}

// own is the scope of one row of a source.
func (b *binder) own(j *join) scope {
	return scope{b, &j.read, func(qualifier, name string) (int, *expr.Error) {
		if qualifier != "" && !b.owns(j, qualifier, name) {
			return 0, &expr.Error{Problem: fmt.Sprintf("only the columns of %s can be read here", j.name), Mend: "join other tables in on:, and combine their values under columns:"}
		}
		return j.field(name)
	}}
}

// precedence says what a name with no qualifier may mean in a wide row.
type precedence uint8

const (
	rootOnly precedence = iota
	rootFirst
	outputFirst
)

// wide is the scope of a wide row.
func (b *binder) wide(p precedence) scope {
	return scope{b, &b.slots, func(qualifier, name string) (int, *expr.Error) {
		if qualifier != "" {
			j, err := b.named(qualifier)
			if err != nil {
				return 0, err
			}
			return b.slot(j, name)
		}
		top := b.joins[0]
		inRoot := b.owns(top, "", name)
		if at := cells.Find(b.columnsOf(b.outputs), name); at >= 0 && (p == outputFirst || p == rootFirst && !inRoot) {
			return b.outputs[at].slot, nil
		}
		var having []*join
		for _, j := range b.joins[1:] {
			if p != rootOnly && !inRoot && cells.Find(b.shown(j), name) >= 0 {
				having = append(having, j)
			}
		}
		if len(having) > 1 {
			return 0, &expr.Error{
				Problem: fmt.Sprintf("both %s and %s have %s", having[0].name, having[1].name, fault.Quote(name)),
				Mend:    fmt.Sprintf("say which, as in %s.%s", having[0].name, name),
			}
		}
		return b.slot(append(having, top)[0], name)
	}}
}

// shown returns what a wide row may read of a source.
func (b *binder) shown(j *join) []change.Column {
	if j.role == child {
		return b.columnsOf(j.results)
	}
	return j.offers()
}

func (b *binder) columnsOf(terms []named) (columns []change.Column) {
	for _, t := range terms {
		columns = append(columns, t.column)
	}
	return columns
}

// slot returns where the wide row has a column of the root or a lookup, or an aggregate of a child.
func (b *binder) slot(j *join, name string) (int, *expr.Error) {
	if j.role == child {
		if at := cells.Find(b.shown(j), name); at >= 0 {
			return j.results[at].slot, nil
		}
		err := lacks(j.name, "aggregate", name, b.shown(j))
		if b.owns(j, "", name) {
			err.Mend = fmt.Sprintf("a child has many rows, so name one under its aggregates:, such as max(%s)", name)
		}
		return 0, err
	}
	field, err := j.field(name)
	if err != nil {
		return 0, err
	}
	if !slices.Contains(j.kept, field) {
		j.kept, j.slots = append(j.kept, field), append(j.slots, b.newSlot(j, j.read[field]))
	}
	return j.slots[slices.Index(j.kept, field)], nil
}

func (b *binder) newSlot(j *join, c change.Column) int {
	b.slots, b.filler = append(b.slots, c), append(b.filler, j)
	return len(b.slots) - 1
}
