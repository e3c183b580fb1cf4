package books

import (
	"math"
	"time"
)

// Place orders the runs of a series. A date has one place for its own run, and before
// that some for the adjustments that are booked on it.
type Place int64

const (
	placesInDay = 1_000_000
	daysBefore  = 1_000_000 // keeps every date's places above zero

	// Never and Forever are before and after every run.
	Never   Place = 0
	Forever Place = math.MaxInt64
)

// PlaceOf returns the place of a date's own run.
func PlaceOf(date string) Place { return Place((DayOf(date)+daysBefore+1)*placesInDay - 1) }

// Date returns the business date on which the run at p is booked.
func (p Place) Date() string { return DateOfDay(int64(p)/placesInDay - daysBefore) }

// IsAdjustment reports whether the run at p corrects a closed date.
func (p Place) IsAdjustment() bool { return (p+1)%placesInDay != 0 }

// AddDays returns the date so many days after another. Both are written as 2026-11-30.
func AddDays(date string, days int) string { return DateOfDay(DayOf(date) + int64(days)) }

// DaysBetween returns how many days the second date is after the first.
func DaysBetween(from, to string) int { return int(DayOf(to) - DayOf(from)) }

const secondsInDay = 86_400

// DayOf counts a date in days since 1970.
func DayOf(date string) int64 {
	t, _ := time.Parse(time.DateOnly, date) // dates are checked on their way in
	return t.Unix() / secondsInDay
}

// DateOfDay is the inverse of DayOf.
func DateOfDay(day int64) string { return time.Unix(day*secondsInDay, 0).UTC().Format(time.DateOnly) }
