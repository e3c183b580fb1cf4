// Package query reads a metric's select statement, and checks it against its table.
//
// Only the clauses and the aggregates are its own. All else is the one expression language.
package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// The limits, which docs/live-metrics.md states.
const (
	mostBytes      = 64 << 10
	mostColumns    = 200
	mostDimensions = 32
	mostAggregates = 400
)

const shape = "write select branch, sum(premium) from policies where … group by branch"

// Select is a statement whose names have yet to be resolved.
type Select struct {
	Table   string
	TableAt int
	Items   []Item
	// Params are the places where it has a :name.
	Params []*expr.Expr
	// Refers says that it may read a lookup or a calendar.
	Refers bool

	alias         string
	where, having *expr.Expr
	groups        []*expr.Expr
	// calls are by their text, which is also the name of the field that stands for each in a tree.
	calls map[string]*call
}

// Item is a column of the result.
type Item struct {
	Name string
	// Measure says that it has an aggregate in it. Adds says that its values add up over groups.
	Measure, Adds bool

	value   *expr.Expr
	unnamed bool
}

type parser struct {
	*expr.Parser
	*Select
	text string
	// barred names the place that is being read, if no aggregate may stand there.
	barred string
}

// Parse reads a statement. YAML may have joined its lines, so line tells on which of the file's a byte stands.
func Parse(text string, line func(offset int) int64) (*Select, *expr.Error) {
	if len(text) > mostBytes {
		return nil, &expr.Error{Problem: fmt.Sprintf("the statement is %d bytes long, and the limit is %d", len(text), mostBytes), Mend: "split it into several metrics"}
	}
	text, err := tidy(text, line)
	if err != nil {
		return nil, err
	}
	p := &parser{Parser: expr.NewParser(text), Select: &Select{calls: map[string]*call{}}, text: text}
	p.Extend(p.value)
	for _, clause := range []func() *expr.Error{p.selectList, p.from, p.whereClause, p.groupBy, p.havingClause, p.end, p.nameItems} {
		if err := clause(); err != nil {
			return nil, err
		}
	}
	return p.Select, nil
}

// comes reports whether some words come next, and consumes nothing.
func (p *parser) comes(words ...string) bool {
	ahead := *p.Parser
	return !slices.ContainsFunc(words, func(word string) bool { return !ahead.Keyword(word) && !ahead.Symbol(word) })
}

func (p *parser) refuse(problem, mend string) *expr.Error {
	return &expr.Error{Offset: p.Offset(), Problem: problem, Mend: mend}
}

// expression reads one in which aggregates may stand only if barred is "".
func (p *parser) expression(barred string) (*expr.Expr, *expr.Error) {
	outer := p.barred
	p.barred = barred
	e, err := p.Expr()
	if p.barred = outer; err != nil {
		return nil, err
	}
	e.Walk(func(n *expr.Expr) {
		if n.Op == expr.Param {
			p.Params = append(p.Params, n)
		}
		p.Refers = p.Refers || n.Op == expr.Call && (strings.HasSuffix(n.Name, "lookup") || strings.Contains(n.Name, "business_day"))
	})
	return e, nil
}

func (p *parser) selectList() *expr.Error {
	switch {
	case p.comes("with"):
		return p.refuse("a metric has no with clause", nestedMend)
	case !p.Keyword("select"):
		return p.Unexpected(`"select"`, shape)
	case p.comes("distinct"):
		return p.refuse("a metric has no select distinct", "list those columns under group by")
	}
	for p.Keyword("all"); ; {
		if p.comes("*") {
			return p.refuse("a metric cannot select *", "name its dimensions and aggregates; "+shape)
		}
		if len(p.Items) == mostColumns {
			return p.refuse(fmt.Sprintf("the metric has more than %d columns", mostColumns), "split it into several")
		}
		value, err := p.expression("")
		if err != nil {
			return err
		}
		item := Item{value: value, Measure: p.aggregates(value), Adds: p.adds(value)}
		if item.Name, err = p.aliasName(); err != nil {
			return err
		}
		if p.Items = append(p.Items, item); !p.Symbol(",") {
			return nil
		}
	}
}

// aliasName reads the name that is given to a column or a table, or "".
func (p *parser) aliasName() (string, *expr.Error) {
	if p.Keyword("as") {
		name, _, err := p.Name()
		return name, err
	}
	ahead := *p.Parser
	name, _, err := ahead.Name()
	if word := strings.ToLower(name); err != nil || p.comes(word) && (slices.Contains(clauseWords, word) || lacking[word].problem != "") {
		return "", nil
	}
	*p.Parser = ahead
	return name, nil
}

func (p *parser) from() (err *expr.Error) {
	if !p.Keyword("from") {
		return p.Unexpected(`"," or "from"`, shape)
	}
	if p.comes("(") {
		return p.refuse("a metric has no subquery", nestedMend)
	}
	if p.Table, p.TableAt, err = p.Name(); err != nil {
		return err
	}
	switch {
	case p.comes("."):
		return p.refuse("a table goes by one name here, with no database or schema", "give the name that it has in the capture's file")
	case p.comes("-"):
		return p.refuse("a table's name with a hyphen needs double quotes", `write it as in from "policy-lines"`)
	}
	if p.alias, err = p.aliasName(); err == nil && p.comes(",") {
		return p.refuse(join.problem, join.mend)
	}
	return err
}

func (p *parser) whereClause() (err *expr.Error) {
	if p.Keyword("where") {
		p.where, err = p.expression("where")
	}
	return err
}

func (p *parser) groupBy() *expr.Error {
	if !p.Keyword("group") {
		return nil
	}
	if !p.Keyword("by") {
		return p.Unexpected(`"by"`, "write group by")
	}
	if p.Keyword("all") {
		for _, item := range p.Items {
			if !item.Measure {
				p.groups = append(p.groups, item.value)
			}
		}
		return nil
	}
	for more := true; more; more = p.Symbol(",") {
		switch {
		case p.comes("rollup", "("), p.comes("cube", "("), p.comes("grouping", "sets"):
			return p.refuse(subtotals.problem, subtotals.mend)
		case len(p.groups) == mostDimensions:
			return p.refuse(fmt.Sprintf("the metric is grouped by more than %d values", mostDimensions), "leave out those that follow from others, and select them with min(…)")
		}
		e, err := p.expression("group by")
		if err != nil {
			return err
		}
		p.groups = append(p.groups, e)
	}
	return nil
}

func (p *parser) havingClause() (err *expr.Error) {
	if p.Keyword("having") {
		p.having, err = p.expression("")
	}
	return err
}

func (p *parser) end() *expr.Error {
	for word, r := range lacking {
		if p.comes(word) {
			return p.refuse(r.problem, r.mend)
		}
	}
	for _, word := range clauseWords {
		if p.comes(word) {
			return p.refuse(fault.Quote(word)+" is out of its place", "the order is select, from, where, group by, having, each at most once")
		}
	}
	if err := p.End(); err != nil {
		return err
	}
	if len(p.calls) == 0 && len(p.groups) == 0 {
		return &expr.Error{Offset: p.Items[0].value.Start, Problem: "the metric has no aggregate and no group by", Mend: shape}
	}
	return nil
}

var clauseWords = []string{"select", "from", "where", "group", "having"}

type refusal struct{ problem, mend string }

const nestedMend = "make the inner query a metric of its own, and select from that by its name"

var (
	join      = refusal{"a metric reads one table, and has no join", "join the tables under wide:, and select from the wide table"}
	limit     = refusal{"a metric keeps all its groups, and has no limit", "remove it, and leave out small groups with having"}
	set       = refusal{"a metric is one select, with no union, intersect or except", "make each select a metric of its own"}
	subtotals = refusal{"a metric has no rollup, cube or grouping sets", "make each level a metric of its own"}
	window    = refusal{"a metric has no window functions", "use group by"}
)

// lacking is what SQL has and a metric does not, by the word that it starts with.
var lacking = map[string]refusal{
	"join": join, "inner": join, "left": join, "right": join, "full": join, "cross": join, "natural": join, "straight_join": join,
	"limit": limit, "offset": limit, "fetch": limit, "union": set, "intersect": set, "except": set,
	"with": subtotals, "window": window, "qualify": window, "over": window,
	"order": {"a metric's rows have no order", "remove order by, and sort them where they are shown"},
}
