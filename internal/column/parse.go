package column

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Why a value could not be parsed.
var (
	ErrSyntax   = errors.New("not a value of this type")
	ErrScale    = errors.New("more decimal places than the type has")
	ErrOverflow = errors.New("more than 38 digits")
)

// ParseNumber reads the plain spelling, [sign]digits[.digits], at the given
// scale. It never rounds.
func ParseNumber(s string, scale int) (Int128, error) {
	negative := strings.HasPrefix(s, "-")
	if negative || strings.HasPrefix(s, "+") {
		s = s[1:]
	}
	whole, fraction, _ := strings.Cut(s, ".")
	if whole == "" && fraction == "" || !allDigits(whole) || !allDigits(fraction) {
		return Int128{}, ErrSyntax
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if len(fraction) > scale {
		return Int128{}, ErrScale
	}
	if len(whole)+scale > MaxDigits {
		return Int128{}, ErrOverflow
	}
	var x Int128
	for _, digits := range [...]string{whole, fraction} {
		for i := range len(digits) {
			x, _ = x.Shift(1)
			x = x.Add(Int(int64(digits[i] - '0')))
		}
	}
	x, _ = x.Shift(scale - len(fraction))
	if negative {
		x = x.Neg()
	}
	return x, nil
}

func allDigits(s string) bool {
	for i := range len(s) {
		if s[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// ParseDate reads 2026-01-31.
func ParseDate(s string) (int64, error) {
	t, err := time.Parse(time.DateOnly, s)
	if err != nil {
		return 0, ErrSyntax
	}
	return t.Unix() / (Day / Second), nil
}

// ParseInAnyYear reads back a date or a timestamp as [Value.Append] spells it.
// A time zone can move the last moment of 9999, which often stands for never, into the year 10000.
func ParseInAnyYear(s string, kind Kind) (int64, error) {
	const yearsInCycle, daysInCycle = 400, 146_097
	var cycles int64
	if end := 1 + strings.IndexByte(s[min(1, len(s)):], '-'); end > len("9999") {
		year, err := strconv.ParseInt(s[:end], 10, 32)
		if err != nil {
			return 0, ErrSyntax
		}
		cycles = (year - 2000) / yearsInCycle
		s = strconv.FormatInt(year-cycles*yearsInCycle, 10) + s[end:]
	}
	if kind == Date {
		n, err := ParseDate(s)
		return n + cycles*daysInCycle, err
	}
	n, err := ParseTimestamp(s)
	return n + cycles*daysInCycle*Day, err
}

// ParseTimestamp reads a date, then optionally a space or T, a time of day,
// and Z or an offset. Digits past the microsecond are dropped.
func ParseTimestamp(s string) (int64, error) {
	layout := time.DateOnly
	if len(s) > len(layout) {
		layout += " 15:04"
		if s[10] == 'T' {
			layout = "2006-01-02T15:04"
		}
		if len(s) > len(layout) && s[len(layout)] == ':' {
			layout += ":05"
		}
	}
	for _, zone := range [...]string{"", "Z07:00", "Z0700", "Z07"} {
		if t, err := time.Parse(layout+zone, s); err == nil {
			return t.UnixMicro(), nil
		}
	}
	return 0, ErrSyntax
}
