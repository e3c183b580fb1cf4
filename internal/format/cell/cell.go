// Package cell reads numbers, dates and times as people write them.
//
// A value is read exactly or refused, never rounded or guessed. One that can
// be read two ways (1,234 or 01/02/2026) is decided by a setting, or else by
// the rest of its column, so the answer does not depend on which worker meets
// which value first.
package cell

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/tieout/tieout/internal/column"
)

// Problem says why a value was refused. It is worded to follow the value:
// amount "1,234" could be read two ways.
type Problem struct {
	What string
	Mend string
}

// Parser reads the values of one column of any type but text. It remembers
// what it has learned, so each worker needs its own copy.
type Parser struct {
	Type     column.Type
	Mark     byte    // the decimal mark, or 0 if not stated
	Order    Order   // of day, month and year, or 0 if not stated
	Layout   *Layout // if not nil, the only spelling of a date that is accepted
	Calendar Calendar
	// CR is the sign that 5.00 CR has, or 0 if not stated. DR has the other.
	CR int
	// InCSV means that commas separate the file's cells. Where the decimal mark
	// is a comma they seldom do, so a bare number there is taken to have a point.
	InCSV bool
	// Survey returns what the whole column shows. It is called only for a value
	// that can be read two ways, and is nil if the column cannot be read twice.
	Survey func() *Evidence
	Seen   Habits

	// These only choose the fast path.
	settled  byte // the mark that is known to be decimal even in 1.234 or 1,234
	sawComma bool // the latest number to show its decimal mark had a comma
}

// Parse reads s, which must be trimmed and not empty.
func (p *Parser) Parse(s string) (column.Int128, *Problem) {
	if p.Type.IsNumber() {
		return p.number(s)
	}
	n, problem := p.moment(s)
	return column.Int(n), problem
}

// narrow rewrites the full-width forms that East Asian keyboards type: １２．５０.
func narrow(s string) string {
	if strings.IndexByte(s, 0xef) < 0 { // with which they all start
		return s
	}
	return width.Fold.String(s)
}

// Trim removes outer white space, and the byte-order marks that joining files
// leaves behind.
func Trim(s string) string {
	if s == "" || !mayStartSpace[s[0]] && !mayEndInSpace(s) {
		return s
	}
	return strings.TrimFunc(s, IsSpace)
}

// IsSpace reports whether Trim removes r.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// mayStartSpace holds the first bytes of the characters that Trim removes.
var mayStartSpace = [256]bool{
	'\t': true, '\n': true, '\v': true, '\f': true, '\r': true, ' ': true,
	0xc2: true, 0xe1: true, 0xe2: true, 0xe3: true, 0xef: true,
}

func mayEndInSpace(s string) bool {
	n := len(s)
	if s[n-1] < utf8.RuneSelf {
		return mayStartSpace[s[n-1]]
	}
	return n >= 2 && s[n-2] == 0xc2 || n >= 3 && mayStartSpace[s[n-3]]
}

// Unguard removes the ="…" that stops a spreadsheet from turning 007 into 7.
func Unguard(s string) string {
	if n := len(s); n >= 3 && s[0] == '=' && s[1] == '"' && s[n-1] == '"' && !strings.Contains(s[2:n-1], `"`) {
		return Trim(s[2 : n-1])
	}
	return s
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// leading returns how many bytes at the start of s pass the test.
func leading(s string, test func(byte) bool) int {
	n := 0
	for n < len(s) && test(s[n]) {
		n++
	}
	return n
}
