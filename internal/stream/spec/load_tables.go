package spec

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

func (l *loader) table(key, value *plan.Node) {
	m := l.entry(value, "a table", "from", "except", "sources", "key", "namespace", "partitions", "partition_by", "columns", "omit")
	l.need(m, "from", "add from: with a pattern of database.table, such as pay_*.trade_*")
	t := &Table{
		Name: l.name(key, "a table"), Place: l.Place(key), Sources: l.sourcesOf(m), sorted: true,
		From: l.labels(m, "from", mostEntries, l.checkPattern), Except: l.labels(m, "except", mostEntries, l.checkPattern),
		Key: l.columns(m, "key"), PartitionBy: l.columns(m, "partition_by"), Columns: l.columns(m, "columns"), Omit: l.columns(m, "omit"),
		Namespace:  l.template(m.Get("namespace"), "namespace", "{source}", "{database}", "{table}"),
		Partitions: l.count(m, "partitions", mostPartitions, 4),
	}
	if t.Namespace != "" && !strings.Contains(t.Namespace, "{") {
		l.Fail(m.Get("namespace"), "this namespace is the same for every shard, so it tells no rows apart", `put {source}, {database} or {table} in it, as in "{source}/{database}"`)
	}
	if t.Columns != nil && t.Omit != nil {
		l.Fail(m.Get("omit"), "a table has both columns and omit", "keep one")
	}
	l.checkCaptured(t, m, "key", t.Key)
	l.checkCaptured(t, m, "partition_by", t.PartitionBy)
	l.lacking = l.lacking || t.Name == ""
	l.c.Tables = append(l.c.Tables, t)
}

func (l *loader) checkPattern(n *plan.Node, pattern string) {
	space, table, _ := strings.Cut(pattern, ".")
	_, inSpace := path.Match(space, "")
	_, inTable := path.Match(table, "")
	problem := "the pattern " + fault.Quote(pattern)
	switch {
	case strings.ContainsAny(pattern, "{}%"):
		l.Fail(n, problem+" has a brace or a %, which patterns do not", "write * for any characters, ? for one, and [0-9] for a digit")
	case space == "" || table == "":
		l.Fail(n, problem+" does not name both a database and a table", "write database.table, or schema.table in PostgreSQL, as in public.orders or pay_*.trade_*")
	case strings.Contains(table, "."):
		l.Fail(n, problem+" has more than two parts", "write schema.table, with ? for a dot that is part of a name; a pattern is no regular expression")
	case strings.ContainsAny(pattern, "\"`"):
		l.Fail(n, problem+" has SQL's quotes in it", "leave them out: letter case does not count")
	case inSpace != nil || inTable != nil:
		l.Fail(n, problem+" cannot be read", `close each [, and write \[ for the bracket itself`)
	}
}

func (l *loader) columns(m entry, key string) []string {
	seen := map[string]bool{}
	return l.labels(m, key, mostEntries, func(n *plan.Node, name string) {
		if seen[strings.ToLower(name)] {
			l.Fail(n, fmt.Sprintf("%s has %s twice", key, fault.Quote(name)), "remove one")
		}
		seen[strings.ToLower(name)] = true
	})
}

func (l *loader) checkCaptured(t *Table, m entry, key string, names []string) {
	for _, name := range names[:min(len(names), 64)] { // no database has a longer key
		same := func(other string) bool { return strings.EqualFold(name, other) }
		if slices.ContainsFunc(t.Omit, same) || t.Columns != nil && !slices.ContainsFunc(t.Columns, same) {
			l.Fail(m.Get(key), fmt.Sprintf("%s needs the column %s, which is not captured", key, fault.Quote(name)), "list it under columns, or take it out of omit")
		}
	}
}

// sourcesOf returns a table's sources, in the one slice that all tables with those sources have.
func (l *loader) sourcesOf(m entry) []string {
	if m.Get("sources") == nil {
		return l.names
	}
	// The colon, which no name has, keeps the two sorts of key apart.
	asWritten := ":" + string(m.Get("sources").AppendContent(nil))
	if list, ok := l.lists[asWritten]; ok {
		return list
	}
	var list []string
	l.labels(m, "sources", mostSources, func(n *plan.Node, text string) {
		patterns, ok := l.series(n, text)
		for step := 0; ok && step < max(patterns.count, 1); step++ {
			found := l.sourcesLike(n, patterns.at(step))
			list, ok = append(list, found...), found != nil
		}
	})
	slices.Sort(list)
	list = slices.Clip(slices.Compact(list))
	whole := strings.Join(list, " ")
	switch earlier, ok := l.lists[whole]; {
	case ok:
		list = earlier
	case len(list) == len(l.names):
		list = l.names
	}
	l.lists[asWritten], l.lists[whole] = list, list
	return list
}

// sourcesLike reports a pattern that finds none.
func (l *loader) sourcesLike(n *plan.Node, pattern string) (found []string) {
	wild := strings.IndexAny(pattern, "*?[")
	if wild < 0 {
		if _, ok := l.c.places[pattern]; ok {
			return []string{pattern}
		}
		if !l.lacking && l.spend(n, 10*len(l.names)) {
			l.Fail(n, "there is no source "+fault.Quote(pattern), suggest(pattern, l.names, "list it under sources"))
		}
		return nil
	}
	first, _ := slices.BinarySearch(l.names, pattern[:wild])
	for _, name := range l.names[first:] {
		if !strings.HasPrefix(name, pattern[:wild]) {
			break
		}
		if !l.spend(n, 1) {
			return nil
		}
		if like(pattern, name) {
			found = append(found, name)
		}
	}
	if found == nil && !l.lacking {
		l.Fail(n, "no source has a name like "+fault.Quote(pattern), "mend the pattern, or remove it")
	}
	return found
}
