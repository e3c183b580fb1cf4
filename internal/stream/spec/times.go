package spec

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
)

// parseDuration is time.ParseDuration with whole days in front, as in 7d or 1d12h.
func parseDuration(text string) (time.Duration, bool) {
	count, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		d, err := time.ParseDuration(text)
		return d, err == nil && d >= 0
	}
	days, err := strconv.ParseUint(count, 10, 16)
	if err != nil {
		return 0, false
	}
	whole := time.Duration(days) * day
	if rest == "" {
		return whole, true
	}
	d, err := time.ParseDuration(rest)
	return whole + d, err == nil && d >= 0 && d <= math.MaxInt64-whole
}

func spellDuration(d time.Duration) string {
	switch {
	case d%day == 0:
		return strconv.Itoa(int(d/day)) + "d"
	case d%time.Hour == 0:
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return d.String()
}

// ParseTime reads a moment as microseconds since 1970: a time with its zone, or a date, which starts at
// midnight in UTC. Unless now is zero, it also reads now, and a length of time before that.
func ParseTime(text string, now time.Time) (int64, error) {
	mend := "write a time with its zone, such as 2026-11-30T09:00:00Z, or a date"
	var at time.Time
	if !now.IsZero() {
		mend += ", or a length of time ago, such as 90s or 2d"
		if ago, ok := parseDuration(strings.TrimSuffix(text, " ago")); ok || text == "now" {
			at = now.Add(-ago)
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", time.DateOnly} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			at = t
		}
	}
	if at.UnixMicro() <= 0 {
		return 0, errors.New(mend)
	}
	return at.UnixMicro(), nil
}

// ParseSince reads where a reader starts, for bus.Start: beginning, oldest, now, or what ParseTime reads.
func ParseSince(text string, now time.Time) (int64, error) {
	switch strings.ToLower(text) {
	case "beginning":
		return bus.Beginning, nil
	case "oldest":
		return bus.Oldest, nil
	case "now":
		return bus.Latest, nil
	}
	since, err := ParseTime(text, now)
	if err != nil {
		return 0, errors.New(err.Error() + ", or beginning, oldest or now")
	}
	return since, nil
}
