package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/expr/keyed"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// FloatPlaces are those to which a float is rounded, so that its sums are exact from there on.
const FloatPlaces = 12

// scope resolves the names of a table's columns and of the aggregates.
type scope struct {
	*binder
	aliases bool // the names of the select list go before columns
	utc     bool // instants stay on the clock of UTC
}

func (s scope) Table(name string) (*keyed.Table, *expr.Error) { return s.Names.Table(name) }

func (s scope) Field(qualifier, name string) (side, slot int, t column.Type, err *expr.Error) {
	p := &s.program
	if at, ok := s.aggregated[name]; ok && qualifier == "" {
		return OfGroup, len(p.Dimensions) + at, p.Aggregates[at].Type, nil
	}
	if at := s.itemNamed(name); s.aliases && qualifier == "" && at >= 0 {
		return OfGroup, len(p.Dimensions) + len(p.Aggregates) + at, p.Items[at].Type, nil
	}
	if qualifier != "" && !strings.EqualFold(qualifier, s.alias) && !strings.EqualFold(qualifier, s.Select.Table) {
		return 0, 0, t, &expr.Error{Problem: "the statement reads no table " + fault.Quote(qualifier), Mend: "write " + cmp.Or(s.alias, s.Select.Table) + ", or the column's name alone"}
	}
	at := cells.Find(s.table.Columns, name)
	if at < 0 {
		return 0, 0, t, s.unknown(name)
	}
	c := s.table.Columns[at]
	if slot = change.Find(p.Columns, c.Name); slot < 0 {
		if t = cells.TypeOf(c); c.Kind == change.Float {
			t = column.DecimalType(FloatPlaces)
		}
		slot, p.Columns, p.Fields = len(p.Columns), append(p.Columns, c), append(p.Fields, cells.Field{Name: c.Name, Type: t})
	}
	return OfRow, slot, p.Fields[slot].Type, nil
}

func (b *binder) unknown(name string) *expr.Error {
	var names []string
	for _, c := range b.table.Columns {
		names = append(names, c.Name)
	}
	mend := cmp.Or(fault.DidYouMean(name, names), "its columns are "+fault.Shorten(strings.Join(names, ", "), 400))
	if at := b.itemNamed(name); at >= 0 && !b.Items[at].unnamed {
		mend = "a name given with as counts only in having, and alone in group by; write out its expression here"
	}
	return &expr.Error{Problem: fmt.Sprintf("%s has no column %s", b.table.Table, fault.Quote(name)), Mend: mend}
}

// prepare binds the aggregates of a written expression, and puts its instants on the file's clock unless they are wanted in UTC.
func (b *binder) prepare(e *expr.Expr, utc bool) *expr.Expr {
	if c := b.callAt(e); c != nil {
		if c.name != "avg" {
			return b.aggregate(e, c, funcs[c.name], utc)
		}
		return &expr.Expr{Op: expr.Div, Args: []*expr.Expr{b.aggregate(e, c, Sum, utc), b.aggregate(e, c, Count, utc)}, Start: e.Start, End: e.End}
	}
	if e.Op == expr.Field && b.Zone != "" && !utc {
		if at := cells.Find(b.table.Columns, e.Name); at >= 0 && b.table.Columns[at].Kind == change.Instant {
			return fromUTC(e, textLike(e, b.Zone))
		}
	}
	twin := *inOwnWords(e)
	twin.Args = slices.Clone(twin.Args)
	for i, arg := range twin.Args {
		twin.Args[i] = b.prepare(arg, utc || i == 0 && needsUTC(&twin))
	}
	return &twin
}

// aggregate returns the field that holds a function of a call's argument.
func (b *binder) aggregate(at *expr.Expr, c *call, f Func, utc bool) *expr.Expr {
	a := Aggregate{Func: f, Distinct: c.distinct && f != Min && f != Max, Filter: b.condition(c.filter, "filter")}
	if a.Arg = expr.Constant(column.Value{}, boolean); c.arg != nil {
		a.Arg = b.check(c.arg, scope{binder: b, utc: utc}, column.Type{})
	}
	if f == Sum {
		a.Arg = b.addable(c, a.Arg)
	}
	if a.Type = a.Arg.Type; f == Count {
		a.Type = integer
	}
	all := &b.program.Aggregates
	place := slices.IndexFunc(*all, func(o Aggregate) bool {
		return o.Func == f && o.Distinct == a.Distinct && same(o.Arg, a.Arg) && same(o.Filter, a.Filter)
	})
	if place < 0 {
		place, *all = len(*all), append(*all, a)
	}
	field := *at
	for held, taken := b.aggregated[field.Name]; taken && held != place; held, taken = b.aggregated[field.Name] {
		field.Name += " "
	}
	b.aggregated[field.Name] = place
	return &field
}

// addable lets a condition count as 1 or 0, as it does in MySQL.
func (b *binder) addable(c *call, arg *expr.Expr) *expr.Expr {
	mend := "count it, or take its min or max"
	switch kind := arg.Type.Kind; {
	case kind == column.Boolean:
		return &expr.Expr{Op: expr.Cast, Args: []*expr.Expr{arg}, Type: integer, Start: arg.Start, End: arg.End}
	case arg.Type.IsNumber(), kind == column.None, kind == column.Interval && c.name == "sum":
		return arg
	case kind == column.Interval:
		mend = "write avg(epoch(…)) for seconds"
	case kind == column.Text:
		mend = "write " + c.name + "(cast(… as decimal(2)))"
	}
	return b.fail(c.arg, fmt.Sprintf("%s needs a number, but this is %s", c.name, arg.Type), mend)
}
