package spec

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// Matches reports whether a physical table is one of the table's shards. Letter case does not count.
func (t *Table) Matches(source, space, table string) bool {
	matches := func(pattern string) bool {
		spaces, tables, _ := strings.Cut(pattern, ".")
		return like(spaces, space) && like(tables, table)
	}
	return slices.ContainsFunc(t.From, matches) && !slices.ContainsFunc(t.Except, matches) && t.FedBy(source)
}

// FedBy reports whether a source may hold shards of the table.
func (t *Table) FedBy(source string) bool {
	_, found := slices.BinarySearch(t.Sources, source)
	return found || !t.sorted && slices.Contains(t.Sources, source)
}

func like(pattern, name string) bool {
	// A name may hold a slash, which a * would not match.
	ok, _ := path.Match(strings.ToLower(pattern), strings.ReplaceAll(strings.ToLower(name), "/", "?"))
	return ok
}

// Merged reports whether the table may have more than one shard.
func (t *Table) Merged() bool {
	return len(t.Sources) > 1 || len(t.From) > 1 || strings.ContainsAny(t.From[0], "*?[")
}

// NamespaceOf returns the namespace of the rows that are first written to a shard.
func (t *Table) NamespaceOf(source, space, table string) string {
	return strings.NewReplacer("{source}", source, "{database}", space, "{table}", table).Replace(t.Namespace)
}

// PlaceOf returns the name that a table has in the sink.
func (s *Sink) PlaceOf(table string) string { return strings.ReplaceAll(s.Into, "{table}", table) }

// Scratch returns the folder for what does not fit in memory.
func (c *Capture) Scratch() string { return filepath.Join(c.State, "scratch") }

// Source returns the source with a name, or nil.
func (c *Capture) Source(name string) *Source {
	if i := c.places[name]; i < len(c.Sources) && c.Sources[i].Name == name {
		return c.Sources[i]
	}
	return named(c.Sources, func(s *Source) bool { return s.Name == name })
}

// Table returns the table with a name, or nil.
func (c *Capture) Table(name string) *Table {
	return named(c.Tables, func(t *Table) bool { return t.Name == name })
}

// Sink returns the sink with a name, or nil.
func (c *Capture) Sink(name string) *Sink {
	return named(c.Sinks, func(s *Sink) bool { return s.Name == name })
}

// TablesNamed returns the names of all tables if none is given, and refuses one that the capture lacks.
func (c *Capture) TablesNamed(names []string) ([]string, error) {
	var all []string
	for _, t := range c.Tables {
		all = append(all, t.Name)
	}
	if len(names) == 0 {
		return all, nil
	}
	var chosen []string
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, &fault.Error{Place: fault.Place{File: c.File}, Problem: "there is no table " + fault.Quote(name), Mend: suggest(name, all, "its tables are "+fault.Shorten(strings.Join(all, ", "), 400))}
		}
		if !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	return chosen, nil
}

func named[T any](all []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i]
	}
	return nil
}
