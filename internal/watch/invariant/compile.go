package invariant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/cells"
)

const mostMeasures = 256

var (
	integer = column.Type{Kind: column.Integer}
	boolean = column.Type{Kind: column.Boolean}
)

// compiler makes a rule.
type compiler struct {
	*invariant
	rule       *rule
	references []byte // what the lookups and calendars hold, if any is used
	faults     fault.List
}

// compile checks the expressions. With no tables, it finds the faults that show without their columns.
func (v *invariant) compile(tables map[string]*change.Schema) (*compiler, fault.List) {
	c := &compiler{invariant: v, rule: &rule{invariant: v}}
	for _, written := range v.sets {
		c.addSet(written, tables[written.table])
	}
	c.alignKeys()
	for _, p := range v.checks {
		if v.single {
			c.addSingleCheck(p)
		} else {
			c.addGroupCheck(p)
		}
	}
	return c, c.faults
}

func (c *compiler) fail(p phrase, offset int, problem, mend string) {
	c.faults = append(c.faults, &fault.Error{Place: p.Place(offset), Problem: problem, Mend: mend})
}

func (c *compiler) check(p phrase, tree *expr.Expr, scope expr.Scope, want column.Type) *expr.Expr {
	if inner := firstAggregate(tree); inner != nil {
		c.fail(p, inner.Start, p.spell(inner)+" is of a whole group, and here one row or change is read", "use it in check:, and not inside another such call")
		return expr.FieldRef("", "", 0, 0, column.Type{})
	}
	e, errs := expr.CheckAs(tree, scope, want)
	for _, err := range errs {
		c.fail(p, err.Offset, err.Problem, err.Mend)
	}
	if want == boolean && e.Type != boolean && e.Type.Kind != column.None {
		c.fail(p, tree.Start, "a condition must be true or false, but this is "+e.Type.String(), "compare it with something")
	}
	return e
}

func (c *compiler) addSet(w writtenSet, schema *change.Schema) {
	r := c.rule
	at := slices.IndexFunc(r.feeds, func(f *feed) bool { return f.table == w.table && f.changes == w.changes })
	if at < 0 {
		at, r.feeds = len(r.feeds), append(r.feeds, &feed{table: w.table, changes: w.changes, schema: schema})
	}
	s := &set{index: len(r.sets), name: w.name, feed: r.feeds[at]}
	r.sets, s.feed.sets = append(r.sets, s), append(s.feed.sets, s)
	r.measures = append(r.measures, measure{aggregate: members, set: s, Type: integer})
	for _, p := range w.where {
		s.where = append(s.where, c.check(p, p.tree, memberScope{names{c}, s, true}, boolean))
	}
	for _, p := range w.by {
		s.by = append(s.by, c.check(p, p.tree, memberScope{names{c}, s, false}, column.Type{}))
	}
}

// alignKeys gives each value of the key one type in all sets. A group goes by the names in the first.
func (c *compiler) alignKeys() {
	for k, first := range c.sets[0].by {
		key := cells.Field{Name: oneLine(first.Text)}
		if first.tree.Op == expr.Field {
			key.Name = first.tree.Name
		}
		for i, s := range c.rule.sets {
			common, ok := expr.Common(key.Type, s.by[k].Type)
			if p := c.sets[i].by[k]; !ok {
				c.fail(p, 0, fmt.Sprintf("%s is %s, and so can never equal %s, which is %s", oneLine(p.Text), s.by[k].Type, oneLine(first.Text), key.Type),
					fmt.Sprintf("write cast(%s as %s)", oneLine(p.Text), key.Type))
				return
			}
			key.Type = common
		}
		for _, s := range c.rule.sets {
			s.by[k] = expr.Widen(s.by[k], key.Type)
		}
		c.rule.key = append(c.rule.key, key)
	}
}

func (c *compiler) addSingleCheck(p phrase) {
	done := check{Expr: c.check(p, p.tree, memberScope{names{c}, c.rule.sets[0], false}, boolean), text: oneLine(p.Text)}
	done.Walk(func(e *expr.Expr) {
		if e.Op == expr.Field && !slices.ContainsFunc(done.terms, func(t term) bool { return t.slot == e.Slot }) {
			done.terms = append(done.terms, term{p.spell(e), e.Slot})
		}
	})
	c.rule.checks = append(c.rule.checks, done)
}

// addGroupCheck puts a field in place of each aggregate, and of each column of a set's sole member.
func (c *compiler) addGroupCheck(p phrase) {
	done, scope := check{text: oneLine(p.Text)}, groupScope{names{c}, map[string]int{}}
	tree := p.tree.Replace(func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.Field && !isAggregate(e) {
			return nil
		}
		text := p.spell(e)
		if _, seen := scope.slots[text]; !seen {
			if slot, ok := c.measureOf(p, e); ok {
				scope.slots[text], done.terms = slot, append(done.terms, term{text, slot})
			}
		}
		return &expr.Expr{Op: expr.Field, Name: text, Start: e.Start, End: e.End}
	})
	done.Expr = c.check(p, tree, scope, boolean).Replace(func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.Field || c.rule.measures[e.Slot].aggregate != sole {
			return nil
		}
		s := c.rule.measures[e.Slot].set
		problem := strings.ReplaceAll(fmt.Sprintf("%s is of one member, and %s has ", e.Name, s.name), "%", "%%") + "%d " + s.noun()
		return expr.Sole(e, expr.FieldRef("", s.name, 0, s.index, integer), problem, "")
	})
	c.rule.checks = append(c.rule.checks, done)
}

// measureOf returns the place of the measure that a field or an aggregate asks for.
func (c *compiler) measureOf(p phrase, e *expr.Expr) (slot int, ok bool) {
	m, arg := measure{aggregate: sole}, e
	if e.Op == expr.Call {
		switch m.aggregate = aggregate(e.Name); {
		case m.aggregate == "avg":
			c.fail(p, e.Start, "an average is rounded, and a check must be exact", "multiply out: sum(x) <= 100 * count(x)")
			return 0, false
		case m.aggregate == count && len(e.Args) == 0 && len(c.sets) == 1:
			return 0, true
		case m.aggregate == count && len(e.Args) == 0:
			c.fail(p, e.Start, "count(*) does not say which set to count", fmt.Sprintf("write count(%s)", c.sets[0].name))
			return 0, false
		case len(e.Args) != 1:
			c.fail(p, e.Start, e.Name+" takes one argument", "use least or greatest to choose among several values")
			return 0, false
		}
		if arg = e.Args[0]; m.aggregate == count && arg.Op == expr.Field && arg.Qualifier == "" && c.setNamed(arg.Name) != nil {
			return c.setNamed(arg.Name).index, true
		}
	}
	if m.set = c.setOf(p, arg); m.set == nil {
		return 0, false
	}
	m.arg = c.check(p, arg, memberScope{names{c}, m.set, false}, column.Type{})
	switch m.Type = m.arg.Type; {
	case m.aggregate == count || m.aggregate == distinct:
		m.Type = integer
	case m.aggregate == sum && !m.Type.IsNumber() && m.Type.Kind != column.Interval && m.Type.Kind != column.None:
		c.fail(p, arg.Start, fmt.Sprintf("sum needs a number, but %s is %s", p.spell(arg), m.Type), fmt.Sprintf("write cast(%s as decimal(2))", p.spell(arg)))
		return 0, false
	}
	all := c.rule.measures
	slot = slices.IndexFunc(all, func(o measure) bool {
		return o.aggregate == m.aggregate && o.set == m.set && o.arg.String() == m.arg.String()
	})
	if slot < 0 && len(all) == mostMeasures {
		c.fail(p, e.Start, fmt.Sprintf("an invariant may read %d values of a group", mostMeasures), "split it in two")
		return 0, false
	}
	if slot < 0 {
		slot, c.rule.measures, m.set.measures = len(all), append(all, m), append(m.set.measures, len(all))
	}
	return slot, true
}

func (c *compiler) setNamed(name string) *set {
	for _, s := range c.rule.sets {
		if strings.EqualFold(s.name, name) {
			return s
		}
	}
	return nil
}

// setOf returns the one set whose columns an expression reads.
func (c *compiler) setOf(p phrase, arg *expr.Expr) (found *set) {
	if len(c.sets) == 1 {
		return c.rule.sets[0]
	}
	var known []string
	for _, s := range c.sets {
		known = append(known, s.name)
	}
	faults, choices := len(c.faults), "the sets are "+strings.Join(known, ", ")
	arg.Walk(func(e *expr.Expr) {
		name, _, _ := strings.Cut(e.Qualifier, ".")
		switch s := c.setNamed(name); {
		case e.Op != expr.Field || len(c.faults) > faults:
		case name == "" || isImage(name):
			c.fail(p, e.Start, p.spell(e)+" is neither a set's column nor the count of a set", "write SET.COLUMN or count(SET); "+choices)
		case s == nil:
			c.fail(p, e.Start, "there is no set "+fault.Quote(name), strings.TrimPrefix(fault.DidYouMean(name, known)+" "+choices, " "))
		case found != nil && s != found:
			c.fail(p, e.Start, fmt.Sprintf("this reads both %s and %s, and their members are not paired", found.name, s.name), "add up each set by itself, and compare the results")
		default:
			found = s
		}
	})
	if found == nil && len(c.faults) == faults {
		c.fail(p, arg.Start, p.spell(arg)+" reads no set", "write SET.COLUMN; "+choices)
	}
	if len(c.faults) > faults {
		return nil
	}
	return found
}
