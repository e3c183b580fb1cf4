package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
)

// The calendar is the years that have four digits, in days from 1970.
const (
	firstDay = -719_528  // 0000-01-01
	lastDay  = 2_932_896 // 9999-12-31
	lastYear = 9999
)

func inCalendar(x column.Int128, t column.Type) bool {
	days := int64(x.Lo)
	if t == timestampType {
		days = column.DayOf(days)
	}
	return x.IsInt64() && days >= firstDay && days <= lastDay
}

func (c *call) outsideCalendar(r int32, what string) {
	c.fail(c.out, r, what+" falls outside the years 0000 to 9999", "check the values and their units")
}

// inUnitsOf returns a timestamp as a value of t, a date or a timestamp.
func inUnitsOf(t column.Type, micros int64) int64 {
	if t == dateType {
		return column.DayOf(micros)
	}
	return micros
}

func (a operand) time(r int32) time.Time { return time.UnixMicro(a.micros(r)).UTC() }

// setMoment stores a date or a timestamp, and fails if it is outside the calendar.
func (c *call) setMoment(r int32, micros int64) {
	if c.out.Ints[r] = inUnitsOf(c.e.Type, micros); !inCalendar(column.Int(micros), timestampType) {
		c.outsideCalendar(r, c.invocation(r))
	}
}

// invocation spells a call with the values of row r.
func (c *call) invocation(r int32) string {
	values := make([]string, len(c.args))
	for i, a := range c.args {
		if values[i] = a.shown(r); a.t == textType {
			values[i] = fault.Quote(values[i])
		}
	}
	return c.e.Name + "(" + strings.Join(values, ", ") + ")"
}

// dateParts are the functions that give one part of a date, which extract also knows.
var dateParts = map[string]func(time.Time) int{
	"year":      time.Time.Year,
	"quarter":   func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"month":     func(t time.Time) int { return int(t.Month()) },
	"week":      func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"day":       time.Time.Day,
	"dayofyear": time.Time.YearDay,
	"dayofweek": func(t time.Time) int { return int(t.Weekday()) },
	"isodow":    func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 },
	"hour":      time.Time.Hour,
	"minute":    time.Time.Minute,
	"second":    time.Time.Second,
}

var partAliases = map[string]string{"dow": "dayofweek", "doy": "dayofyear", "epoch": "epoch"}

func datePart(c call) {
	part := dateParts[c.e.Name]
	for _, r := range c.rows {
		c.out.Ints[r] = int64(part(c.args[0].time(r)))
	}
}

// checkDatePart turns date_part('year', x) into year(x).
func checkDatePart(c *checker, e *Expr) {
	name := strings.ToLower(e.Args[0].Value.Text)
	if alias, ok := partAliases[name]; ok {
		name = alias
	} else if dateParts[name] == nil {
		c.reject(e.Args[0], fault.Quote(name)+" is not a part of a date",
			"the parts are "+strings.Join(slices.Sorted(maps.Keys(dateParts)), ", ")+" and epoch")
		return
	}
	e.Name, e.Args = name, e.Args[1:]
	c.call(e)
}

// epoch gives microseconds, which are seconds at scale 6.
func epoch(c call) {
	a := c.args[0]
	for _, r := range c.rows {
		if a.t == intervalType {
			c.out.SetNumber(int(r), a.number(r))
		} else {
			c.out.Ints[r] = a.micros(r)
		}
	}
}

func toTimestamp(c call) {
	a := c.args[0]
	for _, r := range c.rows {
		if micros, fits := rescale(a.number(r), int(a.t.Scale), 6, downwards); fits && micros.IsInt64() {
			c.setMoment(r, int64(micros.Lo))
		} else {
			c.outsideCalendar(r, c.invocation(r))
		}
	}
}

func makeDate(c call) {
	for _, r := range c.rows {
		year, month, day := c.args[0].count(r), time.Month(c.args[1].count(r)), c.args[2].count(r)
		t := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		if y, m, d := t.Date(); y != year || m != month || d != day || y < 0 || y > lastYear {
			c.fail(c.out, r, c.invocation(r)+" is not a date", "give the year, the month and the day, in that order")
		} else {
			c.setMoment(r, t.UnixMicro())
		}
	}
}

// monthNumber counts months from the start of the year 0.
func monthNumber(t time.Time) int64 {
	year, month, _ := t.Date()
	return int64(year)*12 + int64(month) - 1
}

func monthStart(number int64) int64 {
	return time.Date(0, time.Month(number+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

func addMonths(c call) {
	for _, r := range c.rows {
		from := monthNumber(c.args[0].time(r))
		to := from + int64(c.args[1].count(r))
		if to < 0 || to/12 > lastYear {
			c.outsideCalendar(r, c.invocation(r))
			continue
		}
		into := c.args[0].micros(r) - monthStart(from)
		day := min(monthStart(to)+into/column.Day*column.Day, monthStart(to+1)-column.Day)
		c.setMoment(r, day+into%column.Day)
	}
}

func monthEnd(c call) {
	for _, r := range c.rows {
		c.out.Ints[r] = monthStart(monthNumber(c.args[0].time(r))+1)/column.Day - 1
	}
}

// monday is 1970-01-05. Fixed units count from it, so that weeks start on Mondays.
const monday = 4 * column.Day

// period numbers the hour, week, quarter or other unit in which a moment lies.
func (u unit) period(a operand, r int32) int64 {
	if u.months != 0 {
		return floorDiv(monthNumber(a.time(r)), u.months)
	}
	return floorDiv(a.micros(r)-monday, u.micros)
}

func (c *checker) needUnit(e *Expr) {
	u, ok := unitNamed(e.Args[0].Value.Text)
	if e.prepared = u; !ok {
		var names []string
		for _, u := range units {
			names = append(names, u.name)
		}
		c.reject(e.Args[0], fmt.Sprintf("%s is not a unit of time", e.Args[0].brief()), "the units are "+strings.Join(names, ", "))
	}
}

func checkDateTrunc(c *checker, e *Expr) {
	c.needUnit(e)
	e.Type = e.Args[1].Type
}

func dateTrunc(c call) {
	u := c.e.prepared.(unit)
	for _, r := range c.rows {
		if n := u.period(c.args[1], r); u.months != 0 {
			c.setMoment(r, monthStart(n*u.months))
		} else {
			c.setMoment(r, n*u.micros+monday)
		}
	}
}

func dateDiff(c call) {
	u := c.e.prepared.(unit)
	for _, r := range c.rows {
		c.out.Ints[r] = u.period(c.args[2], r) - u.period(c.args[1], r)
	}
}
