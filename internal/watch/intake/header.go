package intake

import (
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/heading"
)

// header is a line, read as the names of an input's columns.
type header struct {
	separator string
	places    []int
	width     int
	// found counts the needed columns that it has. flaw is nil if it has each of them once.
	found int
	flaw  *fault.Error
}

func (in *input) separators() []string {
	if given := in.options.Separator; given != "" {
		return []string{given}
	}
	return []string{",", ";", "\t", "|"}
}

// headerOf takes the separator under which a line has most of the columns.
func (in *input) headerOf(line string) (h header) {
	best := -1
	for _, separator := range in.separators() {
		headings, _ := delimited.SplitLine(nil, cell.Trim(line), separator)
		if m := heading.Locate(fault.Place{}, headings, in.columns); m.Found > best {
			best, h = m.Found, header{separator: separator, places: m.Cells, width: len(headings)}
			h.found = len(slices.DeleteFunc(slices.Clone(m.Cells[:in.needed]), func(at int) bool { return at < 0 }))
			if _, err := heading.Require(fault.Place{}, headings, in.columns[:in.needed]); err != nil {
				h.flaw = fault.In(err)[0]
			}
		}
	}
	if h.found == 0 {
		h.flaw = &fault.Error{
			Problem: "the line " + fault.Quote(line) + " stands where the header should, and names none of the input's fields",
			Mend:    "name each one's heading with column:, pass over a title with skip_rows:, or if there is no header list the headings under columns:",
		}
	}
	return h
}

// headers tells a log's follower what the first lines of its files are.
type headers struct{ *decoder }

func (h headers) IsHeader(line []byte) bool {
	return h.in.headerOf(h.textOf(line)).found == h.in.needed
}

// IsTitle allows a label and its value. It tries every separator, since a record there may be in an earlier header's.
func (h headers) IsTitle(line, below []byte) bool {
	most := 1
	if h.in.headerOf(h.textOf(below)).width >= 4 {
		most = 2
	}
	return !slices.ContainsFunc(h.in.separators(), func(separator string) bool {
		cells, _ := delimited.SplitLine(nil, h.textOf(line), separator)
		return len(slices.DeleteFunc(cells, isBlank)) > most
	})
}

// Fits turns down what may be a header in which some column has been renamed.
func (h headers) Fits(line, former []byte) bool {
	text, header := h.textOf(line), h.in.headerOf(h.textOf(former))
	cells, whole := delimited.SplitLine(nil, text, header.separator)
	return whole && len(cells) == header.width && 2*h.in.headerOf(text).found < h.in.needed
}

func isBlank(text string) bool { return cell.Trim(text) == "" }
