package cases

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"os"
	"path/filepath"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect/location"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/recon/plan"
)

// given is what a case has for one side: rows by field, or a file.
type given struct {
	side    *plan.Side
	source  plan.Source // its Dir is "" if the content is yet to be saved
	content []byte
	rows    []namedRow
	text    *plan.Outline // if a file's text was pasted
	isFile  bool          // its records go by their lines
}

// namedRow is a row given by field.
type namedRow struct {
	name  string
	line  int64 // in the content
	place fault.Place
}

func (r *reader) readGiven(t *trial, c, defaults *plan.Outline) {
	sides, all := []string{t.plan.Sides[plan.Left].Name, t.plan.Sides[plan.Right].Name}, get(c, "given")
	r.mapping(defaults, "defaults", sides...)
	r.mapping(all, "given", sides...)
	for i, side := range t.plan.Sides {
		g, o := &given{side: side}, get(all, side.Name)
		if t.given[i] = g; o != nil && (o.IsScalar() && r.text(o) != "" || o.IsMapping && len(o.Items) > 0 && o.Items[0].IsScalar()) {
			r.readSample(g, o)
		} else {
			r.readRows(g, o, get(defaults, side.Name), t.plan.TimeZone)
		}
	}
	if !slices.ContainsFunc(t.given[:], func(g *given) bool { return g.isFile || len(g.rows) > 0 }) {
		r.fail(cmp.Or(all, c), "this case has no rows", fmt.Sprintf("under given:, list some for %s or %s", sides[0], sides[1]))
	}
}

// readRows makes a CSV file of rows given by field. Its first column keeps a row of nulls from being blank.
func (r *reader) readRows(g *given, list, defaults *plan.Outline, zone string) {
	g.source.Request = location.Request{Path: "rows of " + g.side.Name}
	g.source.Options = format.Options{Format: format.CSV, Separator: ",", DecimalMark: '.', DateOrder: "ymd", Calendar: format.Calendar{Business: zone}}
	var names []string
	headings := []string{"the row itself"}
	for slot, f := range g.side.Fields {
		if f.Read.Kind != column.None {
			names, headings = append(names, f.Name), append(headings, f.Name)
			g.source.Fields = append(g.source.Fields, format.Field{Name: f.Name, Column: headings[len(names)], Type: f.Read, Slot: slot})
		}
	}
	g.content = []byte(format.JoinCells(headings) + "\n")
	what, line := "a row of "+g.side.Name+" as it is read", int64(2)
	r.mapping(defaults, what, names...)
	for i := 0; list != nil && i < len(list.Items); i++ {
		o, cells := list.Items[i], []string{"row"}
		r.mapping(o, what, names...)
		for _, f := range g.source.Fields {
			cells = append(cells, r.value(cmp.Or(get(o, f.Name), get(defaults, f.Name)), f, g.source.Options))
		}
		row := namedRow{strconv.Itoa(i + 1), line, o.Place}
		if o.Key != nil {
			row.name = o.Key.Text
		}
		record := format.JoinCells(cells) + "\n"
		g.rows, g.content, line = append(g.rows, row), append(g.content, record...), line+int64(strings.Count(record, "\n"))
	}
}

func (r *reader) value(o *plan.Outline, f format.Field, options format.Options) string {
	text := r.text(o)
	if text != "" && f.Type.Kind != column.Text {
		parser, _ := options.Parser(f) // only a layout can be wrong
		if _, problem := parser.Parse(text); problem != nil {
			r.fail(o, fmt.Sprintf("%s %s %s", f.Name, fault.Quote(text), problem.What),
				"write it as results do, such as 1234.50 or 2026-11-30; to test how a file is read, paste its text")
		}
	}
	return text
}

// save writes the content to a folder of its own in dir, and points source at it.
func (g *given) save(dir string, source *plan.Source) error {
	if source.Dir == "" {
		source.Dir = filepath.Join(dir, strconv.Itoa(g.side.Index))
		if err := os.Mkdir(source.Dir, 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(source.Dir, source.Path), g.content, 0o600); err != nil {
			return err
		}
	}
	source.Pattern = location.EscapeGlob(source.Path)
	return nil
}

// nameOf returns what the case calls a record of the result.
func (g *given) nameOf(record string) string {
	line, _ := strconv.ParseInt(record, 10, 64)
	if row := g.rowAt(line); row != nil {
		return row.name
	}
	return record
}

func (g *given) rowAt(line int64) *namedRow {
	if i, found := slices.BinarySearchFunc(g.rows, line, func(r namedRow, line int64) int { return cmp.Compare(r.line, line) }); found {
		return &g.rows[i]
	}
	return nil
}

// placeOf returns where the cases file has a place of the content.
func (g *given) placeOf(at fault.Place) fault.Place {
	switch row := g.rowAt(at.Line); {
	case row != nil:
		return row.place
	case g.text != nil && g.text.IsBlock:
		return fault.Place{File: g.text.Place.File, Line: g.text.Place.Line + at.Line}
	case g.text != nil:
		return g.text.Place
	}
	return at
}
