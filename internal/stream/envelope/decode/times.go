package decode

import (
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/envelope"
)

var layouts = map[change.Kind]string{
	change.Date: "-01-02", change.Timestamp: "-01-02 15:04:05.999999999", change.Instant: "-01-02T15:04:05.999999999Z",
}

// appendTemporal reads a count of days or of parts of a second, as Debezium writes them, or text.
func (v *values) appendTemporal(dst []byte, c *typed, text string, counted bool) ([]byte, bool) {
	switch {
	case counted:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || c.Kind == change.Instant || c.Kind != change.Date && c.Scale == 0 {
			return dst, false
		}
		return appendCounted(dst, c, n)
	case c.Kind == change.Time:
		return appendClockText(dst, strings.TrimSuffix(text, "Z"))
	case text == "infinity", text == "-infinity":
		return append(dst, text...), true
	case len(text) >= len(time.DateOnly) && (text[4:8] == "-00-" || text[7:10] == "-00"): // MySQL's zero dates
		return appendZeroDate(dst, c.Kind, text), true
	}
	zone := time.UTC
	if c.Kind == change.Instant {
		if t, ok := parseSeconds(text); ok {
			return appendMoment(dst, c.Kind, t), true
		}
		zone = v.zone
	}
	t, shifted, ok := parseMoment(text, zone)
	hour, minute, second := t.Clock()
	lossy := c.Kind != change.Instant && shifted || c.Kind == change.Date && hour+minute+second+t.Nanosecond() != 0
	return appendMoment(dst, c.Kind, t), ok && !lossy
}

func appendCounted(dst []byte, c *typed, n int64) ([]byte, bool) {
	later, earlier := envelope.Infinities(&c.Column)
	// Earlier releases wrote other counts.
	oldLater, oldEarlier := envelope.Infinities(&change.Column{Scale: 3})
	if c.Kind == change.Date {
		oldLater = -2147472692
	}
	perSecond := envelope.PerSecond(&c.Column)
	switch {
	case c.Kind == change.Time:
		if n < 0 {
			dst, n = append(dst, '-'), -n
		}
		seconds := n / perSecond
		if seconds < 10*3600 {
			dst = append(dst, '0')
		}
		dst = strconv.AppendInt(dst, seconds/3600, 10)
		return time.Unix(seconds%3600, n%perSecond*(1e9/perSecond)).UTC().AppendFormat(dst, ":04:05.999999999"), n >= 0
	case n == later, n == oldLater:
		return append(dst, "infinity"...), true
	case n == earlier, n == oldEarlier:
		return append(dst, "-infinity"...), true
	case c.Kind == change.Date:
		return appendMoment(dst, c.Kind, time.Unix(n*86400, 0).UTC()), n == int64(int32(n))
	}
	return appendMoment(dst, c.Kind, time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)).UTC()), true
}

// appendMoment spells the years before 1 as PostgreSQL does.
func appendMoment(dst []byte, kind change.Kind, t time.Time) []byte {
	year, era := t.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	for least := 1000; least > year; least /= 10 {
		dst = append(dst, '0')
	}
	return append(t.AppendFormat(strconv.AppendInt(dst, int64(year), 10), layouts[kind]), era...)
}

func appendClockText(dst []byte, text string) ([]byte, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	hours, rest, _ := strings.Cut(strings.TrimPrefix(whole, "-"), ":")
	if len(hours) < 2 || len(rest) != len("59:59") || rest[2] != ':' || !allDigits(hours) || !allDigits(rest[:2]) || !allDigits(rest[3:]) || !allDigits(fraction) {
		return dst, false
	}
	if dst, fraction = append(dst, whole...), strings.TrimRight(fraction, "0"); fraction != "" {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst, true
}

func appendZeroDate(dst []byte, kind change.Kind, text string) []byte {
	text = column.TrimFraction(text)
	if kind == change.Instant {
		text = strings.TrimSuffix(strings.Replace(text, " ", "T", 1), "Z") + "Z"
	}
	return append(dst, text...)
}

// parseSeconds reads OceanBase's timestamps, which are seconds since 1970.
func parseSeconds(text string) (time.Time, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	if len(whole) > 11 || len(fraction) > 9 || !allDigits(whole) || !allDigits(fraction) {
		return time.Time{}, false
	}
	seconds, err := strconv.ParseInt(whole, 10, 64)
	nanos, _ := strconv.ParseInt(fraction+"000000000"[len(fraction):], 10, 64) // it is nine digits
	return time.Unix(seconds, nanos).UTC(), err == nil
}

// parseMoment reads a date, and perhaps a time after a space, a T or GoldenGate's colon. It is in a
// zone, unless it ends in an offset or in a zone's name. Shifted says that it is not in UTC.
func parseMoment(text string, zone *time.Location) (t time.Time, shifted, ok bool) {
	// A year of any length is read as one of the same place in the calendar's cycle.
	yearEnd := 1 + strings.IndexByte(text[min(1, len(text)):], '-')
	year, err := strconv.ParseInt(text[:yearEnd], 10, 32)
	if err != nil || yearEnd < 4 {
		return t, false, false
	}
	moved := 0
	if yearEnd > 4 {
		moved = int(year - (2400 + year%400))
		text = strconv.Itoa(int(year)-moved) + text[yearEnd:]
	}
	layout, end := time.DateOnly, min(len(text), len(time.DateOnly))
	if len(text) >= len(time.DateTime) {
		layout, end = momentLayouts[text[10]], len(text)-len(strings.TrimLeft(text[len(time.DateTime):], ".0123456789"))
	}
	if t, err = time.Parse(layout, text[:end]); err != nil || end > len("2006-01-02 15:04:05.999999999") {
		return t, false, false
	}
	switch named := strings.TrimSpace(text[end:]); named {
	case "":
	case "Z":
		zone = time.UTC
	default:
		if zone = column.LoadZone(named); zone == nil {
			return t, false, false
		}
	}
	shift := time.Duration(column.InstantOf(t.UnixMicro(), zone)-t.UnixMicro()) * time.Microsecond
	return t.Add(shift).AddDate(moved, 0, 0), shift != 0, true
}

var momentLayouts = map[byte]string{' ': time.DateTime, 'T': "2006-01-02T15:04:05", ':': "2006-01-02:15:04:05"}

// micros reads a commit time that is counted in some microseconds. It is 0 for what is none.
func micros(text string, unit int64) int64 {
	const latest = 253402300800e6 // the year 10000
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 || n > latest/unit {
		return 0
	}
	return n * unit
}
