package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/expr/keyed"
	"github.com/tieout/tieout/internal/expr/workdays"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/summary"
)

// Limits on a plan's lookups together, which are held in memory.
const (
	maxLookupRows  = 5_000_000
	maxLookupBytes = 1 << 30
)

var lookupKeys = slices.Concat(tableKeys, []string{"key", "lower_bound", "upper_bound", "max_age"})

// references are a plan's lookups and calendars. One that is nil has errors, or has not been read.
type references struct {
	lookups   map[string]*keyed.Table
	calendars map[string]*workdays.Calendar
	hidden    bool // an error may have hidden some, so no name can be called wrong
	tables    []summary.Table

	lookupRows  int
	lookupBytes int64
}

// named returns the entries of a mapping from names to descriptions.
func (l *loader) named(n *node, key, example string) []entry {
	const most = 1_000
	switch {
	case n == nil:
		return nil
	case n.kind == mappingNode && len(n.entries) > most:
		l.fail(l.place(n), fmt.Sprintf("%s has more than %d entries", key, most), "shorten it")
	case n.kind == mappingNode:
		return slices.DeleteFunc(slices.Clone(n.entries), func(e entry) bool { return l.label(e.key, "a name under "+key) == "" })
	case n.kind != brokenNode:
		l.fail(l.place(n), fmt.Sprintf("%s must be a mapping, but this is %s", key, n.describe()), "give each a name, as in "+example)
	}
	l.hidden = true
	return nil
}

func (l *loader) readLookups(n *node) {
	l.lookups = map[string]*keyed.Table{}
	for _, e := range l.named(n, "lookups", "rates: {from: rates.csv, fields: {currency: text, rate: decimal(6)}, key: currency}") {
		l.lookups[e.key.text] = l.readLookup(e)
	}
}

func (l *loader) readLookup(e entry) *keyed.Table {
	before := l.errors.count
	m := l.mapping(e.value, "the lookup "+fault.Quote(e.key.text), lookupKeys...)
	if m == nil {
		return nil
	}
	m.at = e.key.at
	files := l.describeTable(e.key.text, m)
	if files.open {
		return nil
	}
	t := &keyed.Table{Name: e.key.text, Names: files.names}
	for _, f := range files.side.Fields {
		t.Types = append(t.Types, f.Type)
	}
	if files.readKey(t, m); l.errors.count > before {
		return nil
	}
	if l.readsData() && files.fillLookup(t) {
		l.made.tablesRead = append(l.made.tablesRead, t)
		l.lookupRows, l.lookupBytes = l.lookupRows+t.Len(), l.lookupBytes+t.Bytes()
		if err := t.Index(); err != nil {
			l.errors.keep(*err)
		} else if twin := t.Twins(); twin != nil {
			l.warn(twin.Place, twin.Problem, twin.Mend)
		}
	}
	return t
}

// fillLookup reports whether it got to the end of the rows.
func (t *tableFiles) fillLookup(table *keyed.Table) bool {
	if t.thawing != nil {
		return t.thawing.fill(table, t.filler(table))
	}
	return t.readRows(t.filler(table))
}

func (l *loader) filler(t *keyed.Table) takeRow {
	return func(b *column.Batch, r int, at fault.Place) *fault.Error {
		if t.Add(b, r, at); l.lookupRows+t.Len() <= maxLookupRows && l.lookupBytes+t.Bytes() <= maxLookupBytes {
			return nil
		}
		return &fault.Error{
			Place:   at,
			Problem: fmt.Sprintf("with %s, the plan's lookups hold more than %d rows or %d MiB", fault.Quote(t.Name), maxLookupRows, maxLookupBytes>>20),
			Mend:    "list only the fields that the plan uses, or keep fewer rows with where:",
		}
	}
}

// readKey reads the settings that say how a row is found.
func (t *tableFiles) readKey(table *keyed.Table, m *settings) {
	table.Lower, table.Upper = t.bound(m, "lower_bound"), t.bound(m, "upper_bound")
	if table.Lower != keyed.None && table.Upper != keyed.None && (table.Lower == table.Upper || table.Types[table.Lower] != table.Types[table.Upper]) {
		t.fail(t.place(m.get("upper_bound")), "lower_bound and upper_bound must be two fields of one type", "declare them alike, or give only one")
	}
	table.MaxAge = t.count(m.get("max_age"), "max_age", 0, 100_000, keyed.None)
	if table.MaxAge != keyed.None && (m.get("lower_bound") == nil || table.Lower != keyed.None && !isInstant(table.Types[table.Lower])) {
		t.fail(t.place(m.get("max_age")), "max_age counts days from a lower_bound that is a date or a timestamp", "give such a lower_bound, or remove it")
	}
	if m.get("lower_bound") == nil && m.get("upper_bound") == nil {
		t.need(m, "key", "name the fields by which a row is found, as in key: [currency, day]")
	}
	for _, n := range t.filledList(m.get("key"), "key", maxFields, "name the fields by which a row is found") {
		if f := t.fieldNamed(n, "a field under key"); f != keyed.None && f != table.Lower && f != table.Upper && !slices.Contains(table.Key, f) {
			table.Key = append(table.Key, f)
		}
	}
}

func (t *tableFiles) bound(m *settings, key string) int {
	f := t.fieldNamed(m.get(key), key)
	if f != keyed.None && t.side.Fields[f].Type == textType {
		t.fail(t.place(m.get(key)), fmt.Sprintf("%s must be a number, a date or a timestamp, but %s is text", key, t.spell(f)), "change its type under fields:")
	}
	return f
}

func (t *tableFiles) fieldNamed(n *node, what string) int {
	name := strings.TrimSpace(t.text(n, what))
	slot := t.slotOf(name)
	if name != "" && slot < 0 {
		err := t.noField(name)
		t.fail(t.place(n), err.Problem, err.Mend)
	}
	return slot
}

// Table resolves the name of a lookup, for every kind of scope.
func (l *loader) Table(name string) (*keyed.Table, *expr.Error) {
	t, known := l.lookups[name]
	if known || l.hidden {
		return t, nil
	}
	return nil, &expr.Error{Problem: "there is no lookup " + fault.Quote(name), Mend: l.suggest(name, slices.Sorted(maps.Keys(l.lookups)), "describe it under lookups:")}
}

// Unknown makes a rule as unsure as a missing value would.
func (s *sideScope) Unknown() { s.unsure = true }

// Unknown makes a condition as unsure as a missing value would.
func (p *pairScope) Unknown() { p.unsure = true }
