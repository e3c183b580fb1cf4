package expr

import (
	"fmt"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr/workdays"
	"github.com/tieout/tieout/internal/fault"
)

// checkCalendar finds the calendar that a call may name last. The call starts with a date.
func checkCalendar(c *checker, e *Expr) {
	name, at := "", e
	if len(e.Args) == len(e.function.takes) {
		if at = e.Args[len(e.Args)-1]; at.Value.Text == "" {
			c.reject(at, "the calendar's name is empty", "name one, or leave the argument out")
			return
		}
		name = at.Value.Text
	}
	calendar, err := c.references().Calendar(name)
	if err != nil {
		c.reject(at, err.Problem, err.Mend)
		return
	}
	if day := e.Args[0]; day.Type == timestampType {
		e.Args[0] = c.finish(&Expr{Op: Cast, Args: []*Expr{day}, Type: dateType, Start: day.Start, End: day.End})
	}
	if e.prepared = calendar; calendar == nil && e.readsNoField() {
		c.leaveUnknown(e, e.Type)
	}
}

// checkBusinessDays turns the count into a difference of two numbers, one for
// each date, so that a window on it can be searched like any other tolerance.
func checkBusinessDays(c *checker, e *Expr) {
	numbers := make([]*Expr, 2)
	for i := range numbers {
		before := len(c.errs)
		args := append([]*Expr{e.Args[i]}, e.Args[2:]...)
		if numbers[1-i] = c.finish(&Expr{Op: Call, Name: "business_day_number", Args: args, Start: e.Start, End: e.End}); len(c.errs) > before {
			return
		}
	}
	e.Op, e.Name, e.function, e.Args = Sub, "", nil, numbers
}

// onCalendar makes a kernel out of what to do with a day that the calendar covers.
func onCalendar(do func(c call, calendar *workdays.Calendar, r int32, day int64)) func(call) {
	return func(c call) {
		calendar := c.e.prepared.(*workdays.Calendar)
		for _, r := range c.rows {
			if day := column.DayOf(c.args[0].micros(r)); calendar.Covers(day) {
				do(c, calendar, r, day)
			} else {
				c.uncovered(calendar, r, c.args[0].shown(r))
			}
		}
	}
}

func (c *call) uncovered(calendar *workdays.Calendar, r int32, what string) {
	years := fmt.Sprint(calendar.FirstYear)
	switch {
	case calendar.FirstYear == 0 && calendar.LastYear == workdays.LastYear:
		c.outsideCalendar(r, what)
		return
	case calendar.LastYear > calendar.FirstYear:
		years += fmt.Sprint(" to ", calendar.LastYear)
	}
	c.fail(c.out, r, fmt.Sprintf("the calendar %s knows the holidays of %s, and %s lies outside", fault.Quote(calendar.Name), years, what),
		"add that year's holidays, or if it has none, name it under the calendar's years:")
}

func businessDayNumber(c call, calendar *workdays.Calendar, r int32, day int64) {
	c.out.Ints[r] = calendar.Number(day)
}

func isBusinessDay(c call, calendar *workdays.Calendar, r int32, day int64) {
	c.out.Ints[r] = int64(bit(calendar.IsBusinessDay(day)))
}

func addBusinessDays(c call, calendar *workdays.Calendar, r int32, day int64) {
	var covered bool
	if c.out.Ints[r], covered = calendar.Add(day, int64(c.args[1].count(r))); !covered {
		c.uncovered(calendar, r, c.invocation(r))
	}
}
