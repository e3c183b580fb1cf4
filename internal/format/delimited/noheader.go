package delimited

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
)

// failure explains why no row would do.
func (s *headerSearch) failure() error {
	file := fault.Place{File: s.name}
	h := s.best
	if h == nil || h.found == 0 {
		if problem, mend := notATable(s.text); problem != "" {
			return &fault.Error{Place: file, Problem: problem, Mend: mend}
		}
	}
	switch {
	case s.cutLine != 0 && (h == nil || h.found == 0 && s.cutLine <= h.line):
		if s.whole {
			return unclosedQuote(s.name, s.cutLine)
		}
		return oversized(s.name, s.cutLine)
	case h == nil:
		return &fault.Error{
			Place:   file,
			Problem: fmt.Sprintf("there is no header in the first %d lines", headerLines),
			Mend:    "remove the blank lines at the top of the file",
		}
	case len(h.headings) > maxColumns:
		return tooWide(s.name, h.line)
	}
	return oneOrList(h.missing(s.name, s.fields))
}

// notATable recognises what is often sent in place of a table.
func notATable(text string) (problem, mend string) {
	start := cell.Trim(text[:min(len(text), 512)])
	begins := func(prefixes ...string) bool {
		for _, p := range prefixes {
			if len(start) >= len(p) && (start[:len(p)] == p || p[0] == '<' && strings.EqualFold(start[:len(p)], p)) {
				return true
			}
		}
		return false
	}
	switch {
	case cell.Trim(text) == "":
		return "the file is empty, without even a header",
			"check that it arrived whole; a day with no records still needs its header row"
	case begins("PK\x03\x04", "\xd0\xcf\x11\xe0"):
		return "the file is a workbook or a zip archive, not delimited text", "save it as CSV, or unpack it"
	case begins("%PDF"):
		return "the file is a PDF, not delimited text", "export the same data as CSV"
	case begins("<!doctype", "<html", "<?xml"):
		return "the file is a web page or XML, not delimited text", "check that the download did not save an error page"
	case strings.Contains(start, "\x00"):
		return "the file is not UTF-8 text", "if it is text, name its encoding on this side, such as encoding: utf-16le"
	}
	return "", ""
}

func tooWide(name string, line int64) *fault.Error {
	return &fault.Error{
		Place:   fault.Place{File: name, Line: line},
		Problem: fmt.Sprintf("the header has more than the limit of %d columns", maxColumns),
		Mend:    "check the file's line ends, or export fewer columns",
	}
}

func oneOrList(faults fault.List) error {
	if len(faults) == 1 {
		return faults[0]
	}
	return faults
}

// missing reports the fields that h has no heading for. Those with one mend
// share a fault, so a wrong separator or encoding is reported once.
func (h *header) missing(name string, fields []format.Field) fault.List {
	var spare []string
	for i, heading := range h.headings {
		if heading != "" && !slices.Contains(h.cells, i) {
			spare = append(spare, heading)
		}
	}
	all := strings.Join(h.headings, ", ")
	cause := h.mendWhole(all, fields)
	choose := fmt.Sprintf("its headings are %s, so name the right one with column: on the field", fault.Quote(all))
	var mends []string
	columns := map[string][]string{} // by mend
	for i, f := range fields {
		if h.cells[i] >= 0 {
			continue
		}
		mend, column := cmp.Or(cause, fault.DidYouMean(f.Column, spare), choose), strconv.Quote(f.Column)
		if f.Name != f.Column {
			column += " for the field " + f.Name
		}
		if columns[mend] == nil {
			mends = append(mends, mend)
		}
		columns[mend] = append(columns[mend], column)
	}
	var faults fault.List
	for _, mend := range mends {
		faults = append(faults, &fault.Error{
			Place:   fault.Place{File: name, Line: h.line},
			Problem: "the header has no column " + fault.Shorten(strings.Join(columns[mend], ", nor "), 1000),
			Mend:    mend,
		})
	}
	return faults
}

// mendWhole returns the mend if the encoding or the separator is to blame.
func (h *header) mendWhole(all string, fields []format.Field) string {
	if !utf8.ValidString(all) || strings.ContainsRune(all, utf8.RuneError) {
		return "its headings are not readable text, so " + notUTF8.Mend
	}
	if len(h.headings) > 1 || h.found > 0 {
		return ""
	}
	folded := fold(all)
	if slices.ContainsFunc(fields, func(f format.Field) bool { return strings.Contains(folded, fold(f.Column)) }) {
		return fmt.Sprintf("it reads as the one heading %s, so check separator: on this side, or name the heading with column: on the field", fault.Quote(all))
	}
	return ""
}
