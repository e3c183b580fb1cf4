package statement

import (
	"strconv"
	"time"
)

// ShortDate reads YYMMDD.
func ShortDate(s string) (time.Time, bool) {
	if len(s) != len("060102") {
		return time.Time{}, false
	}
	year, err := time.Parse("06", s[:2])
	if err != nil {
		return time.Time{}, false
	}
	return dayIn(year.Year(), s[2:])
}

// dayIn reads MMDD. Interest is reckoned on months of 30 days, so 30 February is that month's last day.
func dayIn(year int, monthDay string) (time.Time, bool) {
	n, err := strconv.ParseUint(monthDay, 10, 16)
	month, day := time.Month(n/100), int(n%100)
	last := time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
	ok := err == nil && month >= time.January && month <= time.December && day >= 1 && day <= max(last, 30)
	return time.Date(year, month, min(day, last), 0, 0, 0, 0, time.UTC), ok
}

// Nearest gives MMDD the year that brings it closest to another date.
func Nearest(monthDay string, to time.Time) (time.Time, bool) {
	const halfYear = 183 * 24 * time.Hour
	day, ok := dayIn(to.Year(), monthDay)
	switch {
	case day.Sub(to) > halfYear:
		return dayIn(to.Year()-1, monthDay)
	case to.Sub(day) > halfYear:
		return dayIn(to.Year()+1, monthDay)
	}
	return day, ok
}
