package provider

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/cell"
	"github.com/tieout/tieout/internal/format/delimited"
	"github.com/tieout/tieout/internal/format/heading"
	"github.com/tieout/tieout/internal/format/statement"
	"github.com/tieout/tieout/internal/format/stored"
)

// layout is the columns of a provider's table. Each is its headings in order of
// choice, as "a|b", and is known by the first.
type layout struct {
	kind                  string // what a message calls such a file
	texts, amounts, times []string
	required              []string // "a|b" means either column
	// splitLine and tidy, if set, undo the provider's way of writing a line and a cell.
	splitLine func(t *table, line string) []string
	tidy      func(cell string) string
}

// table reads a provider's file by its headings, however it has been saved since.
type table struct {
	*delimited.Rows // at the current row
	*layout
	in  *statement.Input
	out statement.Output

	separator  string
	headerLine int64
	headings   []string
	named      int
	columns    map[string]*place
	extra      []int
	zones      map[string]*time.Location
	surveyed   bool
	// usualOrder settles dates that their column does not, if it is not 0.
	usualOrder cell.Order

	bad *format.BadRecord // the first thing wrong with the current row
}

// place is a column that the file has.
type place struct {
	index    int
	parser   cell.Parser
	evidence cell.Evidence
}

// locate finds columns among some headings.
func locate(headings []string, columns ...[]string) map[string]*place {
	folded := make([]string, len(headings))
	for i, h := range headings {
		folded[i] = heading.Fold(h)
	}
	found := map[string]*place{}
	for _, choices := range slices.Concat(columns...) {
		names := strings.Split(choices, "|")
		for _, name := range names {
			if i := slices.Index(folded, heading.Fold(name)); i >= 0 {
				found[names[0]] = &place{index: i}
				break
			}
		}
	}
	return found
}

func (l *layout) missing(found map[string]*place) (names []string) {
	for _, choices := range l.required {
		if either := strings.Split(choices, "|"); !slices.ContainsFunc(either, func(name string) bool { return found[name] != nil }) {
			names = append(names, either[0])
		}
	}
	return names
}

// open finds the header.
func (l *layout) open(in *statement.Input, out statement.Output) (*table, error) {
	head, err := in.Head(delimited.HeadSize)
	if err != nil {
		return nil, err
	}
	var best delimited.Candidate
	lacks := l.required
	for c := range delimited.Candidates(head, in.Options) {
		missing := l.missing(locate(c.Cells, l.texts, l.amounts, l.times))
		if len(missing) == 0 {
			t := &table{layout: l, in: in, out: out, separator: c.Separator, zones: map[string]*time.Location{}}
			return t, t.setHeader(c.Line, c.Cells)
		}
		if len(missing) < len(lacks) || len(missing) == len(lacks) && len(c.Cells) > max(len(best.Cells), len(l.required)) {
			best, lacks = c, missing
		}
	}
	if what, _ := stored.Recognize(head); what != "" || best.Cells == nil {
		return nil, in.IsNot(l.kind)
	}
	all, mend := strings.Join(best.Cells, ", "), "check format: on this side, or export the file again with those columns and in English"
	if strings.ContainsRune(all, utf8.RuneError) || len(lacks) == len(l.required) && l.required[0][0] >= utf8.RuneSelf {
		mend = "check format: on this side, and if the file was saved again, name its encoding, as in encoding: utf-8 or encoding: gb18030"
	}
	return nil, statement.Fault(best.Line, mend, "the file is not %s: it has no column %s among its headings %q",
		l.kind, strings.Join(lacks, ", nor "), fault.Shorten(all, 600))
}

func (t *table) setHeader(line int64, headings []string) (err error) {
	t.headerLine, t.headings, t.named = line, slices.Clone(headings), delimited.Named(headings)
	t.columns = locate(headings, t.texts, t.amounts, t.times)
	t.prepareParsers()
	fields := make([]format.Field, len(t.in.Extra))
	for i, name := range t.in.Extra {
		fields[i] = format.Field{Name: name, Column: name}
	}
	t.extra, err = heading.Require(fault.Place{Line: line}, t.headings, fields)
	return err
}

func (t *table) has(name string) bool { return t.columns[name] != nil }

// rows starts a reading below the header.
func (t *table) rows() (*delimited.Rows, error) {
	text, err := t.in.Text()
	if err != nil {
		return nil, err
	}
	r := delimited.NewRows(text, t.separator, t.headerLine)
	if t.splitLine != nil {
		r.Split = func(line string) []string { return t.splitLine(t, line) }
	}
	return r, nil
}

// each moves to every row below the header that is not blank.
func (t *table) each(read func() error) (err error) {
	for t.Rows, err = t.rows(); err == nil && t.Next(); err = read() {
		t.bad = nil
	}
	if err != nil {
		return err
	}
	return t.Err()
}

// cell returns a cell of the current row by its index.
func (t *table) cell(index int) string { return t.cellOf(t.Cells, index) }

func (t *table) cellOf(cells []string, index int) string {
	switch {
	case index >= len(cells):
		return ""
	case t.tidy != nil:
		return t.tidy(cells[index])
	}
	return cells[index]
}

// text returns a cell of the current row, or "" if the file lacks its column.
func (t *table) text(name string) string {
	if p := t.columns[name]; p != nil {
		return t.cell(p.index)
	}
	return ""
}

// refuse spoils the current row for one of its cells.
func (t *table) refuse(name, what, mend string) {
	if t.bad != nil {
		return
	}
	t.bad = new(statement.Unreadable(t.Line, name, t.text(name), what, t.Text))
	if p := t.columns[name]; p != nil {
		t.bad = new(statement.Unreadable(t.Line, t.headings[p.index], t.text(name), what, t.Text))
		t.bad.Err.Column = p.index + 1
	}
	t.bad.Err.Mend = cmp.Or(mend, t.bad.Err.Mend)
}

// isSound reports whether the current row can be a record, so far.
func (t *table) isSound() bool {
	least := t.named
	if t.in.Options.PadShortRows {
		least = 0
	}
	t.bad = cmp.Or(t.Flaw(least, len(t.headings)), t.bad)
	return t.bad == nil
}

var currencyCode = regexp.MustCompile(`^[A-Za-z]{3,5}$`)

// emit hands on the current row as a record, or else what is wrong with it.
func (t *table) emit(row *statement.Row) error {
	// A row of totals that someone has added has no currency.
	if t.isSound() && !currencyCode.MatchString(row.Currency) {
		t.bad = new(statement.Unreadable(t.Line, "the currency", row.Currency, "is not a code such as EUR", t.Text))
	}
	if !t.isSound() {
		return t.out.Bad(*t.bad)
	}
	row.Line, row.Currency = t.Line, strings.ToUpper(row.Currency)
	for _, index := range t.extra {
		row.Extra = append(row.Extra, t.cell(index))
	}
	return t.out.Row(row)
}
