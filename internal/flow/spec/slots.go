package spec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	cron "github.com/netresearch/go-cron"

	"github.com/tieout/tieout/internal/column"
)

// Slot is a moment at which a schedule starts a run.
type Slot struct {
	At   time.Time
	Date string
}

// The library matches readings of a clock, given to it as UTC. Zones are applied here.
var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.Extended | cron.DowOrDom).WithMaxSearchYears(9)

// parseCron's errors go on from "the cron line".
func parseCron(line string) (cron.Schedule, error) {
	if strings.Contains(line, "=") {
		return nil, errors.New("has a time zone in it, which belongs under the key timezone")
	}
	if at := strings.IndexFunc(line, isStrange); at >= 0 {
		c, _ := utf8.DecodeRuneInString(line[at:])
		if unicode.Is(unicode.Quotation_Mark, c) {
			return nil, fmt.Errorf("has the quotation mark %c in it, and only straight ones may go round it", c)
		}
		return nil, fmt.Errorf("has the character %q in it, which has no meaning there", c)
	}
	if strings.HasPrefix(line, "@") {
		line = strings.ToLower(line)
	} else if n := len(strings.Fields(line)); n != 5 {
		return nil, fmt.Errorf("has %d fields instead of 5", n)
	}
	s, err := cronParser.Parse(line)
	if number, ok := errors.AsType[*strconv.NumError](err); ok && number.Num == "" {
		return nil, errors.New("lacks a number beside a -, / or #")
	} else if ok {
		return nil, fmt.Errorf("has %q where a number, or the three letters of a month or a weekday, should be", number.Num)
	} else if err != nil && strings.Contains(err.Error(), "time: ") {
		return nil, errors.New("needs a length of time after @every, such as 30s or 1h30m")
	} else if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	switch s.(type) {
	case cron.ConstantDelaySchedule:
	case *cron.SpecSchedule:
		if !s.Next(time.Unix(0, 0).UTC()).IsZero() {
			break
		}
		return nil, errors.New("names a day that never comes")
	default:
		return nil, errors.New("names no times")
	}
	return s, nil
}

func isStrange(c rune) bool {
	return c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(" *?,-/#@.", c)
}

// zones saves reading a zone's file for every slot.
var zones sync.Map

// Location returns the flow's time zone.
func (t Timing) Location() *time.Location {
	if zone, ok := zones.Load(t.Zone); ok {
		return zone.(*time.Location)
	}
	zone := column.LoadZone(t.Zone)
	if zone == nil {
		zone = time.UTC
	}
	zones.Store(t.Zone, zone)
	return zone
}

// clockAt returns what a zone's clocks show at an instant, as a time in UTC.
func clockAt(at time.Time, zone *time.Location) time.Time {
	_, offset := at.In(zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// reached returns when a zone's clocks first show a reading, or jump past it.
func reached(clock time.Time, zone *time.Location) time.Time {
	at := time.UnixMicro(column.InstantOf(clock.UnixMicro(), zone))
	if !clockAt(at, zone).Equal(clock) {
		at, _ = at.In(zone).ZoneBounds()
	}
	return at.UTC()
}

// DateAt returns the business date of a run that starts at an instant.
func (t Timing) DateAt(at time.Time) string { return t.dateOf(clockAt(at, t.Location())) }

func (t Timing) dateOf(clock time.Time) string {
	return clock.AddDate(0, 0, t.Offset).Format(time.DateOnly)
}

// Covers reports whether a business date lies from From through Through.
func (t Timing) Covers(date string) bool {
	return date >= t.From && (t.Through == "" || date <= t.Through)
}

// eve returns an instant just before every slot of a business date.
func (t Timing) eve(date string) time.Time {
	day, _ := time.Parse(time.DateOnly, date) // it has been checked
	return reached(day.AddDate(0, 0, -t.Offset), t.Location()).Add(-time.Second)
}

// HasSlot reports whether the schedule gives a business date a run.
func (t Timing) HasSlot(date string) bool {
	slot, ok := t.Next(t.eve(date))
	for ok && slot.Date < date {
		slot, ok = t.Next(slot.At)
	}
	return ok && slot.Date == date
}

// Next returns the first slot after an instant, if there is one.
//
// A line that names its hours has each slot once: one that the clocks skip comes as they jump, and one that they
// repeat comes the first time. A line for every hour goes by the time that passes.
func (t Timing) Next(after time.Time) (Slot, bool) {
	line, err := parseCron(t.Cron)
	if err != nil {
		return Slot{}, false
	}
	if t.From != "" && after.Before(t.eve(t.From)) {
		after = t.eve(t.From)
	}
	for {
		at, clock := nextSlot(line, after, t.Location())
		slot := Slot{at, t.dateOf(clock)}
		if clock.IsZero() || slot.Date >= t.From {
			return slot, !clock.IsZero() && t.Covers(slot.Date)
		}
		after = at
	}
}

// nextSlot also returns the slot's reading of the clock, which is zero if there is none.
func nextSlot(line cron.Schedule, after time.Time, zone *time.Location) (at, clock time.Time) {
	const everyHour = 1<<24 - 1
	if every, ok := line.(cron.ConstantDelaySchedule); ok {
		at = after.UTC().Truncate(every.Delay).Add(every.Delay)
		return at, clockAt(at, zone)
	}
	if line.(*cron.SpecSchedule).Hour&everyHour != everyHour {
		for clock = clockAt(after, zone); ; {
			if clock = line.Next(clock); clock.IsZero() {
				return at, clock
			}
			if at = reached(clock, zone); at.After(after) {
				return at, clock
			}
		}
	}
	for within := after; ; { // one period of the zone after another
		offset := clockAt(within, zone).Sub(within)
		_, end := within.In(zone).ZoneBounds()
		clock = line.Next(after.UTC().Add(offset))
		if at = clock.Add(-offset); clock.IsZero() || end.IsZero() || at.Before(end) {
			return at, clock
		}
		after, within = end.Add(-time.Second), end
	}
}

// Deadline returns that of a run which was due to start at an instant, or zero.
func (w Watching) Deadline(from time.Time, t Timing) time.Time {
	by, err := time.Parse("15:04", w.By)
	switch {
	case w.Within != 0:
		return from.Add(w.Within)
	case err != nil:
		return time.Time{}
	}
	now := clockAt(from, t.Location())
	clock := time.Date(now.Year(), now.Month(), now.Day(), by.Hour(), by.Minute(), 0, 0, time.UTC)
	if clock.Before(now) {
		clock = clock.AddDate(0, 0, 1)
	}
	return reached(clock, t.Location())
}
