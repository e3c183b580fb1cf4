package cell

import (
	"strconv"
	"strings"
	"time"
)

// epochPlaces has, for each format that counts from 1970, how many of its last digits are a fraction of a second.
var epochPlaces = map[string]int{"unix": 0, "%s": 0, "unix_ms": 3, "unix_us": 6, "unix_ns": 9}

// readEpoch takes only 1973 to 5138, so that a count in another unit is refused, and not read as some other time.
func readEpoch(s string, places int) (w written, ok bool) {
	whole, fraction, _ := strings.Cut(s, ".")
	digits, point := whole+fraction+"000000", len(whole)-places
	if point < 9 || point > 11 || whole[0] == '0' || leading(digits, isDigit) != len(digits) {
		return w, false
	}
	micros, _ := strconv.ParseInt(digits[:point+6], 10, 64) // 17 digits at most
	t := time.UnixMicro(micros).UTC()
	return written{
		parts: [3]int{t.Year(), int(t.Month()), t.Day()}, widths: [3]int{4, 2, 2}, order: YMD, timed: true,
		clock: clock{hour: t.Hour(), minute: t.Minute(), second: t.Second(), micro: t.Nanosecond() / 1000, zoned: true},
	}, true
}

// epochLike says which format a value looks to be in, or returns nil.
func epochLike(s string) *Problem {
	for _, name := range []string{"unix", "unix_ms", "unix_us", "unix_ns"} {
		if w, ok := readEpoch(s, epochPlaces[name]); ok && w.parts[0] >= 2000 && w.parts[0] < 2100 {
			return &Problem{"is not a date as people write one", "if it counts from 1970, set format: " + name + " on this field, or else give its pattern there"}
		}
	}
	return nil
}
