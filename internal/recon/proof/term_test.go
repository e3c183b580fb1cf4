package proof

import (
	"fmt"
	"math/big"
	"strings"
)

// A pair is a left and a right row. A term of one side reads only its own.
type pair [2]*row

// A term is an expression twice over: as text for the engine, and as a
// function for the reference.
type term struct {
	sql string
	valueType
	eval func(pair) value
	bare bool // needs no brackets inside another term
}

func (t term) inner() string {
	if t.bare {
		return t.sql
	}
	return "(" + t.sql + ")"
}

func (t term) of(r *row) value   { return t.eval(pair{r, r}) }
func (t term) holds(p pair) bool { return t.eval(p) == true }

func (f field) term() term {
	return term{f.name, f.valueType, func(p pair) value { return p[0].cells[f.name] }, true}
}

func constant(sql string, t valueType, v value) term {
	return term{sql, t, func(pair) value { return v }, !strings.HasPrefix(sql, "-")}
}

func quoted(s string) term {
	return constant("'"+strings.ReplaceAll(s, "'", "''")+"'", valueType{kind: text}, s)
}

func numeral(s string) term {
	before, after, _ := strings.Cut(s, ".")
	return constant(s, valueType{number, len(after), len(before)}, rat(s))
}

func day(n int) term {
	t := valueType{kind: date}
	return constant("date '"+t.spell(whole(n))+"'", t, whole(n))
}

// strict makes a term that is null if any argument is.
func strict(sql string, t valueType, bare bool, f func(v []value) value, args ...term) term {
	return term{sql, t, func(p pair) value {
		values := make([]value, len(args))
		for i, a := range args {
			if values[i] = a.eval(p); values[i] == nil {
				return nil
			}
		}
		return f(values)
	}, bare}
}

func arithmetic(a term, op string, b term, t valueType, f func(a, b *big.Rat) *big.Rat) term {
	return strict(a.inner()+" "+op+" "+b.inner(), t, false, func(v []value) value { return f(v[0].(*big.Rat), v[1].(*big.Rat)) }, a, b)
}

// wider is the type that holds the values of both.
func wider(a, b valueType) valueType {
	return valueType{a.kind, max(a.scale, b.scale), max(a.digits, b.digits)}
}

func plus(a, b term) term {
	t := wider(a.valueType, b.valueType)
	t.digits++
	return arithmetic(a, "+", b, t, add)
}

func minus(a, b term) term {
	t := plus(a, b).valueType
	if b.kind == date {
		t = valueType{number, 0, 4}
	}
	return arithmetic(a, "-", b, t, sub)
}

func times(a, b term) term {
	return arithmetic(a, "*", b, valueType{number, a.scale + b.scale, a.digits + b.digits}, mul)
}

// A stop is what the reference panics with where the run must fail.
type stop string

func over(a, b term) term {
	return arithmetic(a, "/", b, valueType{number, a.scale + 6, a.digits + b.scale}, func(x, y *big.Rat) *big.Rat {
		if y.Sign() == 0 {
			panic(stop("division by zero"))
		}
		return rounded(new(big.Rat).Quo(x, y), a.scale+6)
	})
}

func negative(a term) term {
	return strict("-"+a.inner(), a.valueType, false, func(v []value) value { return sub(whole(0), v[0].(*big.Rat)) }, a)
}

func abs(a term) term {
	return strict("abs("+a.sql+")", a.valueType, true, func(v []value) value { return new(big.Rat).Abs(v[0].(*big.Rat)) }, a)
}

func round(a term, places int) term {
	return strict(fmt.Sprintf("round(%s, %d)", a.sql, places), valueType{number, places, a.digits + 1}, true,
		func(v []value) value { return rounded(v[0].(*big.Rat), places) }, a)
}

func onText(sql string, a term, f func(string) string) term {
	return strict(sql, valueType{kind: text}, true, func(v []value) value { return f(v[0].(string)) }, a)
}

func upper(a term) term { return onText("upper("+a.sql+")", a, strings.ToUpper) }

func substr(a term, start, count int) term {
	return onText(fmt.Sprintf("substr(%s, %d, %d)", a.sql, start, count), a, func(s string) string {
		chars := []rune(s)
		return string(chars[min(start-1, len(chars)):min(start-1+count, len(chars))])
	})
}

func replace(a term, old, with string) term {
	return onText(fmt.Sprintf("replace(%s, '%s', '%s')", a.sql, old, with), a, func(s string) string { return strings.ReplaceAll(s, old, with) })
}

// asText shows a number at the scale that it has at this point of the rules.
func asText(a term) term {
	return strict("cast("+a.sql+" as text)", valueType{kind: text}, true, func(v []value) value { return a.spell(v[0]) }, a)
}

func joined(a, b term) term {
	return strict(a.inner()+" || "+b.inner(), valueType{kind: text}, false, func(v []value) value { return a.spell(v[0]) + b.spell(v[1]) }, a, b)
}

func coalesce(a, b term) term {
	return term{"coalesce(" + a.sql + ", " + b.sql + ")", wider(a.valueType, b.valueType), func(p pair) value {
		if v := a.eval(p); v != nil {
			return v
		}
		return b.eval(p)
	}, true}
}

func either(when, a, b term) term {
	return term{fmt.Sprintf("case when %s then %s else %s end", when.sql, a.sql, b.sql), wider(a.valueType, b.valueType), func(p pair) value {
		if when.holds(p) {
			return a.eval(p)
		}
		return b.eval(p)
	}, false}
}

var truth = valueType{kind: boolean}

func compare(a term, op string, b term) term {
	return strict(a.inner()+" "+op+" "+b.inner(), truth, false, func(v []value) value {
		c := order(v[0], v[1])
		return c < 0 && strings.Contains(op, "<") || c == 0 && strings.Contains(op, "=") || c > 0 && strings.Contains(op, ">")
	}, a, b)
}

func between(a, low, high term) term {
	t := and(compare(a, ">=", low), compare(a, "<=", high))
	t.sql = fmt.Sprintf("%s between %s and %s", a.sql, low.sql, high.sql)
	return t
}

func in(a term, list ...term) term {
	t, names := compare(a, "=", list[0]), list[0].sql
	for _, item := range list[1:] {
		t, names = or(t, compare(a, "=", item)), names+", "+item.sql
	}
	t.sql = a.inner() + " in (" + names + ")"
	return t
}

func startsWith(a term, prefix string) term {
	return strict(a.inner()+" like '"+prefix+"%'", truth, false, func(v []value) value { return strings.HasPrefix(v[0].(string), prefix) }, a)
}

func isNull(a term) term {
	return term{a.inner() + " is null", truth, func(p pair) value { return a.eval(p) == nil }, false}
}

func not(a term) term {
	return strict("not "+a.inner(), truth, false, func(v []value) value { return v[0] == false }, a)
}

func and(a, b term) term { return connective(a, "and", b, false) }
func or(a, b term) term  { return connective(a, "or", b, true) }

// connective is SQL's and and or: one decisive operand outweighs a null.
func connective(a term, op string, b term, decisive bool) term {
	return term{a.inner() + " " + op + " " + b.inner(), truth, func(p pair) value {
		switch x, y := a.eval(p), b.eval(p); {
		case x == decisive || y == decisive:
			return decisive
		case x == nil || y == nil:
			return nil
		}
		return !decisive
	}, false}
}
