package wide

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

// mostFaults keeps one mistyped name in a long file from filling a screen.
const mostFaults = 50

type binder struct {
	*design
	filler []*join // by slot; nil for the output's
	faults fault.List
}

func bind(t *table, tables map[string]*change.Schema) (*design, error) {
	b := &binder{design: &design{table: t}}
	for i, s := range t.sources {
		j := &join{source: s, number: byte(i), schema: tables[s.table]}
		switch b.joins = append(b.joins, j); {
		case s.table == "":
			j.schema = change.NewSchema(change.Schema{Table: s.name, Columns: s.fields})
		case j.schema == nil || len(j.schema.Key) == 0:
			b.failAt(s, "the table "+s.table+" has no key, so its rows cannot be told apart", "give it one with key:")
		}
	}
	if len(b.faults) > 0 {
		return nil, b.faults.Err()
	}
	for _, j := range b.joins {
		b.source(j)
	}
	for _, j := range b.joins[1:] {
		b.on(j)
	}
	b.arrange()
	b.where()
	b.listColumns()
	for _, f := range t.quality {
		b.rules = append(b.rules, b.condition(f, b.wide(outputFirst)))
	}
	if len(b.faults) > 0 {
		slices.SortStableFunc(b.faults, func(x, y *fault.Error) int { return cmp.Compare(x.Line, y.Line) })
		return nil, b.faults.Err()
	}
	if err := t.watch.Err(); b.references != "" && err != nil { // reading them has found faults
		return nil, err
	}
	b.seal()
	return b.design, nil
}

func (b *binder) report(at fault.Place, problem, mend string) {
	if len(b.faults) < mostFaults {
		b.faults = append(b.faults, &fault.Error{Place: at, Problem: problem, Mend: mend})
	}
}

func (b *binder) failAt(s *source, problem, mend string) {
	b.report(b.watch.Place(s.node), problem, mend)
}

func (b *binder) fail(f formula, offset int, problem, mend string) {
	b.report(b.place(f, offset), problem, mend)
}

func (b *binder) place(f formula, offset int) fault.Place {
	if f.Text == "" { // nobody wrote it
		return b.watch.Place(b.sources[0].node)
	}
	return f.Place(offset)
}

// term returns one whose column has no kind if the formula has errors.
func (b *binder) term(f formula, s scope, want column.Type) *term {
	e, errs := expr.CheckAs(f.e, s, want)
	t := &term{name: f.name, text: strings.Join(strings.Fields(f.Text), " "), e: e, column: cells.ColumnOf(f.name, e.Type)}
	e.Walk(func(e *expr.Expr) {
		if e.Op == expr.Field && !slices.Contains(t.reads, e.Slot) {
			t.reads = append(t.reads, e.Slot)
		}
	})
	for _, j := range b.joins {
		for len(j.readAt) < len(j.read) {
			j.readAt = append(j.readAt, b.place(f, f.e.Start))
		}
	}
	if t.isPlain() {
		t.column = (*s.columns)[e.Slot]
	}
	for _, err := range errs {
		b.fail(f, err.Offset, err.Problem, err.Mend)
		t.column.Kind = ""
	}
	return t
}

func (b *binder) condition(f formula, s scope) *term {
	boolean := column.Type{Kind: column.Boolean}
	t := b.term(f, s, boolean)
	if t.column.Kind != "" && t.e.Type != boolean {
		b.fail(f, f.e.Start, fmt.Sprintf("a condition must be true or false, and %s is %s", fault.Shorten(f.e.String(), 80), t.e.Type), "compare it with something")
	}
	return t
}

// source checks all of a source but its join.
func (b *binder) source(j *join) {
	if j.schema.Namespaced && j.query == nil {
		j.read = append(j.read, j.offers()[len(j.schema.Columns)])
	}
	if j.query == nil {
		j.read = append(j.read, j.schema.KeyColumns()...)
	}
	j.identity = len(j.read)
	if j.role == root {
		for i, c := range j.read {
			j.kept, j.slots = append(j.kept, i), append(j.slots, b.newSlot(j, c))
		}
		return
	}
	for _, f := range j.where {
		j.filters = append(j.filters, b.condition(f, b.own(j)))
	}
	for _, f := range j.quality {
		j.rules = append(j.rules, b.condition(f, b.own(j)))
	}
	if j.tallies = []tally{{function: "first"}}; j.role == lookup {
		j.tallies = append(j.tallies, tally{function: "first"})
		return
	}
	for _, c := range j.calls {
		t := b.tally(j, c)
		j.tallies, j.slots = append(j.tallies, t), append(j.slots, b.newSlot(j, t.column))
	}
	results := scope{b, &b.slots, func(qualifier, name string) (int, *expr.Error) {
		if n, err := strconv.Atoi(name); qualifier == calls && err == nil {
			return j.slots[n], nil
		}
		return 0, &expr.Error{
			Problem: fmt.Sprintf("a child has many rows, and %s is in no aggregate function", fault.Quote(name)),
			Mend:    fmt.Sprintf("write sum(%s), max(%[1]s) or last(%[1]s order by …)", name),
		}
	}}
	for _, f := range j.aggregates {
		j.results = append(j.results, b.name(j, b.term(f, results, column.Type{}), f.name))
	}
}

// name gives a term a slot, unless it is one already.
func (b *binder) name(j *join, t *term, name string) named {
	if t.name, t.column.Name = name, name; t.isPlain() {
		return named{t, t.e.Slot}
	}
	return named{t, b.newSlot(j, t.column)}
}

func (b *binder) tally(j *join, c call) tally {
	t := tally{function: c.function, distinct: c.distinct, column: change.Column{Kind: change.Integer}}
	value := func(e *expr.Expr) *term {
		v := b.term(c.with(e), b.own(j), column.Type{})
		if v.e.Type.Kind == column.Interval {
			b.fail(c.formula, e.Start, "an interval cannot be aggregated", "count its seconds with epoch(…)")
		}
		return v
	}
	if c.filter != nil {
		t.filter = []*term{b.condition(c.with(c.filter), b.own(j))}
	}
	if c.e != nil {
		t.argument = value(c.e)
	}
	for _, o := range c.order {
		t.order, t.descending = append(t.order, value(o.by)), append(t.descending, o.descending != (c.function == "last"))
	}
	switch c.function {
	case "count":
	case "sum", "avg":
		of := t.argument.e.Type
		if t.scale = int(of.Scale); c.function == "avg" {
			of = column.DecimalType(min(t.scale+averagePlaces, column.MaxDigits))
		}
		if t.column = cells.ColumnOf("", of); !t.argument.e.Type.IsNumber() {
			if t.column.Kind = ""; t.argument.column.Kind != "" {
				b.fail(c.formula, c.e.Start, fmt.Sprintf("%s needs an exact number, and this is %s", c.function, t.argument.column.Kind), "write cast(… as decimal(2))")
			}
		}
	case "min", "max":
		t.order, t.descending = []*term{t.argument}, []bool{c.function == "max"}
		fallthrough
	default:
		t.column, t.distinct = t.argument.column, false
	}
	t.column.Name = c.name
	return t
}

// where keeps the rows that it can out of the state.
func (b *binder) where() {
	top := b.joins[0]
	for _, f := range top.where {
		if _, other := b.sides(top, f.e); other {
			b.late = append(b.late, b.condition(f, b.wide(rootFirst)))
		} else {
			top.filters = append(top.filters, b.condition(f, b.own(top)))
		}
	}
}
