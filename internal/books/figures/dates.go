package figures

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

// CheckDates refuses what is neither a date nor "".
func CheckDates(dates ...string) error {
	for _, date := range dates {
		if _, err := time.Parse(time.DateOnly, date); err != nil && date != "" {
			return &fault.Error{Problem: fault.Quote(date) + " is not a date", Mend: "write it as 2026-11-30"}
		}
	}
	return nil
}

// CheckRange is CheckDates for the two ends of a range.
func CheckRange(from, through string) error {
	if err := CheckDates(from, through); err != nil || through == "" || from <= through {
		return err
	}
	return &fault.Error{Problem: fmt.Sprintf("no date is from %s through %s", from, through), Mend: "give the earlier date first"}
}

// Today returns the date by which a series' breaks age. A live one goes by the clock, in its plan's calendar.
func Today(tx *books.Tx, s *books.Series) (string, error) {
	if s.Live {
		w, err := tx.Watch(s.ID)
		return w.Customs.Calendar().DateAt(tx.Now.UnixMicro()), err
	}
	date, err := tx.LastDate(s)
	return cmp.Or(date, tx.Now.Format(time.DateOnly)), err
}
