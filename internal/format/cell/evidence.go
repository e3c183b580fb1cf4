package cell

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// A convention is one way of writing a column: a decimal mark or an Order.
// Both kinds count from 1, so that 0 can mean none.
const (
	point = 1 + iota
	comma
)

const conventions = 1 + int(YMD)

// Evidence is what the values of a column say about how it is written. It does
// not depend on the order in which they are observed or merged.
type Evidence struct {
	against [conventions]witness // the first value that each convention cannot read
	nearby  [conventions]witness // the same for all the file's numbers together

	unsigned witness // the first number, other than zero, that has no sign of any kind
	signed   bool    // some number is negative, or marked DR
}

type witness struct {
	line  int64 // 0 if there is none
	value string
}

func (w witness) found() bool { return w.line != 0 }

func (w witness) String() string {
	return fmt.Sprintf("%s on line %d", fault.Quote(w.value), w.line)
}

func (w *witness) keepEarlier(line int64, value string) {
	if line != 0 && (!w.found() || line < w.line) {
		*w = witness{line, strings.Clone(value)}
	}
}

// NeedsSurvey reports whether p's settings leave anything for a survey to decide.
func (p *Parser) NeedsSurvey() bool {
	if p.Type.IsNumber() {
		return p.Mark == 0 || p.CR == 0
	}
	return p.Layout == nil && p.Order != DMY && p.Order != MDY
}

// Observe adds to e what the value s, on the given line, rules out. A value
// that no convention can read says nothing.
func (p *Parser) Observe(e *Evidence, s string, line int64) {
	var reads [conventions]bool
	switch {
	case p.Type.IsNumber():
		if e.observeSign(s, line); e.mayLearnFrom(s, line) {
			reads[point], reads[comma] = marksOf(s)
		}
	case leading(s, isDigit) <= 2: // a date that starts with its year is in no doubt
		if w, ok := readMoment(s); ok && w.unordered {
			for order := DMY; order <= YMD; order++ {
				_, reads[order] = w.day(order)
			}
		}
	}
	if reads == [conventions]bool{} {
		return
	}
	for c := 1; c < conventions; c++ {
		if !reads[c] {
			e.against[c].keepEarlier(line, s)
		}
	}
}

func (e *Evidence) observeSign(s string, line int64) {
	if e.signed || s == "" || e.unsigned.found() && e.unsigned.line < line && isDigit(s[0]) && isDigit(s[len(s)-1]) {
		return
	}
	switch body, d, ok := undress(s); {
	case !ok || !strings.ContainsAny(body, "123456789") || d.credit:
	case d.negative || d.debit:
		e.signed = true
	default:
		e.unsigned.keepEarlier(line, s)
	}
}

// mayLearnFrom is false for the many numbers that can only repeat what is known:
// those with no mark, or with one that an earlier line has shown to be decimal.
func (e *Evidence) mayLearnFrom(s string, line int64) bool {
	s = strings.TrimPrefix(s, "-")
	if s = s[leading(s, isDigit):]; s == "" {
		return false
	}
	known := e.against[comma]
	if s[0] == ',' {
		known = e.against[point]
	}
	return s[0] != '.' && s[0] != ',' || leading(s[1:], isDigit) < len(s)-1 || !known.found() || known.line > line
}

// Merge adds what another part of the same column has shown.
func (e *Evidence) Merge(other *Evidence) {
	e.signed = e.signed || other.signed
	e.unsigned.keepEarlier(other.unsigned.line, other.unsigned.value)
	for c, w := range other.against {
		e.against[c].keepEarlier(w.line, w.value)
	}
}

// Compare tells each of a file's number columns what they have all shown, in
// case it shows nothing itself.
func Compare(numbers []*Evidence) {
	var all Evidence
	for _, e := range numbers {
		all.Merge(e)
	}
	for _, e := range numbers {
		e.nearby = all.against
	}
}
