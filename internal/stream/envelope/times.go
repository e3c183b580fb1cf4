package envelope

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
)

// Infinities returns the counts that Debezium writes for PostgreSQL's infinite dates or timestamps.
func Infinities(c *change.Column) (later, earlier int64) {
	switch {
	case c.Kind == change.Date:
		return 2146033979, -2147472691
	case c.Scale == 3:
		return 9223372036825200000, -9223372036832400000
	}
	return math.MaxInt64, math.MinInt64
}

// PerSecond returns how many of a time's or a timestamp's units make a second.
func PerSecond(c *change.Column) int64 {
	switch c.Scale {
	case 3:
		return 1e3
	case 9:
		return 1e9
	}
	return 1e6
}

func appendTemporal(dst []byte, f *field, text string) ([]byte, bool) {
	if f.form == clock {
		text, negative := strings.CutPrefix(text, "-")
		n, ok := count(0, text, PerSecond(f.Column))
		if negative {
			n = -n
		}
		return strconv.AppendInt(dst, n, 10), ok
	}
	if strings.HasSuffix(text, "infinity") {
		return appendInfinity(dst, f, text), true
	}
	text, beforeChrist := strings.CutSuffix(text, " BC")
	year, rest := number(text, 0)
	month, rest := number(rest, '-')
	day, rest := number(rest, '-')
	if year < 0 || month < 0 || day < 0 {
		return dst, false
	}
	if month == 0 || day == 0 { // MySQL's zero dates
		return append(dst, "null"...), true
	}
	if beforeChrist {
		year = 1 - year
	}
	if f.form == zoned {
		return appendInstant(dst, year, text), true
	}
	midnight := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if day > 28 && midnight.Day() != int(day) {
		return dst, false
	}
	if f.form == days {
		return strconv.AppendInt(dst, midnight.Unix()/86400, 10), rest == ""
	}
	n, ok := count(midnight.Unix(), strings.TrimPrefix(rest, " "), PerSecond(f.Column))
	return strconv.AppendInt(dst, n, 10), ok
}

func appendInfinity(dst []byte, f *field, text string) []byte {
	if f.form == zoned {
		return change.AppendString(dst, text)
	}
	later, earlier := Infinities(f.Column)
	if text[0] == '-' {
		return strconv.AppendInt(dst, earlier, 10)
	}
	return strconv.AppendInt(dst, later, 10)
}

// appendInstant gives a year outside 0 to 9999 its sign, as ISO 8601 does, and a fraction its six digits.
func appendInstant(dst []byte, year int64, text string) []byte {
	dst = append(dst, '"')
	if year < 0 {
		dst, year = append(dst, '-'), -year
	} else if year > 9999 {
		dst = append(dst, '+')
	}
	for least := int64(1000); least > max(year, 1); least /= 10 {
		dst = append(dst, '0')
	}
	text = strings.TrimSuffix(text[strings.IndexByte(text, '-'):], "Z")
	dst = append(strconv.AppendInt(dst, year, 10), text...)
	if _, fraction, ok := strings.Cut(text, "."); ok && len(fraction) < 6 {
		dst = append(dst, "000000"[len(fraction):]...)
	}
	return append(dst, 'Z', '"')
}

// count adds a time of day to some seconds, in units that must hold it exactly.
func count(seconds int64, text string, perSecond int64) (int64, bool) {
	hour, rest := number(text, 0)
	minute, rest := number(rest, ':')
	second, rest := number(rest, ':')
	seconds += hour*3600 + minute*60 + second
	if hour < 0 || minute < 0 || second < 0 || max(seconds, -seconds) >= math.MaxInt64/perSecond {
		return 0, false
	}
	n := seconds * perSecond
	if rest == "" {
		return n, true
	}
	fraction, after := number(rest, '.')
	for range len(rest) - 1 {
		perSecond /= 10
	}
	return n + fraction*perSecond, fraction >= 0 && perSecond > 0 && after == ""
}

// number reads up to nine digits, after a separator unless that is 0. It returns -1 if there are none.
func number(text string, separator byte) (n int64, rest string) {
	if separator != 0 {
		if text == "" || text[0] != separator {
			return -1, ""
		}
		text = text[1:]
	}
	i := 0
	for ; i < min(len(text), 9) && text[i]-'0' <= 9; i++ {
		n = n*10 + int64(text[i]-'0')
	}
	if i == 0 {
		return -1, ""
	}
	return n, text[i:]
}
