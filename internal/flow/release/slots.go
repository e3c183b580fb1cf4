package release

import (
	"time"

	"github.com/tieout/tieout/internal/flow/spec"
)

// Slot is one that has yet to come, in its flow's zone.
type Slot struct {
	At   time.Time `json:"at"`
	Date string    `json:"date"`
}

func (s Slot) String() string { return s.At.Format("Mon 2006-01-02 15:04 MST") + " for " + s.Date }

func nextSlots(t spec.Timing, after time.Time, most int) (slots []Slot) {
	for t.Cron != "" && len(slots) < most {
		next, ok := t.Next(after)
		if !ok {
			break
		}
		slots, after = append(slots, Slot{next.At.In(t.Location()), next.Date}), next.At
	}
	return slots
}
