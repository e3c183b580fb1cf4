package cell

import (
	"time"

	"github.com/tieout/tieout/internal/column"
)

// Calendar turns written times into timestamps and business dates. The zero
// value holds timestamps in UTC, and keeps dates as they are written.
type Calendar struct {
	Written *time.Location // of times that give no zone; nil is UTC
	Held    *time.Location // on whose clock timestamps are kept; nil is UTC
	Days    *time.Location // whose days dates are; nil is each value's own
	// CutOff is when the business day changes, in minutes from midnight. One
	// after noon ends the day early, and any other starts it late.
	CutOff int
}

// on returns what a zone's clocks showed at a time, which is written as local on c.
func (cal *Calendar) on(zone *time.Location, local int64, c *clock) int64 {
	instant := local - int64(c.east)*60*column.Second
	if !c.zoned && cal.Written == zone {
		return local
	}
	if !c.zoned && cal.Written != nil {
		instant = column.InstantOf(local, cal.Written)
	}
	if zone == nil {
		return instant
	}
	return instant + column.OffsetAt(instant, zone)
}

func (cal *Calendar) businessDay(local int64, c *clock) int64 {
	if cal.Days != nil {
		local = cal.on(cal.Days, local, c)
	}
	const noon = 12 * 60
	if local -= int64(cal.CutOff) * 60 * column.Second; cal.CutOff > noon {
		local += column.Day
	}
	return column.DayOf(local)
}
