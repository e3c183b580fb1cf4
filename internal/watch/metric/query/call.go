package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// Func is what an aggregate computes. An average is a Sum over a Count.
type Func uint8

// The functions.
const (
	Count Func = iota + 1
	Sum
	Min
	Max
	avg
)

var funcs = map[string]Func{"count": Count, "sum": Sum, "min": Min, "max": Max, "avg": avg}

var otherAggregates = []string{
	"stddev", "stddev_pop", "stddev_samp", "variance", "var_pop", "var_samp", "median", "mode", "percentile_cont", "percentile_disc",
	"string_agg", "array_agg", "json_agg", "group_concat", "any_value", "bool_and", "bool_or", "approx_count_distinct",
}

// call is an aggregate as it was written. The argument of count(*) is nil.
type call struct {
	name        string
	distinct    bool
	arg, filter *expr.Expr
}

// value is the extension that reads aggregates, and refuses what else SQL has in a value's place.
func (p *parser) value(*expr.Parser) (*expr.Expr, *expr.Error) {
	switch {
	case p.comes("select"), p.comes("exists", "("):
		return nil, p.refuse("a metric has no subquery", nestedMend+", or look the value up in a wide table")
	case p.comes("from"):
		return nil, p.Unexpected("a value", `remove a comma before it; a column of that name needs "double quotes"`)
	}
	ahead := *p.Parser
	name, start, err := ahead.Name()
	if name = strings.ToLower(name); err != nil {
		return nil, nil //nolint:nilerr // it is no name, and so for the language's own rules
	}
	called := ahead.Symbol("(")
	switch {
	case name == "current_date", name == "current_timestamp", called && slices.Contains([]string{"now", "curdate", "today", "sysdate"}, name):
		return nil, p.refuse("a metric changes only with its rows, and cannot read the clock", "group by the day, as in date(created_at), and pick today's row where it is shown")
	case !called:
		return nil, nil
	case slices.Contains(otherAggregates, name):
		return nil, p.refuse("there is no aggregate "+fault.Quote(name), "the aggregates are count, sum, avg, min and max")
	case funcs[name] == 0:
		return nil, nil
	case p.barred == "where":
		return nil, p.refuse(name+"(…) cannot stand in where, which sees one row at a time", "move the condition to having")
	case p.barred != "":
		return nil, p.refuse(name+"(…) cannot stand in "+p.barred, nestedMend)
	case len(p.calls) == mostAggregates:
		return nil, p.refuse(fmt.Sprintf("the metric has more than %d aggregates", mostAggregates), "split it into several")
	}
	*p.Parser = ahead
	c := &call{name: name}
	if err := p.argument(c); err != nil {
		return nil, err
	}
	if err := p.filter(c); err != nil {
		return nil, err
	}
	if p.comes("over") {
		return nil, p.refuse(window.problem, window.mend)
	}
	text := p.text[start:p.Consumed()]
	p.calls[text] = c
	return &expr.Expr{Op: expr.Field, Name: text, Start: start, End: p.Consumed()}, nil
}

func (p *parser) argument(c *call) (err *expr.Error) {
	if c.distinct = p.Keyword("distinct"); !c.distinct {
		p.Keyword("all")
	}
	if c.name != "count" || c.distinct || !p.Symbol("*") {
		if c.arg, err = p.expression("another aggregate"); err != nil {
			return err
		}
	}
	switch {
	case p.Symbol(")"):
		return nil
	case p.comes(",") && c.name == "count":
		return p.refuse("count takes one value", "join several into one, as in count(distinct a || '/' || b)")
	case p.comes(","):
		return p.refuse(c.name+" takes one value", "least and greatest choose among a row's values, and + adds them")
	}
	return p.Unexpected(`")"`, "close the bracket")
}

func (p *parser) filter(c *call) (err *expr.Error) {
	const mend = "write filter (where …)"
	if !p.comes("filter", "(") {
		return nil
	}
	if _, _ = p.Keyword("filter"), p.Symbol("("); !p.Keyword("where") {
		return p.Unexpected(`"where"`, mend)
	}
	if c.filter, err = p.expression("a filter"); err == nil && !p.Symbol(")") {
		return p.Unexpected(`")"`, mend)
	}
	return err
}

// callAt returns the aggregate that a node stands for, or nil.
func (s *Select) callAt(e *expr.Expr) *call {
	if e.Op != expr.Field || e.End-e.Start != len(e.Name) { // a column of such a name has quotes round it
		return nil
	}
	return s.calls[e.Name]
}

func (s *Select) aggregates(e *expr.Expr) bool {
	return s.callAt(e) != nil || slices.ContainsFunc(e.Args, s.aggregates)
}

// adds reports whether the value for all groups together is the sum of each one's.
func (s *Select) adds(e *expr.Expr) bool {
	switch c := s.callAt(e); {
	case c != nil:
		return !c.distinct && (c.name == "sum" || c.name == "count")
	case e.Op == expr.Add, e.Op == expr.Sub, e.Op == expr.Neg:
		return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !s.adds(arg) })
	case e.Op == expr.Call && (e.Name == "coalesce" || e.Name == "ifnull") && len(e.Args) == 2:
		return s.adds(e.Args[0]) && e.Args[1].String() == "0"
	}
	return false
}
