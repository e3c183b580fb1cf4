package format

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// SheetColumns is how many columns a sheet can have.
const SheetColumns = 1 << 14

// Area is a rectangle of a sheet. Columns count from 0, and rows from 1.
type Area struct {
	Left, Right int
	Top, Bottom int64
}

var areaName = regexp.MustCompile(`^([A-Za-z]{1,3})([1-9]\d{0,8})?(?::([A-Za-z]{1,3})([1-9]\d{0,8})?)?$`)

// AreaNamed reads B3:F90, B3:F, or B3 for all that is below and to the right. "" is the whole sheet.
func AreaNamed(name string) (a Area, ok bool) {
	a = Area{Right: SheetColumns - 1, Top: 1, Bottom: math.MaxInt64}
	m := areaName.FindStringSubmatch(strings.ReplaceAll(name, "$", ""))
	if m == nil {
		return a, name == ""
	}
	if a.Left = ColumnLettered(m[1]); m[3] != "" {
		a.Right = ColumnLettered(m[3])
	}
	for i, row := range []*int64{&a.Top, &a.Bottom} {
		if number, err := strconv.ParseInt(m[2+2*i], 10, 64); err == nil {
			*row = number
		}
	}
	return a, a.Left <= a.Right && a.Top <= a.Bottom
}

// ColumnLettered returns 0 for A and 26 for AA, or else -1.
func ColumnLettered(letters string) int {
	n := 0
	for i := range len(letters) {
		c := letters[i] | 0x20
		if c < 'a' || c > 'z' || i == 3 {
			return -1
		}
		n = 26*n + int(c-'a') + 1
	}
	return n - 1
}

// ColumnLetters is the reverse of ColumnLettered.
func ColumnLetters(i int) string {
	if i < 26 {
		return string(rune('A' + i))
	}
	return ColumnLetters(i/26-1) + ColumnLetters(i%26)
}

// Span is a stretch of a fixed-width line: from Start, counting from 0, up to End.
type Span struct{ Start, End int }

// SpanNamed reads 12-23, which counts from 1 and includes both ends, or 12 alone.
func SpanNamed(name string) (Span, bool) {
	first, last, isRange := strings.Cut(name, "-")
	if !isRange {
		last = first
	}
	start, err1 := strconv.ParseUint(strings.TrimSpace(first), 10, 22)
	end, err2 := strconv.ParseUint(strings.TrimSpace(last), 10, 22)
	return Span{int(start) - 1, int(end)}, err1 == nil && err2 == nil && start >= 1 && start <= end
}
