// Package invariant checks rules over the rows and changes of several tables.
//
// A rule sorts rows and changes into groups, and each group is judged after every transaction that touches it, in
// the order of time. Nothing is reported until the safe point has passed it, so neither a slow shard, a snapshot
// nor the place where a round is cut changes a finding. A change costs the same however large its group is.
//
// A round has three steps. The sifter works out which groups each change belongs to. The ledger, at the row's
// partition, knows what the row gave before, and turns that into entries. The judge, at the group's, applies them.
package invariant

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Limits on one invariant.
const (
	mostSets   = 16
	mostChecks = 64 // the failed ones are the bits of a word
	mostKeys   = 16
	mostWheres = 1_000
	longest    = 3_650 * 24 * time.Hour
)

var setKeys = []string{"rows", "changes", "where", "by"}

// invariant is one as it is written. It is a job.
type invariant struct {
	watch             *spec.Watch
	name, description string
	sets              []writtenSet
	checks            []phrase
	// single says that each row or change is checked by itself.
	single bool
	stays  bool
	// within is how long a group may fail. Its changes count until keep after the last, or linger if it is failing.
	within, keep, linger int64

	rule *rule // once it is bound
}

type writtenSet struct {
	name, table string
	changes     bool
	where, by   []phrase
}

// phrase is an expression that has been parsed.
type phrase struct {
	plan.Statement
	tree *expr.Expr
}

// Read reads a watch's invariants.
func Read(w *spec.Watch) (part board.Part) {
	w.Each("invariants", "positive: {rows: prizes, check: amount > 0}", func(name string, key, value *plan.Node) {
		if value.IsEmpty() {
			w.Fail(key, "the invariant "+name+" is empty", "give it rows: or changes:, and check:")
			return
		}
		r := reading{invariant: &invariant{watch: w, name: name}}
		if r.read(key, value); r.spoiled {
			return
		}
		_, faults := r.compile(nil)
		for _, f := range faults {
			w.Report(f)
		}
		part.Jobs = append(part.Jobs, r.invariant)
	})
	return part
}

type reading struct {
	*invariant
	spoiled bool // a part is missing, so the rest cannot be checked
}

func (r *reading) fail(n *plan.Node, problem, mend string) {
	r.watch.Fail(n, problem, mend)
	r.spoiled = true
}

func (r *reading) read(key, n *plan.Node) {
	w := r.watch
	m := w.Mapping(n, "the invariant "+r.name, slices.Concat(setKeys, []string{"of", "check", "within", "keep", "stays", "description"})...)
	if m == nil {
		r.spoiled = true
		return
	}
	r.description = strings.Join(strings.Fields(w.Statement(m.Get("description"), "description").Text), " ")
	r.checks = r.phrases(w.Need(m, "check", "add check: with the condition that must hold"), "check", mostChecks)
	if m.Get("of") == nil {
		r.readSet("", key, m)
		r.single = m.Get("by") == nil && !slices.ContainsFunc(r.checks, func(p phrase) bool { return firstAggregate(p.tree) != nil })
	} else {
		r.readSets(m)
	}
	r.spoiled = r.spoiled || len(r.checks) == 0
	r.stays = w.Choice(m.Get("stays"), "stays", "true", "false") == "true"
	within := w.Duration(m, "within", 0, longest, 0)
	keep := w.Duration(m, "keep", 0, longest, within)
	r.within, r.keep, r.linger = within.Microseconds(), keep.Microseconds(), max(keep, within+w.Retention).Microseconds()
	if r.spoiled {
		return
	}
	hasChanges := slices.ContainsFunc(r.sets, func(s writtenSet) bool { return s.changes })
	if m.Get("within") != nil && r.single && hasChanges {
		r.fail(m.Get("within"), "a change that is checked by itself has nothing to wait for", "remove within:, or write rows: to give a row time to come right")
	}
	if m.Get("keep") != nil && (r.single || !hasChanges) {
		r.fail(m.Get("keep"), "keep: is for groups of changes, and this invariant has none", "remove it: rows count for as long as they are in their table")
	}
}

func (r *reading) readSets(m *plan.Mapping) {
	w := r.watch
	for _, key := range setKeys {
		if m.Get(key) != nil {
			r.fail(m.Get(key), key+": cannot stand beside of:", "move it into one of the sets")
		}
	}
	w.Pairs(m.Get("of"), "of", "prize: {rows: prizes, by: pool_id}", func(key, value *plan.Node) {
		name := w.Label(key, "a set's name")
		set := w.Mapping(value, "the set "+fault.Quote(name), setKeys...)
		switch {
		case set == nil || name == "":
			r.spoiled = true
		case strings.Contains(name, ".") || isImage(name):
			r.fail(key, "a set cannot be called "+fault.Quote(name), "choose a name that has no full stop, and is not before, after or change")
		case len(r.sets) == mostSets:
			r.fail(key, fmt.Sprintf("an invariant may have %d sets", mostSets), "split it in two")
		default:
			r.readSet(name, key, set)
			if first, last := r.sets[0], r.sets[len(r.sets)-1]; len(first.by) != len(last.by) && !r.spoiled {
				r.fail(key, fmt.Sprintf("by: has %d values in %s and %d in %s, so they cannot meet", len(first.by), first.name, len(last.by), name),
					"give every set as many, in the same order, or give none of them any for one group of everything")
			}
		}
	})
	if len(r.sets) == 0 && !r.spoiled {
		r.fail(m.Get("of"), "of: names no set", "add one, as in prize: {rows: prizes, by: pool_id}")
	}
}

func (r *reading) readSet(name string, key *plan.Node, m *plan.Mapping) {
	s := writtenSet{name: name, where: r.phrases(m.Get("where"), "where", mostWheres), by: r.phrases(m.Get("by"), "by", mostKeys)}
	switch rows, changes := m.Get("rows"), m.Get("changes"); {
	case rows != nil && changes != nil:
		r.fail(changes, "a set has either rows: or changes:", "name two sets under of:")
	case rows != nil:
		s.table = r.watch.Table(rows)
	case changes != nil:
		s.table, s.changes = r.watch.Table(changes), true
	default:
		r.fail(key, "this names no table", "add rows: TABLE for its rows as they stand, or changes: TABLE for what is done to them")
	}
	if r.spoiled = r.spoiled || s.table == ""; name == "" {
		s.name = s.table
	}
	r.sets = append(r.sets, s)
}

func (r *reading) phrases(n *plan.Node, key string, most int) (all []phrase) {
	for _, item := range r.watch.List(n, key, most) {
		p := phrase{Statement: r.watch.Statement(item, key)}
		var err *expr.Error
		if p.Text != "" {
			p.tree, err = parse(p.Text)
		}
		if !r.watch.FailIn(item, err) || p.Text == "" {
			r.spoiled = true
			continue
		}
		all = append(all, p)
	}
	return all
}

// spell returns a part of the phrase as it is written, on one line.
func (p phrase) spell(e *expr.Expr) string { return oneLine(p.Text[e.Start:e.End]) }

func oneLine(text string) string {
	if strings.Contains(text, "\n") {
		return strings.Join(strings.Fields(text), " ")
	}
	return strings.TrimSpace(text)
}
