package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

var typeNames = map[string]column.Kind{
	"text": column.Text, "varchar": column.Text, "string": column.Text,
	"integer": column.Integer, "int": column.Integer, "bigint": column.Integer,
	"decimal": column.Decimal, "numeric": column.Decimal,
	"date": column.Date, "timestamp": column.Timestamp, "datetime": column.Timestamp,
	"boolean": column.Boolean, "bool": column.Boolean, "interval": column.Interval,
}

func (p *Parser) typeName() column.Type {
	kind, ok := typeNames[strings.ToLower(p.next.text)]
	if !p.advanceIf(ok && p.next.kind == wordToken) {
		p.fail(p.unexpected("a type", "the types are text, integer, decimal(places), date, timestamp, boolean and interval"))
	}
	if kind != column.Decimal {
		return column.Type{Kind: kind}
	}
	const mend = "give the number of decimal places, as in decimal(2)"
	places := func() int {
		n, err := strconv.Atoi(p.next.text)
		if !p.advanceIf(p.next.kind == numberToken && err == nil && n <= column.MaxDigits) {
			p.fail(p.unexpected(fmt.Sprintf("a number from 0 to %d", column.MaxDigits), mend))
		}
		return n
	}
	p.needSymbol("(", mend)
	scale := places()
	if p.Symbol(",") { // SQL's decimal(precision, scale)
		scale = places()
	}
	p.needSymbol(")", mend)
	return column.DecimalType(scale)
}

// moment reads date '…' or timestamp '…'.
func (p *Parser) moment() *Expr {
	start, t := p.Offset(), p.typeName()
	text := p.next
	p.advance()
	v, _, ok := parseAs(text.text, t)
	if _, err := column.ParseDate(strings.TrimSpace(text.text)); !ok || t == dateType && err != nil {
		return p.fail(notA(text.start, text.text, t))
	}
	return p.constant(start, v, t)
}

// startsInterval tells the keyword interval from a field of that name.
func (p *Parser) startsInterval() bool {
	t := p.peek()
	if t.isSymbol("-") {
		t = scan(p.src, t)
		_, isUnit := unitNamed(scan(p.src, t).text)
		return t.kind == numberToken && isUnit
	}
	return t.kind == textToken || t.kind == numberToken
}

// interval reads interval '1 hour 30 minutes', interval '2' day or interval 5 minutes.
func (p *Parser) interval() *Expr {
	start := p.Offset()
	p.advance()
	at, text := p.Offset(), ""
	if p.Symbol("-") {
		text = "-"
	}
	text += p.next.text
	p.advance()
	if _, ok := unitNamed(p.next.text); ok && p.next.kind == wordToken {
		text += " " + p.next.text
		p.advance()
	}
	months, micros, ok := parseInterval(text)
	if !ok {
		return p.fail(notA(at, text, intervalType))
	}
	e := p.constant(start, column.Value{Number: micros}, intervalType)
	e.months = months
	return e
}

// unit is a length of time: fixed, or a number of calendar months.
type unit struct {
	name           string
	micros, months int64
}

// units runs from the longest to the shortest.
var units = []unit{
	{"year", 0, 12}, {"quarter", 0, 3}, {"month", 0, 1},
	{"week", 7 * column.Day, 0}, {"day", column.Day, 0},
	{"hour", 3600 * column.Second, 0}, {"minute", 60 * column.Second, 0}, {"second", column.Second, 0},
	{"millisecond", 1000, 0}, {"microsecond", 1, 0},
}

var unitAbbreviations = map[string]string{"hr": "hour", "min": "minute", "sec": "second"}

func unitNamed(name string) (unit, bool) {
	name = strings.TrimSuffix(strings.ToLower(name), "s")
	for _, u := range units {
		if u.name == name || u.name == unitAbbreviations[name] {
			return u, true
		}
	}
	return unit{}, false
}

// parseInterval reads pairs of a number and a unit. It never rounds.
func parseInterval(s string) (months int64, micros column.Int128, ok bool) {
	words := strings.Fields(s)
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, micros, false
	}
	for ; len(words) > 0; words = words[2:] {
		count, t, isNumber := parseNumber(words[0])
		u, isUnit := unitNamed(words[1])
		n, fits := count.Number.Mul(column.Int(u.micros + u.months))
		n, rest := divide(n, column.Pow10(int(t.Scale)))
		if !isNumber || !isUnit || !fits || rest != zero {
			return 0, micros, false
		}
		if u.months != 0 {
			months += clamp(n)
		} else if micros = micros.Add(n); !micros.Fits() {
			return 0, micros, false
		}
	}
	return months, micros, true
}

// parseNumber reads a number at the scale at which it is written.
func parseNumber(s string) (column.Value, column.Type, bool) {
	_, fraction, _ := strings.Cut(s, ".")
	if len(fraction) > column.MaxDigits {
		return column.Value{}, column.Type{}, false
	}
	x, err := column.ParseNumber(s, len(fraction))
	return column.Value{Number: x}, numberType(len(fraction)), err == nil
}

// parseAs reads quoted text as want, or as a wider type if it says more than
// want can hold: further decimal places, or a time of day.
func parseAs(s string, want column.Type) (column.Value, column.Type, bool) {
	s = strings.TrimSpace(s)
	switch {
	case want.IsNumber():
		return parseNumber(s)
	case want == dateType && len(s) > len("2026-01-31"):
		want = timestampType
	}
	x, err := parseText(s, want)
	return column.Value{Number: x}, want, err == nil
}

func notA(offset int, text string, t column.Type) *Error {
	what := aType(t)
	if t.IsNumber() {
		what = "a number"
	}
	mend := "write it like " + example(t)
	if m := placeholder.FindStringSubmatch(text); m != nil {
		mend = fmt.Sprintf("braces are filled in only in paths, so write :%s, without quotes", m[1])
	}
	return &Error{offset, fault.Quote(text) + " is not " + what, mend}
}

var placeholder = regexp.MustCompile(`^\{([\pL_][\pL\pN_]*)(:.*)?\}$`)

func example(t column.Type) string {
	switch t.Kind {
	case column.Date:
		return "'2026-01-31'"
	case column.Timestamp:
		return "'2026-01-31 14:30:00'"
	case column.Interval:
		return "'1 hour 30 minutes'"
	case column.Boolean:
		return "true or false"
	}
	return "1234.50"
}

func truth(b bool) column.Value { return column.Value{Number: column.Int(int64(bit(b)))} }
