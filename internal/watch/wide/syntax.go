package wide

import (
	"strconv"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
)

// call is one aggregate function, as in count(distinct x) filter (where y), or last(x order by y).
type call struct {
	formula  // e is the argument, or nil for *
	function string
	distinct bool
	order    []ordering
	filter   *expr.Expr
}

type ordering struct {
	by         *expr.Expr
	descending bool
}

// calls is the qualifier of the fields that stand for calls. Nobody can write it.
const calls = "\x00"

func callField(n int) *expr.Expr {
	return &expr.Expr{Op: expr.Field, Qualifier: calls, Name: strconv.Itoa(n)}
}

// startCall consumes an aggregate function's name and its bracket, if they come next.
func startCall(p *expr.Parser) string {
	for _, function := range []string{"count", "sum", "avg", "min", "max", "first", "last"} {
		if ahead := *p; ahead.Keyword(function) && ahead.Symbol("(") {
			*p = ahead
			return function
		}
	}
	return ""
}

func refuseCall(p *expr.Parser) (*expr.Expr, *expr.Error) {
	start := p.Offset()
	if function := startCall(p); function != "" {
		return nil, &expr.Error{
			Offset: start, Problem: function + "(…) works on several rows, and this expression sees one at a time",
			Mend: "name it under a child's aggregates:, and write CHILD.NAME here",
		}
	}
	return nil, nil
}

func (s *source) readCall(p *expr.Parser) (field *expr.Expr, err *expr.Error) {
	start := p.Offset()
	c := call{function: startCall(p)}
	if c.function == "" {
		return nil, nil
	}
	p.Extend(refuseCall)
	defer p.Extend(s.readCall)
	if err = c.readArguments(p); err != nil {
		return nil, err
	}
	if p.Keyword("filter") {
		if !p.Symbol("(") || !p.Keyword("where") {
			return nil, p.Unexpected(`"(where"`, "write filter (where CONDITION)")
		}
		if c.filter, err = p.Expr(); err != nil {
			return nil, err
		}
		if !p.Symbol(")") {
			return nil, p.Unexpected(`")"`, "close the bracket")
		}
	}
	field = callField(len(s.calls))
	field.Start, field.End, s.calls = start, p.Consumed(), append(s.calls, c)
	return field, nil
}

func (c *call) readArguments(p *expr.Parser) (err *expr.Error) {
	if c.function != "count" || !p.Symbol("*") {
		c.distinct = p.Keyword("distinct")
		if c.e, err = p.Expr(); err != nil {
			return err
		}
	}
	if c.function == "first" || c.function == "last" {
		if !p.Keyword("order") || !p.Keyword("by") {
			return p.Unexpected(`"order by"`, "say which row is meant, as in "+c.function+"(amount order by paid_on)")
		}
		for more := true; more; more = p.Symbol(",") {
			var o ordering
			if o.by, err = p.Expr(); err != nil {
				return err
			}
			o.descending = !p.Keyword("asc") && p.Keyword("desc")
			c.order = append(c.order, o)
		}
	}
	if !p.Symbol(")") {
		return p.Unexpected(`")"`, "close the bracket")
	}
	return nil
}

// selectList reads columns as a select has them: a, b + c as d, agent.*
func selectList(s plan.Statement) (list []formula, err *expr.Error) {
	p := expr.NewParser(s.Text)
	p.Extend(refuseCall)
	for more := true; more; more = p.Symbol(",") {
		f := formula{Statement: s, e: &expr.Expr{Op: expr.Field, Start: p.Offset()}}
		ahead := *p
		if name, _, err := ahead.Name(); err == nil && ahead.Symbol(".") && ahead.Symbol("*") {
			*p, f.e.Qualifier, f.all = ahead, name, true
		} else {
			f.all = p.Symbol("*")
		}
		if !f.all {
			if f.e, err = p.Expr(); err == nil && p.Keyword("as") {
				f.name, _, err = p.Name()
			}
			if err != nil {
				return nil, err
			}
		}
		list = append(list, f)
	}
	return list, p.End()
}
