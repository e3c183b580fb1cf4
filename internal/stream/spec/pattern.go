package spec

import (
	"path"
	"slices"
	"strings"
)

// Matches reports whether a physical table is one of the table's shards. Letter case does not count.
func (t *Table) Matches(source, space, table string) bool {
	matches := func(pattern string) bool {
		spaces, tables, _ := strings.Cut(pattern, ".")
		return like(spaces, space) && like(tables, table)
	}
	return slices.ContainsFunc(t.From, matches) && !slices.ContainsFunc(t.Except, matches) && slices.Contains(t.Sources, source)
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

// Source returns the source with a name, or nil.
func (c *Capture) Source(name string) *Source {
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

func named[T any](all []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i]
	}
	return nil
}
