package expr

import (
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/column"
)

// String spells e in a canonical way that Parse reads: the same tree gives the
// same text, however it was spaced, cased or bracketed.
func (e *Expr) String() string {
	var p printer
	p.operand(e, orLevel)
	return p.String()
}

// brief names e in a message.
func (e *Expr) brief() string {
	const most = 60
	s := e.String()
	if head := s[:advance(s, most)]; head != s {
		return head + "…"
	}
	return s
}

// How tightly operators bind.
const (
	orLevel = iota
	andLevel
	notLevel
	comparisonLevel
	concatLevel
	sumLevel
	productLevel
	signLevel
	primaryLevel
)

var operators = map[Op]struct {
	text  string
	level int
}{
	Or: {"or", orLevel}, And: {"and", andLevel}, Not: {"not", notLevel},
	Eq: {"=", comparisonLevel}, Ne: {"<>", comparisonLevel},
	Lt: {"<", comparisonLevel}, Le: {"<=", comparisonLevel},
	Gt: {">", comparisonLevel}, Ge: {">=", comparisonLevel},
	NotDistinct: {"is not distinct from", comparisonLevel}, IsNull: {"is null", comparisonLevel},
	Like: {"like", comparisonLevel}, In: {"in", comparisonLevel}, Between: {"between", comparisonLevel},
	Concat: {"||", concatLevel},
	Add:    {"+", sumLevel}, Sub: {"-", sumLevel},
	Mul: {"*", productLevel}, Div: {"/", productLevel},
	Neg: {"-", signLevel},
}

var negations = map[Op]string{
	NotDistinct: "is distinct from", IsNull: "is not null", Like: "not like", In: "not in", Between: "not between",
}

func (e *Expr) level() int {
	if o, ok := operators[e.Op]; ok {
		return o.level
	}
	if e.Op == Const && e.Type.IsNumber() && e.Value.Number.Hi < 0 {
		return signLevel
	}
	return primaryLevel
}

type printer struct{ strings.Builder }

func (p *printer) write(parts ...string) {
	for _, s := range parts {
		p.WriteString(s)
	}
}

// operand brackets e if it binds less tightly than level.
func (p *printer) operand(e *Expr, level int) {
	if e.level() < level {
		p.write("(")
		defer p.write(")")
	}
	switch e.Op {
	case Const:
		p.write(e.literal())
	case Field:
		if e.Qualifier != "" {
			p.write(quoteName(e.Qualifier), ".")
		}
		p.write(quoteName(e.Name))
	case Param:
		p.write(":", e.Name)
	case Neg:
		p.write("-")
		p.operand(e.Args[0], primaryLevel)
	case Not:
		if word, ok := negations[e.Args[0].Op]; ok {
			p.infix(e.Args[0], word)
		} else {
			p.write("not ")
			p.operand(e.Args[0], notLevel)
		}
	case Case, Switch:
		p.cases(e)
	case Cast:
		p.cast("cast", e)
	case Call:
		if e.Name == "try_cast" {
			p.cast(e.Name, e)
		} else if of := e.Summed(); of != nil {
			p.write(e.Name)
			p.list([]*Expr{of})
		} else {
			p.write(e.Name)
			p.list(e.Args)
		}
	default:
		p.infix(e, operators[e.Op].text)
	}
}

func (p *printer) infix(e *Expr, word string) {
	level := e.level()
	if level == sumLevel || level == productLevel {
		p.operand(e.Args[0], level)
	} else {
		p.operand(e.Args[0], level+1)
	}
	if e.Op == Like && e.Name == "ilike" {
		word = strings.Replace(word, "like", e.Name, 1)
	}
	switch e.Op {
	case IsNull:
		p.write(" ", word)
	case In:
		p.write(" ", word, " ")
		p.list(e.Args[1:])
	default:
		for _, arg := range e.Args[1:] {
			p.write(" ", word, " ")
			p.operand(arg, level+1)
			switch e.Op {
			case Between:
				word = "and"
			case Like:
				word = "escape"
			}
		}
	}
}

func (p *printer) list(items []*Expr) {
	p.write("(")
	for i, item := range items {
		if i > 0 {
			p.write(", ")
		}
		p.operand(item, orLevel)
	}
	p.write(")")
}

func (p *printer) cast(name string, e *Expr) {
	p.write(name, "(")
	p.operand(e.Args[0], orLevel)
	p.write(" as ", e.Type.String(), ")")
}

func (p *printer) cases(e *Expr) {
	clause := func(word string, arg *Expr) {
		p.write(word)
		p.operand(arg, orLevel)
	}
	p.write("case")
	args := e.Args
	if e.Op == Switch {
		clause(" ", args[0])
		args = args[1:]
	}
	for ; len(args) > 1; args = args[2:] {
		clause(" when ", args[0])
		clause(" then ", args[1])
	}
	if !args[0].isNull() {
		clause(" else ", args[0])
	}
	p.write(" end")
}

func (e *Expr) literal() string {
	switch {
	case e.Value.Null:
		return "null"
	case e.Type == textType:
		return "'" + strings.ReplaceAll(e.Value.Text, "'", "''") + "'"
	case e.Type == intervalType:
		return "interval '" + spellInterval(e.months, e.Value.Number) + "'"
	case isMoment(e.Type):
		return e.Type.String() + " '" + string(e.Value.Append(nil, e.Type)) + "'"
	}
	return string(e.Value.Append(nil, e.Type))
}

// spellInterval uses the longest unit that gives a whole number.
func spellInterval(months int64, micros column.Int128) string {
	count := func(n column.Int128, name string) string {
		if n.Abs() != one {
			name += "s"
		}
		return string(column.AppendNumber(nil, n, 0)) + " " + name
	}
	switch {
	case months != 0 && micros == zero:
		return count(column.Int(months), "month")
	case months != 0:
		return count(column.Int(months), "month") + " " + spellInterval(0, micros)
	}
	for _, u := range units {
		if u.micros > 1 && u.micros <= column.Day {
			if n, rest := divide(micros, column.Int(u.micros)); rest == zero {
				return count(n, u.name)
			}
		}
	}
	return count(micros, "microsecond")
}

func quoteName(name string) string {
	first, _ := utf8.DecodeRuneInString(name)
	if startsWord(first) && wordLength(name) == len(name) && !isReserved(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
