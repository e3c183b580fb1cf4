package delimited

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
)

// reject adds a bad record to the block. Whatever a repeat of the header was
// caught for, that is what it is reported as.
func (c *cursor) reject(record string, bad format.BadRecord) {
	if c.table.header.is(record) {
		bad = format.BadRecord{Err: &fault.Error{
			Place:   fault.Place{File: c.table.name, Line: bad.Err.Line},
			Problem: "this row repeats the header",
			Mend:    "remove it, or if several files were joined, list them in from: instead",
		}}
	}
	bad.Err.Mend += c.table.mendMore
	bad.Text = strings.Clone(record)
	c.block.Bad = append(c.block.Bad, bad)
}

func (t *table) badCell(line int64, index int, value string, problem *cell.Problem) format.BadRecord {
	heading, subject := "", "the cell"
	if index < len(t.header.headings) && t.header.headings[index] != "" {
		heading = t.header.headings[index]
		subject = heading
	}
	return format.BadRecord{
		Err: &fault.Error{
			Place:   fault.Place{File: t.name, Line: line, Column: index + 1},
			Problem: fmt.Sprintf("%s %s %s", subject, fault.Quote(value), problem.What),
			Mend:    problem.Mend,
		},
		Heading: heading,
		Value:   strings.Clone(value),
	}
}

var strayQuote = cell.Problem{
	What: "has text after its closing quote",
	Mend: `put the whole cell in quotes, and write each quote inside it twice ("")`,
}

// pastHeadings is for a header that ends in one separator, where a stray one in a row would otherwise shift its cells unseen.
var pastHeadings = cell.Problem{
	What: "is past the last heading",
	Mend: "put quotes round any cell that holds the separator, or give the last column a heading",
}

const mendShortRow = "complete or remove the row, or on this side set skip_footer: if it is a footer, or short_rows: pad to read missing cells as empty"

func mendLongRow(separator string) string {
	return fmt.Sprintf("put quotes round any cell that holds %q, or remove the extra cells", separator)
}

// strayText rejects a record that has text after a closing quote, at the given offset.
func (t *table) strayText(record string, line int64, offset int) format.BadRecord {
	cells, _ := t.header.split(nil, record)
	index := 0
	for ; index < len(cells)-1 && offset > len(cells[index]); index++ {
		offset -= len(cells[index]) + 1
	}
	problem := new(strayQuote)
	if more := strings.Count(cells[index], string(t.header.lineEnd)); more > 0 {
		problem.What = fmt.Sprintf("runs on for %s and then %s", count(more, "more line"), problem.What)
		problem.Mend = "look for an unclosed quote, or " + problem.Mend
	}
	return t.badCell(line, index, cell.Trim(cells[index]), problem)
}

func (t *table) wrongWidth(record string, line int64, cells int) format.BadRecord {
	want, model := len(t.header.headings), "header"
	if t.header.line == 0 {
		model = "table"
	}
	bad := format.BadRecord{Err: &fault.Error{
		Place:   fault.Place{File: t.name, Line: line, Column: min(cells, want) + 1},
		Problem: fmt.Sprintf("the row %s has %s, but the %s has %d", fault.Quote(record), count(cells, "cell"), model, want),
	}}
	if cells < want {
		bad.Heading = t.header.headings[cells]
		bad.Err.Mend = mendShortRow
		return bad
	}
	bad.Err.Mend = mendLongRow(string(t.header.separator))
	written, _ := t.header.split(nil, record)
	if !slices.ContainsFunc(written[want:], func(w string) bool { return t.header.content(w, nil) != "" }) {
		bad.Err.Problem += ", and the extra ones are empty"
		bad.Err.Mend = fmt.Sprintf("remove the last %q from the row or add it to the header, unless a cell that holds %q lacks its quotes",
			strings.Repeat(string(t.header.separator), cells-want), string(t.header.separator))
	}
	if slices.ContainsFunc(written, mixesLineEnds) {
		bad.Err.Mend = mendLineEnds
	}
	bad.Value = strings.Clone(t.header.content(written[want], nil))
	return bad
}

const mendLineEnds = "save the file again so that all its lines end the same way"

// mixesLineEnds reports whether an unquoted cell holds the kind of line end that
// the file does not otherwise use.
func mixesLineEnds(written string) bool {
	written = cell.Trim(written)
	return !strings.HasPrefix(written, `"`) && strings.ContainsAny(written, "\r\n")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
