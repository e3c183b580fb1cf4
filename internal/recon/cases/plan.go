package cases

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// offline lets a plan read the files that its rules need, and nothing else.
var offline = &connect.Resolver{Allow: func(a connect.Access) error {
	if a.Kind != connect.KindFile || a.Write {
		return errors.New("cases run without servers; give a lookup's rows under lookups: in the cases")
	}
	return nil
}}

func (r *reader) loadPlan(f file, c *plan.Outline) *plan.Plan {
	args := plan.Args{Set: map[string]string{}, Resolver: offline}
	var given, tables []*plan.Outline
	for _, level := range []*plan.Outline{f.root, c} {
		if date := get(level, "date"); date != nil {
			args.Date = r.text(date)
			if _, err := column.ParseDate(args.Date); err != nil {
				r.fail(date, fault.Quote(args.Date)+" is not a date", "write year, month and day, as in 2026-11-30")
				return nil
			}
		}
		if set := get(level, "set"); set != nil {
			given = append(given, set)
			for i := 0; set.IsMapping && i < len(set.Items); i++ {
				args.Set[set.Items[i].Key.Text] = r.text(set.Items[i])
			}
		}
		if lookups := get(level, "lookups"); lookups != nil {
			tables = append(tables, lookups)
		}
	}
	key := fmt.Sprintf("%q %q %q", f.plan, args.Date, args.Set)
	for _, o := range tables {
		key += o.Place.String()
	}
	if p, known := r.plans[key]; known {
		return p
	}
	r.plans[key] = nil
	trial := plan.Trial{Path: f.plan, Args: args}
	pasted := r.saveLookups(&trial, tables)
	defer pasted.remove()
	trial.Args.Resolver = &connect.Resolver{Allow: func(a connect.Access) error {
		if err := offline.Allow(a); err != nil || r.within.Allow == nil || pasted[a.Name] != nil {
			return err
		}
		return r.within.Allow(a)
	}}
	all, forRules, lookups := trial.Needs()
	if !r.standIn(&trial.Args, c, all, forRules) {
		return nil
	}
	p, faults := trial.Load()
	if faults != nil {
		r.add(pasted.relocate(faults)...)
		return nil
	}
	for _, o := range tables {
		r.mapping(o, "the plan's set of lookups", lookups...)
	}
	for _, set := range given {
		r.mapping(set, "the plan's set of values", slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == "date" })...)
	}
	r.plans[key] = p
	return p
}

// standIn makes up the values that only choose the real inputs, and reports whether the others are there.
func (r *reader) standIn(args *plan.Args, c *plan.Outline, all, forRules []string) bool {
	given := maps.Clone(args.Set)
	if args.Date != "" {
		given["date"] = args.Date
	}
	for _, name := range all {
		_, has := given[name]
		switch {
		case has:
		case slices.Contains(forRules, name):
			example := fmt.Sprintf("set: {%s: VALUE}", name)
			if name == "date" {
				example = "date: 2026-11-30"
			}
			r.fail(c, "the plan's rules need a value for "+name, "write "+example+" in this case, or at the top of the file")
			return false
		case name == "date":
			args.Date = "2000-01-01"
		default:
			args.Set[name] = "1"
		}
	}
	return true
}

// pastedFiles are the temporary files of lookups, with the text that each holds.
type pastedFiles map[string]*plan.Outline

// saveLookups gives a trial the lookups that cases replace. Of two for one name, the later counts.
func (r *reader) saveLookups(t *plan.Trial, levels []*plan.Outline) pastedFiles {
	pasted := pastedFiles{}
	t.Lookups = map[string]plan.Substitute{}
	for _, level := range levels {
		for i := 0; level.IsMapping && i < len(level.Items); i++ {
			o, file := level.Items[i], plan.Substitute{}
			var err error
			if sample := get(o, "file"); sample != nil && len(o.Items) == 1 {
				file.Path, err = filepath.Abs(near(o.Place.File, r.text(sample)))
			} else if file.IsText = true; o.IsScalar() && r.text(o) != "" {
				file.Path, err = saveText(o.Text)
				pasted[file.Path] = o
			} else {
				r.fail(o, "this is neither a lookup's text nor its file", "paste the text after |, or write {file: PATH}")
				continue
			}
			if t.Lookups[o.Key.Text] = file; err != nil {
				r.fail(o, err.Error(), "")
			}
		}
	}
	return pasted
}

// saveText starts with a byte-order mark, which overrules a lookup's encoding.
func saveText(text string) (string, error) {
	f, err := os.CreateTemp("", "tieout-test-")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString("\ufeff" + text)
	path, unresolved := filepath.EvalSymlinks(f.Name()) // as a resolver will spell it
	return path, errors.Join(err, unresolved, f.Close())
}

func (p pastedFiles) relocate(faults fault.List) fault.List {
	for _, e := range faults {
		for path, text := range p {
			if e.Problem = strings.ReplaceAll(e.Problem, path, "the pasted text"); e.File == path {
				e.Place = (&given{text: text}).placeOf(e.Place)
			}
		}
	}
	return faults
}

func (p pastedFiles) remove() {
	for path := range p {
		_ = os.Remove(path)
	}
}
