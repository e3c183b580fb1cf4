package delimited

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/grid"
)

// layout is how a file with no header is laid out.
type layout struct {
	separator string
	width     int   // the cells of each row
	skip      int64 // the lines above the first
}

var commaOutsideNumber = regexp.MustCompile(`(^|\D),|,(\D|$)`)

// bestFits returns the separators that split the most rows alike.
func bestFits(head string, all []fit) (best []fit) {
	for _, f := range all {
		switch {
		case f.width < 2:
		case len(best) == 0 || f.rows > best[0].rows:
			best = []fit{f}
		case f.rows == best[0].rows:
			best = append(best, f)
		}
	}
	if len(best) > 1 && best[0].separator == "," && !commaOutsideNumber.MatchString(head) {
		best = best[1:]
	}
	if len(best) == 0 {
		return all[:1]
	}
	return best
}

// findLayout works out from its first rows how a file with no header has the columns that h names.
func findLayout(head string, whole bool, in format.Input, h *grid.Header) (layout, error) {
	o, at := in.Options, fault.Place{File: in.Name}
	if problem, mend := notATable(head); problem != "" {
		return layout{}, &fault.Error{Place: at, Problem: problem, Mend: mend}
	}
	needed := 1 + slices.Max(append([]int{0}, h.Cells...))
	all, skip := fits(head, whole, o)
	if wide := slices.DeleteFunc(slices.Clone(all), func(f fit) bool { return f.most < needed }); len(wide) > 0 {
		all = wide
	}
	best := bestFits(head, all)
	if len(best) > 1 {
		return layout{}, &fault.Error{
			Place:   at,
			Problem: fmt.Sprintf("with no header, the rows could be split at %q or at %q", best[0].separator, best[1].separator),
			Mend:    "say which with separator: on this side",
		}
	}
	l := layout{best[0].separator, best[0].width, skip}
	switch {
	case o.PadShortRows:
		l.width = max(best[0].most, needed)
	case l.width < needed && o.SkipFooter == 0:
		return l, &fault.Error{
			Place:   at,
			Problem: fmt.Sprintf("the rows have %s, but the fields need column %d", count(l.width, "cell"), needed),
			Mend:    "check the fields' column: numbers, and separator: on this side",
		}
	case l.width < needed: // the file may be only a trailer
		l.width = needed
	}
	if l.width > maxColumns {
		return l, tooWide(in.Name, skip+1)
	}
	return l, nil
}

// headings gives the columns names for messages to use.
func (l layout) headings() []string {
	names := make([]string, l.width)
	for i := range names {
		names[i] = "column " + strconv.Itoa(i+1)
	}
	return names
}
