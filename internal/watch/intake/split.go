package intake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/grid"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/jsonl"
	"github.com/tieout/tieout/internal/format/records"
)

// splitter returns a cell for each of an input's columns. They last until the next call.
type splitter func(text, header string) ([]records.Cell, *fault.Error)

func newSplitter(in *input) splitter {
	switch {
	case in.isJSON:
		return splitJSON(jsonl.NewObjects(in.columns))
	case in.patterns != nil:
		return splitByPatterns(in)
	}
	d := &lines{in: in, cells: make([]records.Cell, len(in.columns)), separator: cmp.Or(in.options.Separator, ",")}
	if in.headings != nil {
		d.places, d.width = heading.Locate(fault.Place{}, in.headings, in.columns).Cells, len(in.headings)
	} else if in.options.NoHeader {
		for _, f := range in.columns {
			d.places = append(d.places, grid.Counted(f.Column))
		}
		d.width = slices.Max(d.places[:in.needed]) + 1
	}
	return d.split
}

func splitJSON(objects *jsonl.Objects) splitter {
	return func(text, _ string) ([]records.Cell, *fault.Error) {
		cells, problem := objects.Cells(cell.Trim(text))
		if problem != "" {
			return nil, &fault.Error{Problem: "the message " + fault.Quote(text) + " " + problem}
		}
		return cells, nil
	}
}

func splitByPatterns(in *input) splitter {
	cells := make([]records.Cell, len(in.columns))
	var groups [][]int
	for _, re := range in.patterns {
		groups = append(groups, heading.Locate(fault.Place{}, re.SubexpNames(), in.columns).Cells)
	}
	return func(text, _ string) ([]records.Cell, *fault.Error) {
		for i, re := range in.patterns {
			if found := re.FindStringSubmatch(text); found != nil {
				return fill(cells, groups[i], found), nil
			}
		}
		return nil, &fault.Error{Problem: "the line " + fault.Quote(text) + " fits no pattern", Mend: "add one under pattern:, or under ignore: if such lines are no events"}
	}
}

func fill(cells []records.Cell, places []int, texts []string) []records.Cell {
	for i, at := range places {
		if cells[i].Text = ""; at >= 0 && at < len(texts) {
			cells[i].Text = texts[at]
		}
	}
	return cells
}

// lines splits delimited text.
type lines struct {
	in        *input
	header    string
	flaw      *fault.Error // of the header
	separator string
	places    []int
	width     int
	texts     []string
	cells     []records.Cell
}

func (d *lines) split(text, header string) ([]records.Cell, *fault.Error) {
	if d.in.hasHeader() && (header != d.header || d.places == nil) {
		d.readHeader(header)
	}
	if d.flaw != nil {
		return nil, d.flaw
	}
	var whole bool
	if d.texts, whole = delimited.SplitLine(d.texts[:0], text, d.separator); !whole {
		return nil, &fault.Error{Problem: "the line " + fault.Quote(text) + " is not one whole record", Mend: "close its quotes, and write each record on one line"}
	}
	fill(d.cells, d.places, d.texts)
	short := len(d.texts) < d.width && !d.in.options.PadShortRows && !d.in.isHeartbeat(d.cells)
	long := len(d.texts) > d.width && !d.in.options.NoHeader && strings.Join(d.texts[d.width:], "") != ""
	if short || long {
		return nil, &fault.Error{
			Problem: fmt.Sprintf("the line %s has %d cells, and should have %d", fault.Quote(text), len(d.texts), d.width),
			Mend:    "quote a cell that holds the separator, or set short_rows: pad if the last may be left out",
		}
	}
	return d.cells, nil
}

// readHeader takes the separator under which the header has most of the columns.
func (d *lines) readHeader(header string) {
	separators := []string{",", ";", "\t", "|"}
	if given := d.in.options.Separator; given != "" {
		separators = []string{given}
	}
	best := -1
	for _, separator := range separators {
		headings, _ := delimited.SplitLine(nil, cell.Trim(header), separator)
		if m := heading.Locate(fault.Place{}, headings, d.in.columns); m.Found > best {
			best, d.header, d.separator, d.places, d.width, d.flaw = m.Found, header, separator, m.Cells, len(headings), nil
			if _, err := heading.Require(fault.Place{}, headings, d.in.columns[:d.in.needed]); err != nil {
				d.flaw = fault.In(err)[0]
			}
		}
	}
}
