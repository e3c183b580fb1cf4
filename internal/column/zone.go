package column

import (
	"strings"
	"time"
	_ "time/tzdata" // for machines with no zone files
)

// LoadZone returns nil for an unknown zone, and for names of the machine's own.
func LoadZone(name string) *time.Location {
	for _, layout := range [...]string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.ParseInLocation(layout, name, time.UTC); err == nil {
			_, offset := t.Zone()
			return time.FixedZone("", offset)
		}
	}
	// Real zones start with a capital, unlike localtime and the other extras among a machine's zone files.
	if name == "" || name[0] < 'A' || name[0] > 'Z' || strings.HasPrefix(strings.ToLower(name), "local") {
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	return zone
}

// OffsetAt returns how far ahead of UTC a zone's clocks were, in microseconds.
func OffsetAt(instant int64, zone *time.Location) int64 {
	_, seconds := time.UnixMicro(instant).In(zone).Zone()
	return int64(seconds) * Second
}

// InstantOf returns when a zone's clocks showed a time. One that they skipped or
// showed twice takes the offset from before the change; time.Date promises neither.
func InstantOf(clock int64, zone *time.Location) int64 {
	before, after := OffsetAt(clock-Day, zone), OffsetAt(clock+Day, zone)
	if before != after && OffsetAt(clock-before, zone) != before && OffsetAt(clock-after, zone) == after {
		return clock - after
	}
	return clock - before
}
