package files

import (
	"cmp"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// deadline is a length of time, or with a zone a time of day.
type deadline struct {
	after time.Duration
	clock time.Time
	zone  *time.Location
}

func readDeadline(s *task.Source, m keyed) deadline {
	n := m.Get("deadline")
	text := strings.TrimSpace(n.Written())
	clock, isClock := task.TimeOfDay(text)
	if !isClock && !strings.Contains(text, ":") {
		return deadline{after: s.Duration(m, "deadline", 0, 30*24*time.Hour, time.Hour)}
	} else if !isClock {
		s.Fail(n, "deadline cannot be "+fault.Quote(text), `write a time of day such as "06:00", or a length of time such as 2h`)
	}
	return deadline{clock: clock, zone: cmp.Or(column.LoadZone(cmp.Or(s.TimeZone, "UTC")), time.UTC)}
}

// of takes the time of day that is nearest to the start, so that a task which starts late does not wait for tomorrow's.
func (d deadline) of(began time.Time) (at time.Time) {
	if d.zone == nil {
		return began.Add(d.after)
	}
	year, month, day := began.In(d.zone).Date()
	for _, day := range []int{day - 1, day, day + 1} {
		if t := time.Date(year, month, day, d.clock.Hour(), d.clock.Minute(), 0, 0, d.zone); t.Sub(began).Abs() <= at.Sub(began).Abs() {
			at = t
		}
	}
	return at
}
