package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/expr/workdays"
	"github.com/tieout/tieout/internal/fault"
)

// longestHoliday is in days. A longer one is a mistyped year.
const longestHoliday = 92

// calendarDays gathers the days that a calendar lists.
type calendarDays struct {
	*loader
	name   string
	worked map[int64]bool // false for a holiday
}

func (l *loader) readCalendars(n *node) {
	l.calendars = map[string]*workdays.Calendar{}
	for _, e := range l.named(n, "calendars", "bank: {holidays: [2026-12-25, 2026-12-26]}") {
		l.calendars[e.key.text] = l.readCalendar(e)
	}
}

func (l *loader) readCalendar(e entry) *workdays.Calendar {
	m := l.mapping(e.value, "the calendar "+fault.Quote(e.key.text), "weekend", "holidays", "workdays", "years")
	if m == nil {
		return nil
	}
	c := calendarDays{l, e.key.text, map[int64]bool{}}
	weekend := l.weekend(m.get("weekend"))
	c.readDays(m.get("holidays"), "holidays", false)
	c.readDays(m.get("workdays"), "workdays", true)
	first, last := 0, workdays.LastYear
	if n := m.get("years"); n != nil {
		first, last = l.years(n)
	} else if n := m.get("holidays"); n != nil && l.readsData() {
		first, last = c.yearsWithHolidays(n)
	}
	if !l.readsData() {
		return nil
	}
	return workdays.New(c.name, weekend, c.worked, first, last)
}

func (l *loader) weekend(n *node) (weekend workdays.Weekend) {
	if n == nil {
		return workdays.Weekend{time.Saturday: true, time.Sunday: true}
	}
	var names []string
	for day := range 14 {
		name := strings.ToLower(time.Weekday(day % 7).String())
		if day >= 7 {
			name = name[:3]
		}
		names = append(names, name)
	}
	if n.empty() {
		l.fail(l.place(n), "weekend is empty", "list its days, or write [] if every day is worked")
	}
	for _, item := range l.list(n) {
		if name := l.choice(item, "a day of the weekend", names...); name != "" {
			weekend[slices.Index(names, name)%7] = true
		}
	}
	if !slices.Contains(weekend[:], false) {
		l.fail(l.place(n), "the weekend is the whole week", "list only the days that are not worked")
	}
	return weekend
}

func (c calendarDays) readDays(n *node, key string, worked bool) {
	for _, item := range c.filledList(n, key, maxValues, "list dates such as 2026-12-25, or remove it") {
		if item.kind == mappingNode {
			c.readDaysFrom(item, key, worked)
			continue
		}
		text := strings.TrimSpace(c.text(item, "a day under "+key))
		from, to, isSpan := strings.Cut(text, " to ")
		if !isSpan {
			to = from
		}
		first, firstErr := column.ParseDate(strings.TrimSpace(from))
		last, lastErr := column.ParseDate(strings.TrimSpace(to))
		if text != "" && (firstErr != nil || lastErr != nil) {
			c.fail(c.place(item), fault.Quote(text)+" is not a date", "write 2026-12-25, or 2026-10-01 to 2026-10-07, or {from: holidays.csv, fields: {day: date}}")
		} else if text != "" {
			if err := c.add(first, last, worked, c.place(item)); err != nil {
				c.errors.keep(*err)
			}
		}
	}
}

// readDaysFrom reads a file with one date a row, or a first and a last.
func (c calendarDays) readDaysFrom(n *node, key string, worked bool) {
	files := c.describeTable(c.name, c.mapping(n, "a file of "+key, tableKeys...))
	var dates []int
	for slot, f := range files.side.Fields {
		if f.Type.Kind == column.Date {
			dates = append(dates, slot)
		}
		files.open = files.open || f.Type.Kind == column.None
	}
	if !files.open && len(dates) != 1 && len(dates) != 2 {
		c.fail(c.place(n), fmt.Sprintf("a file of %s needs one field of type date, or two for a first and a last day", key), "write fields: {day: {type: date, column: HEADING}}")
	}
	if !c.readsData() {
		return
	}
	if c.made.days[c.name] = c.worked; c.thawing != nil {
		c.thawing.addDays(c)
		return
	}
	files.readRows(func(b *column.Batch, r int, at fault.Place) *fault.Error {
		first, last := &b.Cols[dates[0]], &b.Cols[dates[len(dates)-1]]
		if first.IsNull(r) {
			return &fault.Error{Place: at, Problem: fmt.Sprintf("this row of %s has no %s", key, files.spell(dates[0])), Mend: "fill it in, or leave such rows out with where:"}
		}
		if last.IsNull(r) {
			last = first
		}
		return c.add(first.Ints[r], last.Ints[r], worked, at)
	})
}

func (c calendarDays) add(first, last int64, worked bool, at fault.Place) *fault.Error {
	spell := func(day int64) []byte {
		return column.Value{Number: column.Int(day)}.Append(nil, column.Type{Kind: column.Date})
	}
	if last < first || last-first >= longestHoliday {
		return &fault.Error{Place: at, Problem: fmt.Sprintf("%s to %s is not a span of 1 to %d days", spell(first), spell(last), longestHoliday), Mend: "check both dates, and put the earlier first"}
	}
	for day := first; day <= last; day++ {
		if was, listed := c.worked[day]; listed && was != worked {
			return &fault.Error{Place: at, Problem: fmt.Sprintf("the calendar %s has %s both as a holiday and as a workday", fault.Quote(c.name), spell(day)), Mend: "remove one of them"}
		}
		c.worked[day] = worked
	}
	return nil
}

var yearSpan = regexp.MustCompile(`^(\d{4})(?:\s*(?:to|-)\s*(\d{4}))?$`)

func (l *loader) years(n *node) (first, last int) {
	text := strings.TrimSpace(l.text(n, "years"))
	found := yearSpan.FindStringSubmatch(text)
	if found != nil {
		first, _ = strconv.Atoi(found[1])
		last, _ = strconv.Atoi(text[len(text)-4:])
	}
	if text != "" && (found == nil || last < first) {
		l.fail(l.place(n), "years cannot be "+fault.Quote(text), "write 2026, or 2025 to 2027")
	}
	return first, last
}

// yearsWithHolidays refuses a year without any, which is more likely forgotten than true.
func (c calendarDays) yearsWithHolidays(n *node) (first, last int) {
	listed := map[int]bool{}
	for day, worked := range c.worked {
		if !worked {
			listed[workdays.YearOf(day)] = true
		}
	}
	years := slices.Sorted(maps.Keys(listed))
	const mend = "add them, or if that is right, say which years the list covers, as in years: 2025 to 2027"
	if len(years) == 0 {
		c.fail(c.place(n), fmt.Sprintf("the calendar %s has no holidays", fault.Quote(c.name)), mend)
		return 0, 0
	}
	for i, year := range years {
		if year != years[0]+i {
			c.fail(c.place(n), fmt.Sprintf("the calendar %s has no holidays in %d", fault.Quote(c.name), years[0]+i), mend)
			break
		}
	}
	return years[0], years[len(years)-1]
}

// Calendar resolves the name of a calendar, for every kind of scope.
func (l *loader) Calendar(name string) (*workdays.Calendar, *expr.Error) {
	if c, known := l.calendars[name]; known || l.hidden {
		return c, nil
	}
	names := slices.Sorted(maps.Keys(l.calendars))
	switch {
	case name != "":
		return nil, &expr.Error{Problem: "there is no calendar " + fault.Quote(name), Mend: l.suggest(name, names, "describe it under calendars:")}
	case len(names) == 0:
		return workdays.Weekdays, nil
	case len(names) == 1:
		return l.calendars[names[0]], nil
	}
	return nil, &expr.Error{Problem: "the plan has several calendars, and this names none", Mend: fmt.Sprintf("give one as the last argument, such as '%s'", names[0])}
}
