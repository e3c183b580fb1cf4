package spec_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

// touch reads and writes tables, and may have a file of its own and a path.
type touch struct{ footprint task.Footprint }

func (t touch) Footprint() task.Footprint          { return t.footprint }
func (touch) Run(context.Context, *task.Run) error { return nil }

var touching = []task.Kind{{Name: "touch", Read: func(s *task.Source) task.Task {
	var t touch
	m := s.Settings(s.Node, "touch", "writes", "reads", "file", "path", "checks")
	for key, uses := range map[string]*[]task.Use{"writes": &t.footprint.Writes, "reads": &t.footprint.Reads} {
		if name := s.Label(m.Get(key), key); name != "" {
			*uses = []task.Use{{Thing: task.Thing{Table: task.Table{Connection: task.Warehouse, Name: name}}, At: s.Place(m.Get(key))}}
		}
	}
	if name := s.Label(m.Get("file"), "file"); name != "" {
		if _, err := s.Resolver.Path(filepath.Join(s.Dir, name), false); err != nil {
			s.FailWith(m.Get("file"), err)
		}
	}
	if name := s.Label(m.Get("checks"), "checks"); name != "" {
		t.footprint.Gates = []task.Thing{{Table: task.Table{Connection: task.Warehouse, Name: name}}}
		t.footprint.Reads = append(t.footprint.Reads, task.Use{Thing: t.footprint.Gates[0]})
	}
	s.Text(m.Get("path"), "path")
	return t
}}}

func TestTasksFollowWhatTheyRead(t *testing.T) {
	f, err := tasktest.Load(t, touching, `flow: night
defaults: {retries: 2}
tasks:
  last: {touch: {reads: b}, needs: other, retries: 0}
  middle: {touch: {reads: a, writes: b, file: sql/b.sql}}
  first: {touch: {writes: a, reads: a}}
  other: {touch: c}
`, "sql/b.sql", "select 1", "unused.sql", "")
	if err != nil {
		t.Fatal(err)
	}
	var order []string
	for _, s := range f.Steps {
		order = append(order, s.Name)
	}
	if got := strings.Join(append(order, f.Files...), " "); got != "other first middle last flow.yaml sql/b.sql" {
		t.Error(got)
	}
	if f.Step("last").Retries != 0 || f.Step("first").Retries != 2 {
		t.Error("the defaults were not applied")
	}
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	for tasks, want := range map[string]string{
		"a: {touch: {writes: x, reads: y}}\n  b: {touch: {writes: y, reads: x}}": "flow.yaml:4:33: the tasks wait for each other in a circle: a needs b needs a, which writes table x",
		"a: {touch: x}\n  b: {touch: x}":                                         "flow.yaml:4:14: table x is written by both a and b",
		"load: {touch: x}\n  b: {touch: y, needs: lood}":                         `flow.yaml:4:24: the flow has no task "lood"; did you mean "load"?`,
		"a: {touch: x, needs: 'b, c'}":                                           "between brackets",
		"a: {touch: x, depends_on: b}":                                           `flow.yaml:3:17: the task a has no key "depends_on"; write needs:`,
		"a: {touch: x}\nafter: billing":                                          `flow.yaml:4:1: a flow has no key "after"; put after: on the first tasks`,
		"a: {touch: x}\n  b: {touch: y, after: a}":                               "a is a task of this one; write needs:",
		`a: {touch: {path: "in/{{ ds }}.csv"}}`:                                  `"{{ ds }}" is not a placeholder here; write {date}`,
		`a: {touch: {path: "in/${date}.csv"}}`:                                   `"${date}" is not a placeholder`,
		`a: {touch: {path: "in/$(date +%F).csv"}}`:                               `"$(date +%F)" is not a placeholder`,
		"a: {retries: 1}":                                                        "flow.yaml:3:3: the task a does not say what to do",
		"a: {touch: x, each: partition}":                                         "the flow has no partitions",
		`a: {touch: {path: "{partition}"}}`:                                      "add each: partition",
		`a: {touch: {path: "{dat}.csv"}}`:                                        `the flow has no parameter "dat"; did you mean "date"?`,
		"a: {touch: {file: ../elsewhere.sql}}":                                   "it lies outside the flow's folder",
	} {
		if _, err := tasktest.Load(t, touching, "flow: night\ntasks:\n  "+tasks); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", tasks, err)
		}
	}
}

func TestReadersFollowACheck(t *testing.T) {
	for tasks, want := range map[string]string{
		"use: {touch: {reads: a}}\n  make: {touch: {writes: a, reads: a}}\n  check: {touch: {checks: a}}": "make check<make use<make<check",
		"one: {touch: {checks: a, reads: b}}\n  two: {touch: {checks: b, reads: a}}":                      "one two<one",
		// The check compares a with b, which is made from a.
		"sum: {touch: {reads: a, writes: b}}\n  send: {touch: {reads: b}}\n  check: {touch: {checks: a, reads: b}}": "sum check<sum send<sum<check",
	} {
		f, err := tasktest.Load(t, touching, "flow: night\ntasks:\n  "+tasks)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, s := range f.Steps {
			got += " " + s.Name
			for _, n := range s.Needs {
				got += "<" + n.Step.Name
			}
		}
		if got[1:] != want {
			t.Errorf("got%s, want %s", got, want)
		}
	}
}
