package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

func castable(from, to column.Type) bool {
	countable := func(t column.Type) bool { return t.IsNumber() || t == booleanType }
	_, related := Common(from, to)
	return !isNone(to) && (related || from == textType || to == textType || countable(from) && countable(to))
}

func castCanFail(from, to column.Type) bool {
	return from == textType && to != textType || !isNone(from) && to.Scale > from.Scale
}

func cast(c call) {
	a, to := c.args[0], c.e.Type
	switch {
	case to == textType:
		c.assign(c.out, c.spelled(a, c.rows), c.rows)
	case a.t == textType:
		c.readText()
	case to == booleanType:
		for _, r := range c.rows {
			c.out.Ints[r] = int64(bit(a.number(r) != zero))
		}
	case to == dateType:
		for _, r := range c.rows {
			c.out.Ints[r] = column.DayOf(a.micros(r))
		}
	case to.Scale < a.t.Scale:
		c.roundTo(int(to.Scale), halfAway)
	default:
		if a.t == booleanType {
			a.t = integerType
		}
		c.assign(c.out, a, c.rows)
	}
}

func tryCast(c call) {
	before := len(c.Failures)
	cast(c)
	c.Failures = c.Failures[:before]
}

// spelled returns a as text, the way results show it, on rows where it is not null.
func (ev *Evaluator) spelled(a operand, rows []int32) operand {
	if a.t == textType || isNone(a.t) {
		return a
	}
	out := ev.vector(textType)
	for _, r := range ev.passNulls(out, a, rows) {
		ev.buf = a.value(r).Append(ev.buf[:0], a.t)
		out.Texts[r] = ev.arena.Keep(ev.buf)
	}
	return varying(out)
}

func (c *call) readText() {
	a, to := c.args[0], c.e.Type
	for _, r := range c.rows {
		s := strings.TrimSpace(a.text(r))
		if s == "" { // as an empty cell is
			c.out.SetNull(int(r))
			continue
		}
		x, err := parseText(s, to)
		switch {
		case err == nil:
			c.out.SetNumber(int(r), x)
		case c.e.Op != Cast: // try_cast, which has no use for a message
			c.out.SetNull(int(r))
		case errors.Is(err, column.ErrScale):
			c.fail(c.out, r, fmt.Sprintf("%s has more decimal places than %s", fault.Quote(s), aType(to)),
				"cast it to a decimal with more places, then round")
		case errors.Is(err, column.ErrOverflow):
			c.overflow(c.out, r, fault.Quote(s)+" as "+to.String())
		case isMoment(to):
			c.fail(c.out, r, fault.Quote(s)+" is not "+aType(to)+" like "+example(to),
				"read other spellings with to_date or strptime, or use try_cast to get null")
		case to.IsNumber() && strings.ContainsAny(s, "0123456789"):
			// try_cast would turn real money into null.
			c.fail(c.out, r, fault.Quote(s)+" is not "+aType(to),
				"declare the field as a number, or first replace() its marks: replace(x, ',', '') for thousands, replace(x, ',', '.') for a decimal comma")
		default:
			c.fail(c.out, r, fault.Quote(s)+" is not "+aType(to), "clean the text first, or use try_cast to get null")
		}
	}
}

// parseText reads a value of any type but text. It never rounds a number.
func parseText(s string, t column.Type) (column.Int128, error) {
	switch t.Kind {
	case column.Date, column.Timestamp:
		micros, err := column.ParseTimestamp(s)
		if err != nil || !inCalendar(column.Int(micros), timestampType) {
			return zero, column.ErrSyntax
		}
		return column.Int(inUnitsOf(t, micros)), nil
	case column.Boolean:
		if yes := strings.EqualFold(s, "true") || s == "1"; yes || strings.EqualFold(s, "false") || s == "0" {
			return truth(yes).Number, nil
		}
		return zero, column.ErrSyntax
	case column.Interval:
		if months, micros, ok := parseInterval(s); ok && months == 0 {
			return micros, nil
		}
		return zero, column.ErrSyntax
	}
	return column.ParseNumber(s, int(t.Scale))
}
