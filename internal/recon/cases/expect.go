package cases

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/tally"
)

// list is a kind of outcome: a key under expect, and the files that have it.
type list struct {
	key, one string
	file     string // with %s for a side's name, if each has its own
	details  []string
}

func (l *list) isPaired() bool { return !strings.Contains(l.file, "%") }

var lists = []*list{
	{"matches", "match", "matches.csv", []string{"pass", "difference"}},
	{"breaks", "break", "breaks-%s.csv", []string{"reason", "counterpart", "detail"}},
	{"dropped", "dropped row", "dropped-%s.csv", []string{"rule"}},
	{"rejected", "rejected record", "rejects-%s.csv", []string{"problem"}},
	{"suggestions", "suggestion", "suggestions.csv", []string{"pass", "rank", "difference"}},
}

// outcome is a row of such a list, expected or actual.
type outcome struct {
	*list
	place   fault.Place
	records [2][]string // as the case names them
	details map[string]string
}

// expected is what a case says will happen. Each list that it gives is complete.
type expected struct {
	lists    map[*list]fault.Place
	outcomes []outcome
	values   []value
	failure  *plan.Outline // some words of the error
}

// value is what a field of a row holds after cleaning.
type value struct {
	place      fault.Place
	side, slot int
	row, text  string
}

func (r *reader) readExpected(t *trial, c *plan.Outline) {
	o, keys := get(c, "expect"), []string{"fields", "error"}
	for _, l := range lists {
		keys = append(keys, l.key)
	}
	if o == nil || o.IsScalar() && r.text(o) == "" {
		o = &plan.Outline{Place: c.Place, IsMapping: true}
	}
	known := r.mapping(o, "expect", keys...)
	t.lists = map[*list]fault.Place{}
	for _, l := range lists {
		switch entries := get(o, l.key); {
		case entries == nil:
		case !entries.IsList:
			r.fail(entries.Key, l.key+" must be a list", "start each with a dash, or write [] for none")
		default:
			t.lists[l] = entries.Key.Place
			for _, entry := range entries.Items {
				r.readOutcome(t, l, entry)
			}
		}
	}
	r.readValues(t, get(o, "fields"))
	if t.failure = get(o, "error"); t.failure != nil && (r.text(t.failure) == "" || len(known) > 1) {
		r.fail(t.failure.Key, "error takes some words of the message, and stands alone", "a run that stops has no other outcome")
	}
	if o.IsMapping && len(o.Items) == 0 {
		r.fail(o, "this case expects nothing, and so could never fail", "under expect:, give any of "+strings.Join(keys, ", "))
	}
}

func (r *reader) readOutcome(t *trial, l *list, o *plan.Outline) {
	sides := []string{t.plan.Sides[plan.Left].Name, t.plan.Sides[plan.Right].Name}
	e := outcome{list: l, place: o.Place, details: map[string]string{}}
	for _, item := range r.mapping(o, "a "+l.one, slices.Concat(sides, l.details)...) {
		switch key, side := item.Key.Text, slices.Index(sides, item.Key.Text); {
		case side >= 0:
			e.records[side] = r.rowNames(t.given[side], item)
		case key == "counterpart" && get(o, sides[plan.Left]) != nil:
			e.details[key] = spellRows(r.rowNames(t.given[plan.Right], item))
		case key == "counterpart":
			e.details[key] = spellRows(r.rowNames(t.given[plan.Left], item))
		default:
			e.details[key] = r.text(item)
			r.checkDetail(t.plan, item, e.details[key])
		}
	}
	switch left, right := e.records[plan.Left] != nil, e.records[plan.Right] != nil; {
	case o.IsMapping && !left && !right:
		r.fail(o, "this "+l.one+" names no row", fmt.Sprintf("add %s: or %s: with the row's name or number", sides[0], sides[1]))
	case left && right && !l.isPaired():
		r.fail(o, "a "+l.one+" is of one side", "list each side's row on its own")
	}
	t.outcomes = append(t.outcomes, e)
}

func (r *reader) checkDetail(p *plan.Plan, o *plan.Outline, text string) {
	var known []string
	switch key := o.Key.Text; key {
	case "pass":
		for _, pass := range p.Passes {
			known = append(known, pass.Name)
		}
	case "reason":
		for reason := range tally.NoCounterpart + 1 {
			known = append(known, reason.String())
		}
	case "difference", "rank":
		if _, ok := number(text); !ok && text != "" {
			r.fail(o, fmt.Sprintf("%s %s is not a number", key, fault.Quote(text)), "write it as results do, such as -0.05")
		}
	default:
		if text == "" {
			r.fail(o.Key, key+" is empty", "give some of its words, or leave it out")
		}
	}
	if known != nil && !slices.Contains(known, text) {
		r.fail(o, fmt.Sprintf("there is no %s %s", o.Key.Text, fault.Quote(text)), choose(text, known))
	}
}

func number(text string) (*big.Rat, bool) {
	if strings.Trim(text, "+-.0123456789") != "" {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// rowNames reads one row's name, or several: in a list, or with spaces between as results have them.
func (r *reader) rowNames(g *given, o *plan.Outline) (names []string) {
	var known []string
	for _, row := range g.rows {
		known = append(known, row.name)
	}
	items := o.Items
	if !o.IsList {
		items = []*plan.Outline{o}
	}
	for _, item := range items {
		if name := r.text(item); slices.Contains(known, name) {
			names = append(names, name)
			continue
		}
		for name := range strings.FieldsSeq(r.text(item)) {
			problem := fmt.Sprintf("this case gives %s no row %s", g.side.Name, fault.Quote(name))
			if names = append(names, name); g.isFile && strings.Trim(name, ".0123456789") != "" {
				r.fail(item, problem, "a file's records go by their lines, counting the header")
			} else if !g.isFile && !slices.Contains(known, name) {
				r.fail(item, problem, choose(name, known))
			}
		}
	}
	return sortedRows(names)
}

func sortedRows(names []string) []string {
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return names
}

func spellRows(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return "[" + strings.Join(names, ", ") + "]"
}

func (r *reader) readValues(t *trial, o *plan.Outline) {
	filled := func(o *plan.Outline) bool {
		if !o.IsMapping || len(o.Items) == 0 {
			r.fail(o.Key, "this says nothing of any field", "write the side, the row and its values, as in fields: {"+t.plan.Sides[plan.Left].Name+": {1: {FIELD: VALUE}}}")
			return false
		}
		return true
	}
	if o == nil || !filled(o) {
		return
	}
	r.mapping(o, "fields", t.plan.Sides[plan.Left].Name, t.plan.Sides[plan.Right].Name)
	for i, side := range t.plan.Sides {
		rows := get(o, side.Name)
		if rows == nil || !filled(rows) {
			continue
		}
		var names []string
		for _, f := range side.Fields {
			names = append(names, f.Name)
		}
		for _, row := range rows.Items {
			if r.rowNames(t.given[i], row.Key); filled(row) {
				for _, item := range r.mapping(row, "a row of "+side.Name, names...) {
					t.values = append(t.values, value{item.Key.Place, i, slices.Index(names, item.Key.Text), row.Key.Text, r.text(item)})
				}
			}
		}
	}
}
