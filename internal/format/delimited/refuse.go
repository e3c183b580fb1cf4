package delimited

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/stored"
)

// failure explains why no row would do.
func (s *headerSearch) failure() error {
	file := fault.Place{File: s.name}
	h := s.best
	if h == nil || h.Found == 0 {
		if problem, mend := notATable(s.text); problem != "" {
			return &fault.Error{Place: file, Problem: problem, Mend: mend}
		}
	}
	switch {
	case s.cutLine != 0 && (h == nil || h.Found == 0 && s.cutLine <= h.line):
		if s.whole {
			return unclosedQuote(s.name, s.cutLine)
		}
		return oversized(s.name, s.cutLine)
	case h == nil:
		return noHeader(s.name)
	case len(h.headings) > maxColumns:
		return tooWide(s.name, h.line)
	}
	return h.Missing(fault.Place{File: s.name, Line: h.line}, h.headings, s.fields, h.mendWhole(s.fields)).Err()
}

// notATable recognises what is often sent in place of a table.
func notATable(text string) (problem, mend string) {
	switch what, mend := stored.Recognize(text); what {
	case "":
		return "", ""
	case "empty":
		return "the file is empty, without even a header", mend + "; a day with no records still needs its header row"
	case "not UTF-8 text":
		return "the file is " + what, mend
	default:
		return "the file is " + what + ", not delimited text", mend
	}
}

func noHeader(name string) *fault.Error {
	return &fault.Error{
		Place:   fault.Place{File: name},
		Problem: fmt.Sprintf("there is no header in the first %d lines", headerLines),
		Mend:    "remove the blank lines at the top of the file, or pass over them with skip_rows:",
	}
}

func tooWide(name string, line int64) *fault.Error {
	return &fault.Error{
		Place:   fault.Place{File: name, Line: line},
		Problem: fmt.Sprintf("the header has more than the limit of %d columns", maxColumns),
		Mend:    "check the file's line ends, or export fewer columns",
	}
}

// mendWhole returns the mend if the encoding or the separator is to blame.
func (h *header) mendWhole(fields []format.Field) string {
	all := strings.Join(h.headings, ", ")
	if !utf8.ValidString(all) || strings.ContainsRune(all, utf8.RuneError) {
		return "its headings are not readable text, so " + notUTF8.Mend
	}
	if len(h.headings) > 1 || h.Found > 0 {
		return ""
	}
	folded := heading.Fold(all)
	if slices.ContainsFunc(fields, func(f format.Field) bool { return strings.Contains(folded, heading.Fold(f.Column)) }) {
		return fmt.Sprintf("it reads as the one heading %s, so check separator: on this side, or name the heading with column: on the field", fault.Quote(all))
	}
	return ""
}
