package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

// The operators' rules follow, from the loosest binding to the tightest.

func (p *Parser) expression() *Expr { return p.nested((*Parser).disjunction) }

func (p *Parser) disjunction() *Expr { return p.chain(Or, "or", (*Parser).conjunction) }

func (p *Parser) conjunction() *Expr { return p.chain(And, "and", (*Parser).negation) }

func (p *Parser) negation() *Expr {
	start := p.Offset()
	if p.Keyword("not") {
		return p.node(Not, start, p.nested((*Parser).negation))
	}
	e := p.comparison()
	for p.Keyword("is") {
		e = p.is(start, e)
	}
	return e
}

func (p *Parser) is(start int, e *Expr) *Expr {
	negated := p.Keyword("not")
	switch {
	case p.Keyword("null"):
		e = p.node(IsNull, start, e)
	case p.next.isWord("true") || p.next.isWord("false"):
		e = p.node(NotDistinct, start, e, p.primary())
	case p.Keyword("distinct"):
		p.needKeyword("from", "")
		e, negated = p.node(NotDistinct, start, e, p.concatenation()), !negated
	default:
		return p.fail(p.unexpected(`null, true, false or "distinct from"`, "write = to compare with a value"))
	}
	if negated {
		return p.node(Not, start, e)
	}
	return e
}

var comparisons = map[string]Op{"=": Eq, "<>": Ne, "!=": Ne, "<": Lt, "<=": Le, ">": Gt, ">=": Ge}

func (p *Parser) comparison() *Expr {
	start := p.Offset()
	e := p.concatenation()
	if op, ok := p.operator(comparisons); ok {
		e = p.node(op, start, e, p.concatenation())
		at := p.Offset()
		if _, again := p.operator(comparisons); again {
			return p.fail(&Error{at, "comparisons cannot be chained", `join them with "and", or use "between"`})
		}
		return e
	}
	negated := p.Keyword("not")
	switch word := p.next; {
	case p.Keyword("like") || p.Keyword("ilike"):
		args := []*Expr{e, p.concatenation()}
		if p.Keyword("escape") {
			args = append(args, p.concatenation())
		}
		e = p.node(Like, start, args...)
		if word.isWord("ilike") {
			e.Name = "ilike"
		}
	case p.Keyword("in"):
		p.needSymbol("(", "put the list in brackets: in ('a', 'b')")
		e = p.node(In, start, p.list(e, p.expression())...)
	case p.Keyword("between"):
		low := p.concatenation()
		p.needKeyword("and", "write x between low and high")
		e = p.node(Between, start, e, low, p.concatenation())
	case negated:
		return p.fail(p.unexpected(`"like", "in" or "between"`, `the test for a value is "is not null"`))
	}
	if negated {
		return p.node(Not, start, e)
	}
	return e
}

func (p *Parser) concatenation() *Expr { return p.chain(Concat, "||", (*Parser).sum) }

var (
	additions       = map[string]Op{"+": Add, "-": Sub}
	multiplications = map[string]Op{"*": Mul, "/": Div}
)

func (p *Parser) sum() *Expr {
	start := p.Offset()
	e := p.product()
	for {
		op, ok := p.operator(additions)
		if !ok {
			return e
		}
		e = p.node(op, start, e, p.product())
	}
}

func (p *Parser) product() *Expr {
	start := p.Offset()
	last := p.signed()
	for e := last; ; {
		if op, ok := p.operator(multiplications); ok {
			last = p.signed()
			e = p.node(op, start, e, last)
		} else if p.meansPercent(last) {
			share := column.AppendNumber(nil, last.Value.Number, int(last.Type.Scale)+2)
			return p.fail(&Error{last.Start, "% gives a remainder, and makes no percentage",
				fmt.Sprintf("multiply an amount by %s, as in abs(a - b) <= abs(a) * %[1]s", share)})
		} else if p.Symbol("%") {
			last = p.signed()
			e = p.call("mod", start, e, last)
		} else {
			return e
		}
	}
}

// meansPercent reports whether a % comes next that follows a number and has no
// divisor. In 2.9% + 0.30, the sign would otherwise pass for the start of one.
func (p *Parser) meansPercent(before *Expr) bool {
	if !p.next.isSymbol("%") || before.Op != Const || !before.Type.IsNumber() || before.Type.Scale+2 > column.MaxDigits {
		return false
	}
	switch after := p.peek(); {
	case after.isSymbol("+"), after.isSymbol("-"):
		return p.next.start == before.End
	case after.kind == wordToken:
		return slices.ContainsFunc([]string{"of", "and", "or", "when", "then", "else", "end"}, after.isWord)
	default:
		return after.kind == endToken || after.kind == symbolToken && !after.isSymbol("(")
	}
}

func (p *Parser) signed() *Expr {
	start := p.Offset()
	switch {
	case p.Symbol("-"):
		return p.node(Neg, start, p.nested((*Parser).signed))
	case p.Symbol("+"):
		return p.nested((*Parser).signed)
	}
	e := p.primary()
	for {
		switch {
		case p.Symbol("::"):
			t := p.typeName()
			e = p.node(Cast, start, e)
			e.Type = t
		case p.next.isWord("at") && p.peek().isWord("time"):
			p.advance()
			p.advance()
			p.needKeyword("zone", "write at time zone 'Asia/Shanghai'")
			e = p.call("convert_tz", start, e, p.constant(start, column.Value{Text: "UTC"}, textType), p.primary())
		default:
			return e
		}
	}
}

func (p *Parser) primary() *Expr {
	if e := p.extended(); e != nil {
		return e
	}
	t := p.next
	switch {
	case p.advanceIf(t.kind == numberToken):
		v, typ, ok := parseNumber(t.text)
		if !ok {
			return p.fail(&Error{t.start, fmt.Sprintf("this number has more than %d digits", column.MaxDigits),
				"if it is a reference, put it in single quotes"})
		}
		return p.constant(t.start, v, typ)
	case p.advanceIf(t.kind == textToken):
		e := p.constant(t.start, column.Value{Text: t.text}, textType)
		e.loose = true
		return e
	case p.advanceIf(t.kind == paramToken):
		return &Expr{Op: Param, Name: t.text, Start: t.start, End: t.end}
	case p.Symbol("("):
		e := p.expression()
		p.needSymbol(")", "close the bracket")
		return e
	case t.kind == quotedToken || t.kind == wordToken && p.peek().isSymbol("."):
		return p.field()
	case p.Keyword("null"):
		return p.constant(t.start, column.Value{Null: true}, column.Type{})
	case p.Keyword("true") || p.Keyword("false"):
		return p.constant(t.start, truth(t.isWord("true")), booleanType)
	case p.Keyword("case"):
		return p.cases(t.start)
	case t.kind != wordToken:
		return p.fail(p.unexpected("a value", ""))
	case isReserved(t.text):
		return p.fail(p.unexpected("a value", reservedMend(t.text)))
	case p.peek().isSymbol("("):
		return p.function()
	case (t.isWord("date") || t.isWord("timestamp")) && p.peek().kind == textToken:
		return p.moment()
	case t.isWord("interval") && p.startsInterval():
		return p.interval()
	}
	return p.field()
}

func (p *Parser) field() *Expr {
	e := &Expr{Op: Field, Name: p.next.text, Start: p.Offset()}
	p.advance()
	if p.Symbol(".") {
		e.Qualifier, e.Name = e.Name, p.next.text
		if !p.advanceIf(p.next.kind == wordToken || p.next.kind == quotedToken) {
			return p.fail(p.unexpected("a field's name", ""))
		}
	}
	e.End = p.last
	return e
}

func (p *Parser) cases(start int) *Expr {
	const shape = "write case when … then … else … end"
	op, args := Case, []*Expr(nil)
	if !p.next.isWord("when") {
		op, args = Switch, append(args, p.expression())
	}
	p.needKeyword("when", shape)
	for more := true; more; more = p.Keyword("when") {
		args = append(args, p.expression())
		p.needKeyword("then", shape)
		args = append(args, p.expression())
	}
	if p.Keyword("else") {
		args = append(args, p.expression())
	} else {
		args = append(args, p.constant(p.last, column.Value{Null: true}, column.Type{}))
	}
	p.needKeyword("end", shape)
	return p.node(op, start, args...)
}

// function reads a call, including those that SQL spells with words for commas.
func (p *Parser) function() *Expr {
	start, name := p.Offset(), strings.ToLower(p.next.text)
	p.advance()
	p.advance()
	switch name {
	case "cast", "try_cast":
		return p.cast(name, start)
	case "extract":
		part := p.next
		if !p.advanceIf(part.kind == wordToken || part.kind == textToken) {
			return p.fail(p.unexpected("a part of a date", "write extract(year from x)"))
		}
		p.needKeyword("from", "write extract(year from x)")
		args := p.list(p.expression())
		return p.call("date_part", start, append([]*Expr{p.constant(part.start, column.Value{Text: part.text}, textType)}, args...)...)
	case "position":
		part := p.nested((*Parser).concatenation)
		p.needKeyword("in", "write position(part in text)")
		whole := p.expression()
		p.needSymbol(")", "close the bracket")
		return p.call("strpos", start, whole, part)
	case "trim":
		return p.trim(start)
	}
	if p.Symbol(")") {
		return p.call(name, start)
	}
	args := []*Expr{p.expression()}
	if (name == "substring" || name == "substr") && p.Keyword("from") {
		if args = append(args, p.expression()); p.Keyword("for") {
			args = append(args, p.expression())
		}
	}
	return p.call(name, start, p.list(args...)...)
}

func (p *Parser) cast(name string, start int) *Expr {
	arg := p.expression()
	p.needKeyword("as", "write "+name+"(x as decimal(2))")
	t := p.typeName()
	p.needSymbol(")", "close the bracket")
	e := p.node(Cast, start, arg)
	if e.Type = t; name == "try_cast" {
		e.Op, e.Name = Call, name
	}
	return e
}

var trimEnds = map[string]string{"both": "trim", "leading": "ltrim", "trailing": "rtrim"}

func (p *Parser) trim(start int) *Expr {
	name := "trim"
	if end, ok := trimEnds[strings.ToLower(p.next.text)]; ok && p.next.kind == wordToken {
		if after := p.peek(); after.kind != symbolToken {
			name = end
			p.advance()
			if p.Keyword("from") {
				return p.call(name, start, p.list(p.expression())...)
			}
		}
	}
	first := p.expression()
	if p.Keyword("from") {
		return p.call(name, start, p.list(p.expression(), first)...)
	}
	return p.call(name, start, p.list(first)...)
}

// list reads the rest of a bracketed list that begins with items.
func (p *Parser) list(items ...*Expr) []*Expr {
	for p.Symbol(",") {
		items = append(items, p.expression())
	}
	p.needSymbol(")", "separate values with commas, and close the bracket")
	return items
}

// chain reads operands joined by one operator as a single node, however many.
func (p *Parser) chain(op Op, joiner string, operand func(*Parser) *Expr) *Expr {
	start := p.Offset()
	args := []*Expr{operand(p)}
	for p.Keyword(joiner) || p.Symbol(joiner) {
		args = append(args, operand(p))
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.node(op, start, args...)
}

func (p *Parser) operator(among map[string]Op) (Op, bool) {
	op, ok := among[p.next.text]
	return op, p.advanceIf(ok && p.next.kind == symbolToken)
}

func (p *Parser) nested(rule func(*Parser) *Expr) *Expr {
	if p.nesting > maxNesting {
		return p.fail(&Error{p.Offset(), fmt.Sprintf("the expression is nested more than %d deep", maxNesting),
			"set a field to part of it in an earlier rule"})
	}
	p.nesting++
	e := rule(p)
	p.nesting--
	return e
}

func (p *Parser) node(op Op, start int, args ...*Expr) *Expr {
	e := &Expr{Op: op, Args: args, Start: start, End: p.last}
	for _, arg := range args {
		e.height = max(e.height, arg.height+1)
	}
	if e.height > maxHeight {
		return p.fail(&Error{start, fmt.Sprintf("the expression chains more than %d operations", maxHeight),
			"set a field to part of it in an earlier rule"})
	}
	return e
}

func (p *Parser) call(name string, start int, args ...*Expr) *Expr {
	e := p.node(Call, start, args...)
	e.Name = name
	return e
}

func (p *Parser) constant(start int, v column.Value, t column.Type) *Expr {
	return &Expr{Op: Const, Value: v, Type: t, Start: start, End: p.last}
}
