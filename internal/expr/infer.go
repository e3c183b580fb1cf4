package expr

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/column"
)

// divisionPlaces is how many more decimal places a quotient has than its dividend.
const divisionPlaces = 6

// infer sets e.Type from its checked arguments, or reports why it cannot.
func (c *checker) infer(e *Expr) {
	all := positions(0, len(e.Args), 1)
	switch e.Op {
	case Neg:
		c.need(e, 0, "a minus sign", aQuantity)
		e.Type = e.Args[0].Type
	case Add, Sub, Mul, Div:
		c.arithmetic(e)
	case Concat:
		e.Type = textType
	case Eq, Ne, Lt, Le, Gt, Ge, NotDistinct, Between:
		boundInDays(e)
		c.unify(e, "compare", all)
		e.Type = booleanType
	case In:
		if c.unify(e, "compare", all); len(c.errs) == 0 {
			e.prepared = newLookup(e, all[1:])
		}
		e.Type = booleanType
	case And, Or, Not:
		for i := range e.Args {
			c.need(e, i, fmt.Sprintf("%q", operators[e.Op].text), aCondition)
		}
		e.Type = booleanType
	case IsNull:
		e.Type = booleanType
	case Like:
		c.like(e)
	case Case:
		for _, i := range positions(0, len(e.Args)-1, 2) {
			c.need(e, i, `"when"`, aCondition)
		}
		e.Type, e.loose = c.unify(e, "mix", e.results())
	case Switch:
		keys := positions(1, len(e.Args)-1, 2)
		c.unify(e, "compare", append([]int{0}, keys...))
		if e.Type, e.loose = c.unify(e, "mix", e.results()); len(c.errs) == 0 {
			e.prepared = newTranslation(e, keys)
		}
	case Cast:
		c.cast(e)
	case Call:
		c.call(e)
	}
}

// boundInDays lets a number of days be compared with interval '3 days'.
func boundInDays(e *Expr) {
	if !slices.ContainsFunc(e.Args, countsDays) {
		return
	}
	for i, arg := range e.Args {
		if arg.Op == Const && arg.Type == intervalType {
			if days, rest := divide(arg.Value.Number, column.Int(column.Day)); rest == zero {
				e.Args[i] = arg.withValue(column.Value{Null: arg.Value.Null, Number: days}, integerType)
			}
		}
	}
}

// countsDays reports whether e is date - date, give or take its sign.
func countsDays(e *Expr) bool {
	for e.Op == Neg || e.Op == Call && e.Name == "abs" {
		e = e.Args[0]
	}
	return e.Op == Sub && e.Args[0].Type == dateType && e.Args[1].Type == dateType
}

// parameter is what an operator or a function accepts in one place.
type parameter struct {
	what     string
	accepts  func(column.Type) bool
	literal  column.Type // what quoted text is read as; kind None to go by its spelling
	constant bool
}

var (
	aText = parameter{what: "text", literal: textType,
		accepts: func(t column.Type) bool { return t == textType }}
	aNumber = parameter{what: "a number", literal: integerType, accepts: column.Type.IsNumber}
	aCount  = parameter{what: "a whole number", literal: integerType,
		accepts: func(t column.Type) bool { return t.IsNumber() && t.Scale == 0 }}
	aQuantity = parameter{what: "a number or an interval",
		accepts: func(t column.Type) bool { return t.IsNumber() || t == intervalType }}
	aMoment    = parameter{what: "a date or a timestamp", literal: dateType, accepts: isMoment}
	aCondition = parameter{what: "a condition", literal: booleanType,
		accepts: func(t column.Type) bool { return t == booleanType }}
	anything = parameter{literal: textType, accepts: func(column.Type) bool { return true }}
)

func fixed(p parameter) parameter {
	p.constant = true
	return p
}

// need makes sure that argument i of e suits p. The user is who takes it.
func (c *checker) need(e *Expr, i int, user string, p parameter) {
	arg := e.Args[i]
	if isNone(p.literal) {
		arg = c.guess(arg, p.literal)
	} else if arg.loose {
		arg = c.adapt(arg, p.literal)
	}
	switch {
	case isNone(arg.Type):
	case !p.accepts(arg.Type):
		arg = c.reject(arg, fmt.Sprintf("%s needs %s, but %s is %s", user, p.what, arg.brief(), aType(arg.Type)), castMend(arg, p))
	case p.constant && arg.Op != Const:
		arg = c.reject(arg, fmt.Sprintf("%s needs a constant here, but %s can vary from row to row", user, arg.brief()),
			"write the value itself, or a :parameter")
	}
	e.Args[i] = arg
}

func castMend(arg *Expr, p parameter) string {
	target := p.literal
	switch {
	case target == booleanType:
		return "compare it with something"
	case p.accepts(column.DecimalType(2)):
		target = column.DecimalType(2)
	}
	if !castable(arg.Type, target) {
		return ""
	}
	return fmt.Sprintf("write cast(%s as %s)", arg.brief(), target)
}

func (c *checker) arithmetic(e *Expr) {
	e.Args[0] = c.guess(e.Args[0], e.Args[1].Type)
	e.Args[1] = c.guess(e.Args[1], e.Args[0].Type)
	a, b := e.Args[0], e.Args[1]
	switch {
	case isNone(a.Type) || isNone(b.Type):
		e.Type = column.Type{}
	case a.Type.IsNumber() && b.Type.IsNumber():
		c.numeric(e)
	default:
		var ok bool
		if e.Type, ok = temporalType(e.Op, a.Type, b.Type); !ok {
			c.reject(e, fmt.Sprintf("cannot work out %s %s %s", described(a), operators[e.Op].text, described(b)), arithmeticMend(e))
		}
	}
}

func (c *checker) numeric(e *Expr) {
	a, b := e.Args[0].Type, e.Args[1].Type
	e.Type, _ = Common(a, b)
	scale := e.Type.Scale
	switch e.Op {
	case Mul:
		scale = a.Scale + b.Scale
	case Div:
		e.Type.Kind, scale = column.Decimal, a.Scale+divisionPlaces
	}
	if e.Type.Scale = scale; scale > column.MaxDigits {
		c.reject(e, fmt.Sprintf("%s would have %d decimal places, and the limit is %d", e.brief(), scale, column.MaxDigits),
			"round an operand first")
	}
}

func temporalType(op Op, a, b column.Type) (column.Type, bool) {
	if (op == Add || op == Mul) && (isMoment(b) || a.IsNumber()) {
		a, b = b, a
	}
	switch {
	case op == Div:
		return column.Type{}, false
	case op == Mul:
		return intervalType, a == intervalType && aCount.accepts(b)
	case op == Sub && a == dateType && b == dateType:
		return integerType, true
	case op == Sub && isMoment(a) && isMoment(b), a == intervalType && b == intervalType:
		return intervalType, true
	case a == dateType && aCount.accepts(b):
		return dateType, true
	}
	return timestampType, isMoment(a) && b == intervalType
}

func arithmeticMend(e *Expr) string {
	for i, arg := range e.Args {
		switch other := e.Args[1-i].Type; {
		case arg.Type == textType && other == textType && e.Op == Add:
			return "join text with ||, or cast it to add it up"
		case arg.Type == textType && other == textType:
			return "cast both to numbers or dates"
		case arg.Type == textType:
			return fmt.Sprintf("write cast(%s as %s)", arg.brief(), other)
		case arg.Type == timestampType && other.IsNumber():
			return "give the unit, as in interval '2 hours'"
		case arg.Type == dateType && other.IsNumber():
			return "a date moves by a whole number of days"
		case arg.Type == intervalType && other.IsNumber():
			return "epoch(x) gives an interval as a number of seconds"
		}
	}
	return ""
}

func (c *checker) cast(e *Expr) {
	arg := e.Args[0]
	if castable(arg.Type, e.Type) {
		return
	}
	mend := ""
	switch {
	case arg.Type.IsNumber() && isMoment(e.Type):
		mend = "for 20260131 write to_date(cast(x as text), '%Y%m%d'), and for seconds since 1970, to_timestamp(x)"
	case e.Type.IsNumber():
		mend = "epoch(x) gives a number of seconds"
	}
	c.reject(e, fmt.Sprintf("cannot cast %s to %s", described(arg), e.Type), mend)
}
