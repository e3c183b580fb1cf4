package cases

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// reader makes trials of cases files. It notes what is wrong, and goes on with the rest.
type reader struct {
	within *connect.Resolver
	plans  map[string]*plan.Plan // by path and values; nil if it has errors
	faults fault.List
}

func (r *reader) fail(at *plan.Outline, problem, mend string) {
	r.add(&fault.Error{Place: at.Place, Problem: problem, Mend: mend})
}

// stat fails for a file that is out of reach, whether or not it is there.
func (r *reader) stat(path string) (os.FileInfo, error) {
	if _, err := r.within.Path(path, false); err != nil {
		return nil, err
	}
	return os.Stat(path)
}

// add leaves out repeats, which defaults and aliases bring.
func (r *reader) add(faults ...*fault.Error) {
	const most = 100
	for _, e := range faults {
		if len(r.faults) < most && !slices.ContainsFunc(r.faults, func(known *fault.Error) bool { return known.Error() == e.Error() }) {
			r.faults = append(r.faults, e)
		}
	}
}

func get(o *plan.Outline, key string) *plan.Outline {
	for i := 0; o != nil && o.IsMapping && i < len(o.Items); i++ {
		if o.Items[i].Key.Text == key {
			return o.Items[i]
		}
	}
	return nil
}

// mapping returns the entries of a mapping that have known keys.
func (r *reader) mapping(o *plan.Outline, what string, keys ...string) (known []*plan.Outline) {
	if o == nil {
		return nil
	}
	if !o.IsMapping {
		r.fail(o, what+" must be a mapping", "give it any of "+strings.Join(keys, ", ")+", each with a colon and its value")
		return nil
	}
	for _, item := range o.Items {
		if slices.Contains(keys, item.Key.Text) {
			known = append(known, item)
		} else {
			r.fail(item.Key, fmt.Sprintf("%s has no %s", what, fault.Quote(item.Key.Text)), choose(item.Key.Text, keys))
		}
	}
	return known
}

func choose(wrong string, known []string) string {
	if len(known) == 0 {
		return "leave it out"
	}
	return cmp.Or(fault.DidYouMean(wrong, known), "it may be "+fault.Shorten(strings.Join(known, " or "), 400))
}

// text returns a single value, which is "" if it is null.
func (r *reader) text(o *plan.Outline) string {
	switch {
	case o == nil:
		return ""
	case !o.IsScalar():
		r.fail(o, "this must be a single value", "put it in quotes if it starts with a bracket")
	case !o.IsQuoted && (strings.EqualFold(o.Text, "null") || o.Text == "~"):
		return ""
	}
	return strings.TrimSpace(o.Text)
}

func (r *reader) readFile(f file) (trials []*trial) {
	r.mapping(f.root, "a cases file", "plan", "date", "set", "lookups", "defaults", "cases")
	list := get(f.root, "cases")
	if list == nil || !list.IsList || len(list.Items) == 0 {
		r.fail(cmp.Or(list, f.root), "this file has no list of cases", mendNoCases)
		return nil
	}
	if _, err := r.stat(f.plan); err != nil {
		r.fail(cmp.Or(get(f.root, "plan"), f.root), "these cases have no plan at "+fault.Quote(f.plan), "give its path with plan:, or before this file on the command line")
		return nil
	}
	names := map[string]int64{}
	for _, o := range list.Items {
		if r.mapping(o, "a case", "name", "date", "set", "lookups", "given", "expect"); !o.IsMapping {
			continue
		}
		t := &trial{name: r.text(get(o, "name")), place: fault.Place{File: o.Place.File, Line: o.Place.Line}}
		if t.name == "" {
			r.fail(o, "this case has no name", "add name: with the rule that it shows")
		} else if line, taken := names[t.name]; taken {
			r.fail(get(o, "name"), fmt.Sprintf("the case on line %d has this name too", line), "rename one of them")
		}
		names[t.name] = o.Place.Line
		if t.plan = r.loadPlan(f, o); t.plan != nil {
			r.readGiven(t, o, get(f.root, "defaults"))
			r.readExpected(t, o)
			trials = append(trials, t)
		}
	}
	return trials
}
