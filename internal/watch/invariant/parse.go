package invariant

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/expr"
)

// aggregate is a way to make one value of a set's members.
type aggregate string

// The aggregates. Those that have a function's name are written as calls.
const (
	members  aggregate = "members" // count(*), or count(set)
	count    aggregate = "count"
	distinct aggregate = "count distinct"
	sum      aggregate = "sum"
	least    aggregate = "min"
	greatest aggregate = "max"
	sole     aggregate = "sole" // set.column
)

// parse reads an expression that may hold aggregates, and names of three parts such as payer.before.balance.
func parse(text string) (*expr.Expr, *expr.Error) {
	p := expr.NewParser(text)
	p.Extend(extension)
	e, err := p.Expr()
	if err == nil {
		err = p.End()
	}
	return e, err
}

func extension(p *expr.Parser) (*expr.Expr, *expr.Error) {
	ahead := *p
	name, start, err := ahead.Name()
	if err != nil {
		return nil, nil
	}
	if strings.EqualFold(name, string(count)) && ahead.Symbol("(") {
		*p = ahead
		return parseCount(p, start)
	}
	path := []string{name}
	for ahead.Symbol(".") {
		if name, _, err = ahead.Name(); err != nil {
			break
		}
		path = append(path, name)
	}
	if len(path) < 3 || err != nil {
		return nil, nil
	}
	*p = ahead
	return &expr.Expr{Op: expr.Field, Qualifier: strings.Join(path[:len(path)-1], "."), Name: name, Start: start, End: p.Consumed()}, nil
}

func parseCount(p *expr.Parser, start int) (*expr.Expr, *expr.Error) {
	e := &expr.Expr{Op: expr.Call, Name: string(count), Start: start}
	if !p.Symbol("*") {
		if p.Keyword("distinct") {
			e.Name = string(distinct)
		}
		arg, err := p.Expr()
		if err != nil {
			return nil, err
		}
		e.Args = []*expr.Expr{arg}
	}
	if !p.Symbol(")") {
		return nil, p.Unexpected(`")"`, "write count(set), count(x) or count(distinct x)")
	}
	e.End = p.Consumed()
	return e, nil
}

func isAggregate(e *expr.Expr) bool {
	return e.Op == expr.Call && slices.Contains([]aggregate{count, distinct, sum, least, greatest, "avg"}, aggregate(e.Name))
}

func firstAggregate(e *expr.Expr) (found *expr.Expr) {
	e.Walk(func(n *expr.Expr) {
		if found == nil && isAggregate(n) {
			found = n
		}
	})
	return found
}
