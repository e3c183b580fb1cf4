package release

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/lineage"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// Past these, a reviewer is asked to look.
const (
	muchMemory  = 16 << 30
	manyRetries = 10
	longTimeout = 24 * time.Hour
	wideFanOut  = 32
)

type lints []task.Lint

func (l *lints) add(rule string, at fault.Place, mend, format string, args ...any) {
	*l = append(*l, task.Lint{Rule: rule, Error: fault.Error{Place: at, Problem: fmt.Sprintf(format, args...), Mend: mend}})
}

// sorted is never nil, and says each thing once.
func (l lints) sorted() []task.Lint {
	all := append([]task.Lint{}, l...)
	slices.SortStableFunc(all, func(a, b task.Lint) int {
		return cmp.Or(comparePlaces(a.Place, b.Place), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Problem, b.Problem))
	})
	return slices.CompactFunc(all, func(a, b task.Lint) bool { return a.Place == b.Place && a.Rule == b.Rule && a.Problem == b.Problem })
}

// forSteps makes one finding of all the steps that have a fault, since defaults: often gives it to every one.
func (l *lints) forSteps(f *spec.Flow, rule, problem, mend string, has func(*spec.Step) bool) {
	var names []string
	var at fault.Place
	for _, s := range f.Steps {
		if has(s) {
			names, at = append(names, s.Name), cmp.Or(at, s.At)
		}
	}
	if names != nil {
		l.add(rule, at, mend, "%s: %s", problem, figures.Few(names))
	}
}

func placeOf(f *spec.Flow) fault.Place { return fault.Place{File: filepath.Join(f.Dir, f.File)} }

// lintAlone finds what needs no other flow.
func lintAlone(f *spec.Flow) (l lints) {
	for _, s := range f.Steps {
		l = append(l, s.Footprint.Lints...)
	}
	l.resources(f)
	l.parallelism(f)
	l.naming(f)
	l.care(f)
	l.partitionFilters(lineage.New(map[string]version.Outline{f.Name: version.OutlineOf(f)}), f)
	return l
}

func (l *lints) resources(f *spec.Flow) {
	l.forSteps(f, "no_timeout", "a task that hangs would keep its place for ever", "set timeout:, as under defaults:", func(s *spec.Step) bool { return s.Timeout == 0 })
	l.forSteps(f, "long_timeout", "one attempt may run for more than a day", "shorten timeout:", func(s *spec.Step) bool { return s.Timeout > longTimeout })
	l.forSteps(f, "much_memory", "a task asks for more than "+humanize.IBytes(muchMemory), "lower memory:, or check that the machine has it",
		func(s *spec.Step) bool { return s.Memory > muchMemory })
	l.forSteps(f, "many_retries", fmt.Sprintf("more than %d retries put off the news of a failure", manyRetries), "lower retries:",
		func(s *spec.Step) bool { return s.Retries > manyRetries })
	l.forSteps(f, "hasty_retries", "retries follow at once, before a fault can pass", "set retry_after: to a second or more",
		func(s *spec.Step) bool { return s.Retries > 0 && s.RetryAfter < time.Second })
	l.forSteps(f, "core_priority", "core work takes the places that are reserved for it", "keep core for what others wait on",
		func(s *spec.Step) bool { return s.Priority == spec.Core })
}

func (l *lints) parallelism(f *spec.Flow) {
	fansOut := slices.ContainsFunc(f.Steps, func(s *spec.Step) bool { return s.Each })
	switch n := len(f.Partitions); {
	case n > 0 && !fansOut:
		l.add("unused_partitions", placeOf(f), "add each: partition to a task, or remove them", "the flow has partitions, but no task runs for each")
	case n > wideFanOut && f.Parallel == 0:
		l.add("wide_fan_out", placeOf(f), "set parallel:", "%d partitions may all work at once, and fill the workspace's queue", n)
	case n > 1 && f.Parallel == 1:
		l.add("serial_partitions", placeOf(f), "raise parallel:, unless that is meant", "its %d partitions work one at a time", n)
	}
}

var (
	tableName = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}0-9_]*$`)
	draftName = regexp.MustCompile(`(?i)(^|[_-])(te?mp|test|bak|old|copy|untitled|v[0-9]+|20[0-9]{6})$|^(te?mp|test|bak)[_-]`)
)

func (l *lints) naming(f *spec.Flow) {
	const mend = "name it for what it holds or does"
	if draftName.MatchString(f.Name) {
		l.add("draft_name", placeOf(f), mend, "the flow %s is named like a draft", f.Name)
	}
	for _, s := range f.Steps {
		for _, w := range s.Footprint.Writes {
			t, at := w.Table, cmp.Or(w.At, s.At)
			switch {
			case t.Name == "":
			case !tableName.MatchString(t.Name):
				l.add("table_name", at, "use lower-case letters, digits and _", "the name of %s must be quoted wherever it is used", w.Thing)
			case draftName.MatchString(t.Name):
				l.add("draft_name", at, mend, "%s is named like a draft, or for one date", w.Thing)
			case t.Connection == task.Warehouse && (t.Schema == "" || t.Schema == "main"):
				l.add("no_schema", at, "put it in one, as in dw."+t.Name, "%s has no schema to say which layer it is of", w.Thing)
			}
		}
	}
}

func (l *lints) care(f *spec.Flow) {
	if f.Timing.Cron != "" && f.Timing.Zone == "" {
		l.add("no_timezone", placeOf(f), "add timezone:, even if it is UTC", "the schedule and its business dates go by UTC")
	}
	if f.Timing.Cron != "" || len(f.Timing.Triggers) > 0 {
		l.forSteps(f, "no_alert", "the flow starts by itself, and nobody would hear of a failure", "set alert:, as under defaults:",
			func(s *spec.Step) bool { return len(s.Watching.Alert) == 0 })
	}
	if f.Owner == "" {
		l.add("no_owner", placeOf(f), "add owner:", "the flow does not say who answers for it")
	}
	l.forSteps(f, "command", "nothing is known of the tables and files that a program touches", "read the command as closely as code",
		func(s *spec.Step) bool { return s.Footprint.Command })
}

func (l *lints) partitionFilters(g *lineage.Graph, f *spec.Flow) {
	for _, s := range f.Steps {
		for _, read := range s.Footprint.Reads {
			for _, producer := range g.Writers(read.Thing) {
				for _, w := range producer.Footprint.Writes {
					if w.Thing == read.Thing && len(w.Partition) > 0 && !sharesName(w.Partition, read.Filtered) {
						l.add("no_partition_filter", cmp.Or(read.At, s.At), "restrict "+figures.Few(w.Partition)+", unless the whole history is meant",
							"%s reads every partition of %s, which %s writes by %s", s.Name, read.Thing, producer, figures.Few(w.Partition))
					}
				}
			}
		}
	}
}
