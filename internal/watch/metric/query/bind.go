package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// The sides that expressions read. A group's batch has its dimensions, then its aggregates, then its items.
const (
	OfRow   = 0
	OfGroup = 1
)

// Program is a checked statement.
type Program struct {
	// Columns are those that a row's batch holds, and Fields their types. Where reads only the first Tested.
	Columns []change.Column
	Fields  []cells.Field
	Tested  int

	Where      *expr.Expr // or nil
	Dimensions []*expr.Expr
	Aggregates []Aggregate

	Items  []*expr.Expr
	Having *expr.Expr // or nil
	Output *change.Schema
}

// Aggregate is a function of the values of Arg that are not null, in the rows that pass Filter.
type Aggregate struct {
	Func     Func
	Distinct bool
	Arg      *expr.Expr
	Filter   *expr.Expr // or nil
	Type     column.Type
}

// Setting is what a statement takes from the rest of its file.
type Setting struct {
	// Zone is the one on whose clock instants are read. "" is UTC.
	Zone string
	Names
}

// Names resolves parameters, lookups and calendars.
type Names interface {
	Param(name string) (column.Value, column.Type, *expr.Error)
	expr.References
}

type binder struct {
	Setting
	*Select
	program Program
	table   *change.Schema
	errs    []*expr.Error
	// aggregated has the place of each aggregate, by the name of the field that stands for it.
	aggregated map[string]int
}

var (
	integer = column.Type{Kind: column.Integer}
	boolean = column.Type{Kind: column.Boolean}
)

// Bind checks the statement against its table, as the metric of a name. It returns every fault, in written order.
func (s *Select) Bind(name string, table *change.Schema, in Setting) (*Program, []*expr.Error) {
	b := &binder{Setting: in, Select: s, table: table, aggregated: map[string]int{}}
	p := &b.program
	p.Where = b.condition(s.where, "where")
	p.Tested = len(p.Fields)
	for _, written := range s.groups {
		e := b.check(b.dimension(written), scope{binder: b}, column.Type{})
		if !slices.ContainsFunc(p.Dimensions, func(other *expr.Expr) bool { return same(e, other) }) {
			p.Dimensions = append(p.Dimensions, e)
		}
	}
	groupsAreKnown := len(b.errs) == 0
	output := change.Schema{Table: name, Key: []int{len(s.Items)}}
	for _, item := range s.Items {
		e := b.overGroups(b.check(item.value, scope{binder: b}, column.Type{}), groupsAreKnown)
		if at := cells.Find(table.Columns, item.Name); item.unnamed && at >= 0 {
			item.Name = table.Columns[at].Name // in the table's letter case
		}
		p.Items, output.Columns = append(p.Items, e), append(output.Columns, cells.ColumnOf(item.Name, e.Type))
	}
	if s.having != nil {
		b.bindHaving(groupsAreKnown)
	}
	output.Columns = append(output.Columns, change.Column{Name: KeyColumn, Kind: change.Text})
	p.Output = change.NewSchema(output)
	slices.SortStableFunc(b.errs, func(a, b *expr.Error) int { return cmp.Compare(a.Offset, b.Offset) })
	return p, slices.CompactFunc(b.errs, func(a, b *expr.Error) bool { return *a == *b })
}

func (b *binder) fail(at *expr.Expr, problem, mend string) *expr.Expr {
	b.errs = append(b.errs, &expr.Error{Offset: at.Start, Problem: problem, Mend: mend})
	return expr.Constant(column.Value{}, column.Type{})
}

func (b *binder) check(e *expr.Expr, in scope, want column.Type) *expr.Expr {
	e, errs := expr.CheckAs(b.prepare(e, in.utc), in, want)
	b.errs = append(b.errs, errs...)
	return e
}

func (b *binder) condition(written *expr.Expr, clause string) *expr.Expr {
	if written == nil {
		return nil
	}
	return b.needCondition(b.check(written, scope{binder: b}, boolean), clause)
}

func (b *binder) needCondition(e *expr.Expr, clause string) *expr.Expr {
	if e.Type != boolean && e.Type.Kind != column.None {
		return b.fail(e, fmt.Sprintf("%s needs a condition, but this is %s", clause, e.Type), "compare it with something")
	}
	return e
}

// dimension resolves a position or an alias. As in PostgreSQL and MySQL, a column goes before an alias of its name.
func (b *binder) dimension(e *expr.Expr) *expr.Expr {
	var at int
	switch {
	case slices.ContainsFunc(b.Items, func(item Item) bool { return item.value == e }): // group by all
		return e
	case e.Op == expr.Const && e.Type == integer:
		if n := e.Value.Number; !n.IsInt64() || n.Lo < 1 || n.Lo > uint64(len(b.Items)) {
			return b.fail(e, fmt.Sprintf("there is no column %s in the select list", e), fmt.Sprintf("give a position from 1 to %d, or a name", len(b.Items)))
		}
		at = int(e.Value.Number.Lo) - 1
	case e.Op == expr.Const:
		return b.fail(e, "grouping by a constant makes one group of all rows", "write a column's name bare, or in double quotes")
	case e.Op == expr.Field && e.Qualifier == "" && cells.Find(b.table.Columns, e.Name) < 0 && b.itemNamed(e.Name) >= 0:
		at = b.itemNamed(e.Name)
	default:
		return e
	}
	if b.Items[at].Measure {
		return b.fail(e, fmt.Sprintf("%s is an aggregate, and cannot be grouped by", b.Items[at].Name), "group by the other columns")
	}
	return b.Items[at].value
}

func (b *binder) itemNamed(name string) int {
	return slices.IndexFunc(b.Items, func(item Item) bool { return strings.EqualFold(item.Name, name) })
}

// bindHaving reads it as PostgreSQL does, and if that fails, with the select list's names, as MySQL does.
func (b *binder) bindHaving(groupsAreKnown bool) {
	// The items' slots follow those of all aggregates, so these come first.
	prepared := b.prepare(b.having, false)
	before := len(b.errs)
	for _, aliases := range []bool{false, true} {
		if aliases {
			prepared = prepared.Replace(b.aliasOnTheClock)
		}
		e, errs := expr.CheckAs(prepared, scope{binder: b, aliases: aliases}, boolean)
		b.errs = append(b.errs[:before], errs...)
		if b.program.Having = b.needCondition(b.overGroups(e, groupsAreKnown), "having"); len(b.errs) == before {
			return
		}
	}
}

// aliasOnTheClock undoes what prepare did for an alias that has the name of an instant. Its item is on the file's clock already.
func (b *binder) aliasOnTheClock(e *expr.Expr) *expr.Expr {
	if needsUTC(e) && len(e.Args) == 3 && e.Args[2].Start == e.Start && e.Args[0].Qualifier == "" && b.itemNamed(e.Args[0].Name) >= 0 {
		return e.Args[0]
	}
	return nil
}

// overGroups has a checked expression read its group's dimensions, where it read a row's.
func (b *binder) overGroups(e *expr.Expr, groupsAreKnown bool) *expr.Expr {
	return e.Replace(func(n *expr.Expr) *expr.Expr {
		if at := slices.IndexFunc(b.program.Dimensions, func(d *expr.Expr) bool { return same(n, d) }); at >= 0 && n.Op != expr.Const {
			field := expr.FieldRef("", n.String(), OfGroup, at, n.Type)
			field.Start, field.End = n.Start, n.End
			return field
		}
		switch {
		case n.Op == expr.Field && n.Side == OfRow && groupsAreKnown:
			b.fail(n, fault.Quote(n.Name)+" may differ among the rows of a group", "add it, or the expression that it stands in, to group by; or put it in an aggregate such as sum or max")
		case n.Op == expr.Div && n.Type.IsNumber():
			// A ratio of totals is undefined while its divisor is 0, and that is no fault in any row.
			quotient := *n
			divisor, err := expr.BuildCall("nullif", b.overGroups(n.Args[1], groupsAreKnown), expr.Constant(column.Value{}, integer))
			if quotient.Args = []*expr.Expr{b.overGroups(n.Args[0], groupsAreKnown), divisor}; err == nil {
				return &quotient
			}
			b.errs = append(b.errs, err)
		}
		return nil
	})
}

// same reports whether two checked expressions are one, however their columns were spelled.
func same(a, b *expr.Expr) bool {
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Op != b.Op || a.Type != b.Type:
		return false
	case a.Op == expr.Field:
		return a.Side == b.Side && a.Slot == b.Slot
	}
	return a.Name == b.Name && a.Value == b.Value && slices.EqualFunc(a.Args, b.Args, same)
}

// AppendMeaning adds all that stored state depends on, and nothing of how the statement was laid out.
func (p *Program) AppendMeaning(dst []byte) []byte {
	for i, c := range p.Columns {
		dst = fmt.Appendf(dst, "%q %s %s\n", c.Name, c.Kind, p.Fields[i].Type)
	}
	all := slices.Concat([]*expr.Expr{p.Where, nil}, p.Dimensions, []*expr.Expr{nil}, p.Items, []*expr.Expr{p.Having})
	for _, a := range p.Aggregates {
		dst, all = fmt.Appendf(dst, "%d %t\n", a.Func, a.Distinct), append(all, a.Arg, a.Filter)
	}
	for _, e := range all {
		if e != nil {
			dst = append(dst, e.Replace(func(n *expr.Expr) *expr.Expr {
				if n.Op != expr.Field {
					return nil
				}
				return expr.FieldRef("", fmt.Sprint(n.Side, n.Slot), n.Side, n.Slot, n.Type)
			}).String()...)
		}
		dst = append(dst, '\n')
	}
	return append(dst, p.Output.Stored()...)
}
