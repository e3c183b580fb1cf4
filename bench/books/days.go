package books

import (
	"slices"
	"time"
)

// Invoices fall due from September to November 2026, across two holidays of a Chinese bank.
const firstDue, lastDue = 62, 152

var (
	dayZero         = time.Date(2026, time.July, 1, 0, 0, 0, 0, time.UTC)
	holidays        = []string{"2026-09-25", "2026-10-01", "2026-10-02", "2026-10-05", "2026-10-06", "2026-10-07", "2027-01-01"}
	workingWeekends = []string{"2026-09-20", "2026-10-10"}
	openDays        = listOpenDays()
)

func date(day int) string { return dayZero.AddDate(0, 0, day).Format(time.DateOnly) }

func listOpenDays() (open []int) {
	for day := range 365 {
		weekday := dayZero.AddDate(0, 0, day).Weekday()
		if slices.Contains(workingWeekends, date(day)) || weekday != time.Saturday && weekday != time.Sunday && !slices.Contains(holidays, date(day)) {
			open = append(open, day)
		}
	}
	return open
}

// openIndex numbers the first day, from this one on, on which the bank is open.
func openIndex(day int) int {
	i, _ := slices.BinarySearch(openDays, day)
	return i
}

// later counts business days from the first on which a payment could be booked.
func later(day, businessDays int) int { return openDays[openIndex(day)+businessDays] }

func (b *Books) anyDay() int { return b.between(firstDue, lastDue) }

// bookingDay is mostly within days of the due date. A few payers are early, and a few weeks late.
func (b *Books) bookingDay(due int) int {
	span := choose(b, odds[[2]int]{{35, [2]int{0, 0}}, {29, [2]int{1, 1}}, {16, [2]int{2, 2}}, {14, [2]int{3, 5}}, {4, [2]int{6, 15}}, {2, [2]int{-3, -1}}})
	return later(due, b.between(span[0], span[1]))
}
