package cell

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// SerialTime returns what a spreadsheet shows for a count of days since the end of 1899.
// The count is a binary fraction, so it is good to the millisecond and no further.
func SerialTime(days float64) time.Time {
	const unixDay, dayMillis = 25_569, 86_400_000
	return time.UnixMilli(int64(days*dayMillis+0.5) - unixDay*dayMillis).UTC()
}

// readSerial reads 46053 or 46053.5 where nothing but its size says that it is a
// date. It takes only 1990 to 2079, which rules out most ids and days of the year.
func readSerial(s string) (w written, ok bool) {
	const first, last = 32_874, 65_745
	whole, fraction, hasTime := strings.Cut(strings.Replace(s, ",", ".", 1), ".")
	if len(whole) != 5 || leading(whole, isDigit) != 5 || leading(fraction, isDigit) != len(fraction) {
		return w, false
	}
	days, _ := strconv.ParseFloat(whole+"."+fraction+"0", 64)
	t := SerialTime(days)
	if len(fraction) < 8 { // too few places to mean milliseconds
		t = t.Round(time.Second)
	}
	w = written{parts: [3]int{t.Year(), int(t.Month()), t.Day()}, widths: [3]int{4, 2, 2}, order: YMD}
	w.timed = hasTime && strings.Trim(fraction, "0") != ""
	w.clock = clock{hour: t.Hour(), minute: t.Minute(), second: t.Second(), micro: t.Nanosecond() / 1000}
	return w, days >= first && days < last+1
}

// Significant spells a binary fraction at the 15 digits that a spreadsheet keeps,
// which turns 19.989999999999998 back into the 19.99 that was typed.
func Significant(x float64) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64)
	return strconv.FormatFloat(x, 'f', -1, 64)
}

// Float spells a double that a store has kept. A whole one keeps all its digits, as it may be an id.
func Float(x float64) string {
	if x == math.Trunc(x) {
		return strconv.FormatFloat(x, 'f', -1, 64)
	}
	return Significant(x)
}
