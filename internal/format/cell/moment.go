package cell

// DayAt returns the business date of a moment, in days since 1970.
func (cal *Calendar) DayAt(instant int64) int64 { return cal.businessDay(instant, &clock{zoned: true}) }
