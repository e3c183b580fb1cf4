package spec

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/recon/plan"
)

var numericRange = regexp.MustCompile(`\{(\d{1,9})\.\.(\d{1,9})\}`)

// series is text with ranges in it, such as pay-{000..999}. All its ranges count in step.
type series struct {
	between []string // one more than there are ranges
	ranges  []counter
	count   int // 0 if there is no range
}

type counter struct{ first, width int }

// series reports false if the ranges are wrong.
func (l *loader) series(n *plan.Node, text string) (s series, ok bool) {
	s.between = numericRange.Split(text, -1)
	for _, m := range numericRange.FindAllStringSubmatch(text, -1) {
		first, _ := strconv.Atoi(m[1]) // they have at most nine digits
		last, _ := strconv.Atoi(m[2])
		count := last - first + 1
		switch {
		case count < 1:
			l.Fail(n, "the range "+m[0]+" runs backward", "put the lower number first")
		case count > mostSources:
			l.Fail(n, fmt.Sprintf("the range %s has more than %d numbers", m[0], mostSources), "share the sources among several captures")
		case s.count != 0 && s.count != count:
			l.Fail(n, "the ranges here differ in length, but they count in step", "give them as many numbers each")
		default:
			s.count, s.ranges = count, append(s.ranges, counter{first, len(m[1])})
			continue
		}
		return s, false
	}
	return s, l.spend(n, s.count*(1+len(text)/16))
}

// inStep is series for a value of a source that stands for count sources, or for one if count is 0.
func (l *loader) inStep(n *plan.Node, text string, count int) (series, bool) {
	s, ok := l.series(n, text)
	switch {
	case !ok || s.count == 0 || s.count == count:
		return s, ok
	case count == 0:
		l.Fail(n, "this has a range, but the source's name has none", "put one of the same length in the name, as in pay-{000..999}")
	default:
		l.Fail(n, fmt.Sprintf("this range has %d numbers, and the one in the source's name has %d", s.count, count), "give them as many each")
	}
	return s, false
}

// at returns the text for one step.
func (s series) at(step int) string {
	if s.count == 0 {
		return strings.Join(s.between, "")
	}
	var text []byte
	for i, r := range s.ranges {
		text = fmt.Appendf(text, "%s%0*d", s.between[i], r.width, r.first+step)
	}
	return string(text) + s.between[len(s.ranges)]
}

// spend counts work that a few characters can ask for, and reports whether it may be done.
func (l *loader) spend(n *plan.Node, names int) bool {
	before := l.expanded
	if l.expanded += names; l.expanded > mostExpanded && before <= mostExpanded {
		l.Fail(n, fmt.Sprintf("the ranges and patterns come to more than %d names", mostExpanded), "let tables share their lists of sources, or share the sources among several captures")
	}
	return l.expanded <= mostExpanded
}
