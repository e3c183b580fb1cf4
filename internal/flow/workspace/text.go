package workspace

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
)

// write ends with the note of an open workspace, or else says that there was nothing.
func write(w io.Writer, open bool, nothing string, fill func(*figures.Text)) error {
	var t figures.Text
	if fill(&t); t.Len() == 0 {
		t.Line("%s", nothing)
	}
	if open {
		t.Line("")
		t.Line("%s", openNote)
	}
	_, err := io.WriteString(w, t.String())
	return err
}

// WriteText says what was done.
func (c *Change) WriteText(w io.Writer) error {
	return write(w, false, "", func(t *figures.Text) {
		for _, line := range append(strings.Split(c.Summary, "\n"), c.Notes...) {
			t.Line("%s", line)
		}
		if !c.Changed {
			t.Line("That was so already; nothing was changed.")
		}
	})
}

// WriteText writes each environment, and then the rules.
func (o *Overview) WriteText(w io.Writer) error {
	return write(w, o.Open, "", func(t *figures.Text) {
		t.Line("Workspace %s", o.Workspace)
		for _, p := range o.Environments {
			t.Table([]string{string(p.Environment), ""}, p.facts())
		}
		o.tabulate(t)
		tabulateGrants(t, o.Grants)
		tabulateMarks(t, o.Sensitive)
		if o.Key.File != "" {
			t.Table([]string{"Key", "Kept in"}, [][]string{{o.Key.Fingerprint, o.Key.File}})
		}
	})
}

func (p Place) facts() [][]string {
	home, connections, secrets, commands := p.Home+" (where the command runs; flows are not confined)", "those of whoever runs it", "all", "not allowed"
	if p.Confined {
		home = cmp.Or(p.Home, "on the server")
	}
	if p.Isolated {
		connections = cmp.Or(p.Connections, "none")
	}
	if p.Served {
		connections = strings.TrimSuffix("those kept in the books, and "+p.Connections, ", and ")
	}
	if p.Confined || p.Isolated {
		secrets = cmp.Or(strings.Join(p.Secrets, ", "), "only those of its connections")
	}
	if p.Commands {
		commands = "allowed"
	}
	var schemas []string
	for _, name := range slices.Sorted(maps.Keys(p.Schemas)) {
		schemas = append(schemas, name+"="+p.Schemas[name])
	}
	return [][]string{
		{"  Home", home}, {"  Connections", connections}, {"  Secrets", secrets}, {"  Warehouse", p.Warehouse}, {"  Its memory", humanize.IBytes(uint64(p.Memory))},
		{"  Schemas", cmp.Or(strings.Join(schemas, ", "), "as flows name them")}, {"  Slots", fmt.Sprintf("%d, with %d for core work", p.Slots, *p.Reserved)},
		{"  Commands", commands}, {"  Results", "in the books, under --workspace " + p.Books},
	}
}

// WriteText writes a table.
func (m *Members) WriteText(w io.Writer) error { return write(w, m.Open, "No members.", m.tabulate) }

func (m *Members) tabulate(t *figures.Text) {
	var rows [][]string
	for _, member := range m.Members {
		rows = append(rows, []string{member.Name, joined(member.Roles, ", ")})
	}
	t.Table([]string{"Member", "Roles"}, rows)
}

// WriteText writes a table.
func (g *Grants) WriteText(w io.Writer) error {
	return write(w, g.Open, "No grants.", func(t *figures.Text) { tabulateGrants(t, g.Grants) })
}

func tabulateGrants(t *figures.Text, grants []access.Grant) {
	var rows [][]string
	for _, g := range grants {
		rows = append(rows, []string{g.To, string(g.Privilege), g.Environment, g.On})
	}
	t.Table([]string{"Granted to", "Privilege", "Only in", "On"}, rows)
}

func spell(c access.Column) string {
	return strings.TrimPrefix(c.Thing, access.TablePrefix) + "." + c.Name
}

func spellAll(marks []access.Mark) string {
	var names []string
	for _, m := range marks {
		names = append(names, spell(m.Column))
	}
	return figures.Few(names)
}

// WriteText writes the marks, and what they have come to.
func (s *SensitiveColumns) WriteText(w io.Writer) error {
	return write(w, s.Open, "No column is marked.", func(t *figures.Text) {
		tabulateMarks(t, s.Marks)
		var rows [][]string
		for _, d := range s.Derived {
			rows = append(rows, []string{spell(d.Column), spellAll(d.From)})
		}
		t.Table([]string{"Derived column", "From"}, rows)
	})
}

func tabulateMarks(t *figures.Text, marks []access.Mark) {
	var rows [][]string
	for _, m := range marks {
		rows = append(rows, []string{m.As, spell(m.Column)})
	}
	t.Table([]string{"Mark", "Column"}, rows)
}

// WriteText writes a table of the entries, and of a lone one its columns too.
func (c *Catalog) WriteText(w io.Writer) error {
	return write(w, false, "No tables were found in "+string(c.Environment)+"; --env chooses the environment.", func(t *figures.Text) {
		var rows [][]string
		for _, e := range c.Tables {
			producer, latest, written, count := e.Producer, "", "", ""
			if producer == "" && e.Declared {
				producer = "declared"
			}
			if f := e.Freshness; f != nil {
				latest, written, count = f.Latest, f.At, figures.Count(f.Rows)
			}
			rows = append(rows, []string{e.Name, e.Owner, producer, latest, written, count, e.About})
		}
		if t.Table([]string{"Table", "Owner", "Producer", "Latest date", "Last written", ">Rows then", "About"}, rows); len(c.Tables) != 1 {
			return
		}
		rows = nil
		for _, column := range c.Tables[0].Columns {
			rows = append(rows, []string{column.Name, column.Type, c.Tables[0].protection(column), column.About})
		}
		t.Table([]string{"Column", "Type", "Sensitive", "About"}, rows)
	})
}

func (e *Entry) protection(c Column) string {
	for _, m := range c.Sensitive {
		if m.Thing == access.TablePrefix+e.Name {
			return m.As
		}
	}
	if c.Sensitive == nil {
		return ""
	}
	return "from " + spellAll(c.Sensitive)
}
