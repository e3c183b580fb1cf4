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

// splitter returns a cell for each of an input's columns, or nil for a line that is no record. They last until the next call.
type splitter func(text, header string) ([]records.Cell, *fault.Error)

func newSplitter(in *input) splitter {
	switch {
	case in.isJSON:
		return splitJSON(jsonl.NewObjects(in.columns))
	case in.patterns != nil:
		return splitByPatterns(in)
	}
	d := &lines{in: in, cells: make([]records.Cell, len(in.columns)), header: header{separator: cmp.Or(in.options.Separator, ",")}}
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
			return nil, &fault.Error{Problem: "the message " + fault.Quote(text) + " " + problem, Mend: "write each event as one JSON object, in a log on one line; for other text, set format: csv or pattern: on the input"}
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
	header
	in         *input
	headerText string
	texts      []string
	cells      []records.Cell
}

func (d *lines) split(text, header string) ([]records.Cell, *fault.Error) {
	if d.in.hasHeader() {
		// A line that comes with no header stands in the place of one.
		if header = cmp.Or(header, text); header != d.headerText {
			d.header, d.headerText = d.in.headerOf(header), header
		}
		if d.flaw != nil || text == header {
			return nil, d.flaw
		}
	}
	var whole bool
	if d.texts, whole = delimited.SplitLine(d.texts[:0], text, d.separator); !whole {
		return nil, &fault.Error{Problem: "the line " + fault.Quote(text) + " is not one whole record", Mend: "close its quotes, and write each record on one line"}
	}
	if !slices.ContainsFunc(d.texts, func(text string) bool { return !isBlank(text) }) {
		return nil, nil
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
