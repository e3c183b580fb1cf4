package cell

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/column"
)

// Order is the order of day, month and year in a date written in figures.
type Order uint8

// The orders.
const (
	DMY Order = 1 + iota
	MDY
	YMD
)

var orderNames = [...]string{"", "dmy", "mdy", "ymd"}

// OrderNamed returns the order that a plan calls name; "" is no order.
func OrderNamed(name string) (Order, bool) {
	for i, n := range orderNames {
		if n == name {
			return Order(i), true
		}
	}
	return 0, false
}

func (o Order) String() string { return orderNames[o] }

var (
	notADate = &Problem{
		"is not a date",
		"write it as 2026-01-31, or give its pattern with format: on this field",
	}
	notATimestamp = &Problem{
		"is not a date and time",
		"write it as 2026-01-31 14:30:00, with an offset such as +08:00 for a time zone, or give its pattern with format: on this field",
	}
	serialDate = &Problem{
		"is not a date, nor a spreadsheet's count of days between 1990 and 2079",
		"format the column as dates and export the file again, or give its pattern with format: on this field",
	}
	noSuchDay  = &Problem{"is not a day of the calendar", "correct the cell"}
	noSuchTime = &Problem{"has an impossible time of day", "correct the cell"}
)

// moment reads a date or a timestamp. A date without a time is the same day in every zone.
func (p *Parser) moment(s string) (int64, *Problem) {
	var w written
	var ok bool
	if p.Layout != nil {
		if w, ok = p.Layout.read(s); !ok {
			return 0, p.Layout.mismatch
		}
	} else if w, ok = readMoment(s); !ok {
		if w, ok = readSerial(s); !ok {
			return 0, p.notAMoment(s)
		}
		p.Seen.serials = true
	}
	micros, ok := w.clock.sinceMidnight()
	if !ok {
		return 0, noSuchTime
	}
	day, problem := p.chooseDay(&w)
	switch {
	case p.Type.Kind != column.Date:
		return p.Calendar.on(p.Calendar.Held, day*column.Day+micros, &w.clock), problem
	case w.timed:
		return p.Calendar.businessDay(day*column.Day+micros, &w.clock), problem
	}
	return day, problem
}

func (p *Parser) notAMoment(s string) *Problem {
	switch days, _, _ := strings.Cut(s, "."); {
	case len(days) == 5 && leading(days, isDigit) == 5:
		return serialDate
	case epochLike(s) != nil:
		return epochLike(s)
	case p.Type.Kind == column.Date:
		return notADate
	}
	return notATimestamp
}

func (p *Parser) chooseDay(w *written) (int64, *Problem) {
	if !w.unordered {
		order := w.order
		if p.Order == YMD && order == DMY && w.widths[0] == 2 && w.widths[2] == 2 {
			order = YMD // 26-Jan-31
		}
		if day, ok := w.day(order); ok {
			return day, nil
		}
		return 0, noSuchDay
	}
	if p.Order != 0 && (p.Order != YMD || w.widths[2] != 4) {
		if day, ok := w.day(p.Order); ok {
			return day, nil
		}
		return 0, &Problem{fmt.Sprintf("is not a date in the order %v", p.Order), "correct the cell, or change date_order: on this side"}
	}
	e := &Evidence{}
	day, readings := w.readings(e)
	if readings == 0 {
		return 0, noSuchDay
	}
	if readings > 1 && p.Survey != nil {
		e = p.Survey()
		day, readings = w.readings(e)
	}
	if readings != 1 {
		return 0, w.undecided(e, readings == 0)
	}
	p.Seen.noteDay(w, day)
	return day, nil
}

// readings counts the days that w can mean in the orders that e leaves open:
// none, one, or more. It returns one of them.
func (w *written) readings(e *Evidence) (day int64, count int) {
	for order := DMY; order <= YMD; order++ {
		if e.against[order].found() {
			continue
		}
		if d, ok := w.day(order); ok && (count == 0 || d != day) {
			day, count = d, count+1
		}
	}
	return day, count
}

func (w *written) undecided(e *Evidence, contradicted bool) *Problem {
	var days, settings, witnesses []string
	for order := DMY; order <= YMD; order++ {
		day, ok := w.day(order)
		if !ok || e.against[order].found() && !contradicted {
			continue
		}
		days = append(days, string(column.Value{Number: column.Int(day)}.Append(nil, column.Type{Kind: column.Date})))
		settings = append(settings, "date_order: "+order.String())
		witnesses = append(witnesses, fmt.Sprintf("%v is not %v", e.against[order], order))
	}
	p := &Problem{"could be " + strings.Join(days, " or "), "set " + strings.Join(settings, " or ") + " on this side"}
	if contradicted {
		p.What += ", and the column mixes orders: " + strings.Join(witnesses, ", ")
		p.Mend = "write the column one way, or " + p.Mend
	}
	return p
}

// day returns the days since 1970 that w means in the given order.
func (w *written) day(order Order) (int64, bool) {
	at := [...]struct{ year, month, day int }{DMY: {2, 1, 0}, MDY: {2, 0, 1}, YMD: {0, 1, 2}}[order]
	year := w.parts[at.year]
	if w.widths[at.year] == 2 {
		year = fullYear(year)
	} else if w.widths[at.year] != 4 {
		return 0, false
	}
	if w.widths[at.month] > 2 || w.widths[at.day] > 2 {
		return 0, false
	}
	return civilDay(year, w.parts[at.month], w.parts[at.day])
}

// fullYear follows POSIX: 69 is 1969, and 68 is 2068.
func fullYear(year int) int {
	if year < 69 {
		return 2000 + year
	}
	return 1900 + year
}

var daysBefore = [...]uint32{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// civilDay counts days since 1970. Unlike time.Date it refuses 30 February,
// and it is several times faster.
func civilDay(year, month, day int) (int64, bool) {
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	y, first, next := uint32(year), daysBefore[month-1], daysBefore[month]
	if y%4 == 0 && (y%100 != 0 || y%400 == 0) {
		if month > 2 {
			first++
		}
		if month > 1 {
			next++
		}
	}
	y--
	const before1970 = 719162
	return int64(y*365+y/4-y/100+y/400+first) + int64(day) - 1 - before1970, day <= int(next-first)
}
