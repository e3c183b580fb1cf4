// Package workdays counts business days. Days are numbered from 1970, as dates are.
//
// A calendar answers only for the years that its holidays cover: beyond them,
// it could only be wrong without anyone noticing.
package workdays

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/tieout/tieout/internal/column"
)

// LastYear is the last that a date can have. The first is 0.
const LastYear = 9999

// Weekend says which days of the week are not worked, by time.Weekday. One at least is worked.
type Weekend [7]bool

// Calendar never changes, so workers share it.
type Calendar struct {
	Name                string
	FirstYear, LastYear int

	first, last int64
	week        [8]int64 // business days among the first so many of a week that starts on a Thursday, as 1970 did
	exceptions  []int64  // the days that go against their weekday, in order
	gained      []int64  // business days added by the first so many of them
}

// Weekdays is Monday to Friday, with no holidays.
var Weekdays = New("", Weekend{time.Saturday: true, time.Sunday: true}, nil, 0, LastYear)

// New returns a calendar. Worked has the holidays as false, and working weekends as true.
func New(name string, weekend Weekend, worked map[int64]bool, firstYear, lastYear int) *Calendar {
	c := &Calendar{Name: name, FirstYear: firstYear, LastYear: lastYear, first: newYear(firstYear), last: newYear(lastYear+1) - 1, gained: []int64{0}}
	for day := range 7 {
		if c.week[day+1] = c.week[day]; !weekend[dateOf(int64(day)).Weekday()] {
			c.week[day+1]++
		}
	}
	for _, day := range slices.Sorted(maps.Keys(worked)) {
		if worked[day] != weekend[dateOf(day).Weekday()] {
			continue
		}
		gain := int64(-1)
		if worked[day] {
			gain = 1
		}
		c.exceptions, c.gained = append(c.exceptions, day), append(c.gained, c.gained[len(c.gained)-1]+gain)
	}
	return c
}

func dateOf(day int64) time.Time { return time.UnixMicro(day * column.Day).UTC() }

// YearOf returns the year of a day.
func YearOf(day int64) int { return dateOf(day).Year() }

func newYear(year int) int64 {
	return time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() / column.Day
}

// Covers reports whether the calendar knows a day.
func (c *Calendar) Covers(day int64) bool { return c.first <= day && day <= c.last }

// Number rises by one on each business day, and stays the same on any other.
func (c *Calendar) Number(day int64) int64 {
	weeks, rest := day/7, day%7
	if rest < 0 {
		weeks, rest = weeks-1, rest+7
	}
	passed, _ := slices.BinarySearch(c.exceptions, day+1)
	return weeks*c.week[7] + c.week[rest+1] + c.gained[passed]
}

// IsBusinessDay reports whether a day is worked.
func (c *Calendar) IsBusinessDay(day int64) bool { return c.Number(day) != c.Number(day-1) }

// Add returns the nth business day after a day, or before it if n is negative, if the calendar covers that.
func (c *Calendar) Add(day, n int64) (int64, bool) {
	want := c.Number(day) + n
	switch {
	case n == 0:
		return day, true
	case n < 0:
		want = c.Number(day-1) + n + 1
	}
	from := c.first - 1
	day = from + int64(sort.Search(int(c.last-from+1), func(i int) bool { return c.Number(from+int64(i)) >= want }))
	return day, c.Covers(day)
}
