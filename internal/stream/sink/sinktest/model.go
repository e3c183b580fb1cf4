package sinktest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// rowsAfter is the model: the last change of each row that a history leaves in a table.
func rowsAfter(history []change.Change, table string) map[string]*change.Change {
	rows := map[string]*change.Change{}
	for i := range history {
		switch c := &history[i]; {
		case c.Schema.Table != table:
		case c.Op == change.Truncate:
			origins := c.Origins()
			maps.DeleteFunc(rows, func(_ string, last *change.Change) bool {
				return origins == nil || slices.Contains(origins, last.Origin)
			})
		case c.Op == change.Delete:
			delete(rows, string(c.Identity(nil)))
		default:
			rows[string(c.Identity(nil))] = c
		}
	}
	return rows
}

// widest returns for each table a schema that holds all of its history.
func widest(history []change.Change) map[string]*change.Schema {
	all := map[string]*change.Schema{}
	for _, c := range history {
		s := all[c.Schema.Table]
		if s == nil {
			s = &change.Schema{Table: c.Schema.Table, Columns: slices.Clone(c.Schema.Columns), Key: c.Schema.Key, Namespaced: c.Schema.Namespaced}
			all[s.Table] = s
		}
		s.Merged = s.Merged || c.Schema.Merged
		for _, column := range c.Schema.Columns {
			if at := change.Find(s.Columns, column.Name); at < 0 {
				s.Columns = append(s.Columns, column)
			} else if column.Size > s.Columns[at].Size {
				s.Columns[at] = column
			}
		}
	}
	for table, s := range all {
		all[table] = change.NewSchema(*s)
	}
	return all
}

// check holds what can be read back against a history.
func (r *trial) check(history []change.Change) {
	r.Helper()
	for table, s := range widest(history) {
		got, want := map[string][]string{}, map[string][]string{}
		note := func(in map[string][]string, record Record) {
			row := nameOf(s, record)
			in[row] = append(in[row], spell(s, record))
		}
		if r.Log != nil {
			log, named := r.distinct(s)
			for _, record := range log {
				note(got, record)
			}
			for i := range history {
				if record := r.expected(&history[i]); history[i].Schema.Table == table {
					if !named {
						record.ID = ""
					}
					note(want, record)
				}
			}
		} else {
			for _, record := range r.rows(s) {
				note(got, Record{Namespace: record.Namespace, After: record.After})
			}
			for _, c := range rowsAfter(history, table) {
				note(want, Record{Namespace: c.Namespace, After: r.expected(c).After})
			}
		}
		r.same(table, got, want)
	}
}

func (r *trial) same(table string, got, want map[string][]string) {
	r.Helper()
	rows := maps.Clone(want)
	maps.Copy(rows, got)
	var faults []string
	for _, row := range slices.Sorted(maps.Keys(rows)) {
		if !slices.Equal(got[row], want[row]) {
			faults = append(faults, fmt.Sprintf("%s %s\n   got %s\n  want %s", table, row,
				fault.Shorten(strings.Join(got[row], "; "), 1000), fault.Shorten(strings.Join(want[row], "; "), 1000)))
		}
	}
	if len(faults) > 0 {
		r.Fatalf("%d rows differ:\n%s", len(faults), strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
}

func (r *trial) rows(s *change.Schema) (rows []Record) {
	r.Helper()
	if r.Rows != nil {
		rows, err := r.Rows(s)
		r.must(err)
		return rows
	}
	// A copy is read without a Claim, and that must not disturb its owner.
	reader := r.open()
	defer reader.Close()
	var identities []change.Row
	r.must(reader.Sink.(sink.Copy).Scan(r.Context(), s, func(c *change.Change) error {
		if key := change.Pick(nil, c.After, s.Key); c.Op != change.Read || c.Schema != s || string(key) != string(c.Key) {
			return fmt.Errorf("the scan gave a %v with key %q for the row %q", c.Op, c.Key, c.After)
		}
		rows, identities = append(rows, RecordOf(c)), append(identities, c.Identity(nil))
		return nil
	}))
	if finder, ok := reader.Sink.(sink.Finder); ok {
		unfound := map[string]bool{}
		for _, row := range rows {
			unfound[spell(s, row)+row.Namespace] = true
		}
		r.must(finder.Find(r.Context(), s, identities, func(c *change.Change) error {
			delete(unfound, spell(s, RecordOf(c))+c.Namespace)
			return nil
		}))
		if len(unfound) > 0 {
			r.Fatalf("%d rows of the scan were not found by their identities", len(unfound))
		}
	}
	return rows
}

// distinct returns a log without the repeats that it may have, and whether its records have ids.
func (r *trial) distinct(s *change.Schema) (log []Record, named bool) {
	r.Helper()
	all, err := r.Log(s)
	r.must(err)
	if r.Atomic {
		return all, len(all) > 0 && all[0].ID != ""
	}
	seen := map[string]string{}
	for _, record := range all {
		if first, repeated := seen[record.ID]; !repeated {
			log, seen[record.ID] = append(log, record), spell(s, record)
		} else if again := spell(s, record); again != first {
			r.Fatalf("one id names two changes:\n%s\n%s", first, again)
		}
	}
	return log, true
}

func (r *trial) expected(c *change.Change) Record {
	record := RecordOf(c)
	if r.Spells == nil {
		return record
	}
	for _, values := range []Values{record.Before, record.After} {
		for name, value := range values {
			spelled, null := r.Spells(c.Schema.Columns[change.Find(c.Schema.Columns, name)], value)
			if values[name] = spelled; null {
				delete(values, name)
			}
		}
	}
	return record
}

func nameOf(s *change.Schema, record Record) string {
	name, values := fmt.Sprintf("%q", record.Namespace), record.After
	if len(values) == 0 {
		values = record.Before
	}
	for _, c := range s.KeyColumns() {
		name += fmt.Sprintf(" %q", values[c.Name])
	}
	return name
}

func spell(s *change.Schema, record Record) string {
	text := fmt.Sprintf("%s %v %q", record.ID, record.Op, record.Origins)
	for _, values := range []Values{record.Before, record.After} {
		plain := Values{}
		for name, value := range values {
			if at := change.Find(s.Columns, name); at >= 0 {
				value = plainly(s.Columns[at].Kind, value)
			}
			plain[name] = value
		}
		text += fmt.Sprintf(" %q", plain)
	}
	return text
}

// plainly takes out what a sink is free to change: a document's spaces and order, and the zeros that a wider decimal ends in.
func plainly(kind change.Kind, value string) string {
	if kind == change.Decimal && strings.Contains(value, ".") {
		return strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
	}
	if kind != change.JSON {
		return value
	}
	var document any
	decoder := json.NewDecoder(strings.NewReader(value))
	if decoder.UseNumber(); decoder.Decode(&document) != nil {
		return value
	}
	plain, _ := json.Marshal(document) // it was just decoded
	return string(plain)
}
