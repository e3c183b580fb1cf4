package workcopy

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/release"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/yamledit"
)

// Draft is as much as can be made of a flow while it is being edited, whatever its errors.
type Draft struct {
	File   string         `json:"file" doc:"The name of the flow's own"`
	Tasks  []Task         `json:"tasks"`
	Errors fault.List     `json:"errors"`
	Lints  []task.Lint    `json:"lints"`
	Slots  []release.Slot `json:"slots,omitempty" doc:"The next three of its schedule"`
	// These are known only if there are no errors.
	Version int64 `json:"version,omitempty" doc:"The one that has exactly these files"`
	Tried   bool  `json:"tried" doc:"A trial of that version has succeeded"`
}

// Task is one in a graph.
type Task struct {
	Name       string   `json:"name"`
	Kind       string   `json:"kind"`
	Partitions int      `json:"partitions,omitempty" doc:"How many it runs for, if it runs for each"`
	Needs      []Need   `json:"needs"`
	After      []string `json:"after,omitempty" doc:"Other flows, or flow.task, that it waits for"`
	Reads      []string `json:"reads,omitempty"`
	Writes     []string `json:"writes,omitempty"`
	Errors     []int    `json:"errors,omitempty" doc:"The indexes of those that are in its settings or its files"`
}

// Need is a task that another follows.
type Need struct {
	Task string `json:"task"`
	For  string `json:"for,omitempty" doc:"What is read of it, if the need is automatic and not written under needs"`
}

// Draft reads the files, and reaches no database but the books.
func (s *Snapshot) Draft(ctx context.Context, session books.Session) (*Draft, error) {
	f, err := s.sketch()
	if f == nil || err != nil && fault.In(err) == nil {
		return nil, err
	}
	d := &Draft{File: s.File, Tasks: tasksOf(f), Errors: append(fault.List{}, fault.In(err)...), Lints: []task.Lint{}}
	if err != nil {
		d.blame(s.text())
		return d, nil
	}
	checked, err := release.CheckAlone(f)
	if err != nil {
		return nil, s.Explain(err)
	}
	s.shortenLints(checked.Lints)
	d.Lints, d.Slots = checked.Lints, checked.Slots
	d.Version, d.Tried, err = standing(ctx, session, f)
	return d, s.Explain(err)
}

func (s *Snapshot) text() string {
	content, _ := os.ReadFile(s.path(s.File)) // reading the flow reports one that cannot be read
	return string(content)
}

// Circle returns the first error that is one, or nil.
func (d *Draft) Circle() error {
	if at := slices.IndexFunc(d.Errors, func(e *fault.Error) bool { return errors.Is(e, spec.ErrCircle) }); at >= 0 {
		return d.Errors[at]
	}
	return nil
}

func tasksOf(f *spec.Flow) []Task {
	tasks := []Task{}
	for _, s := range f.Steps {
		if s.Name == "" {
			continue
		}
		t := Task{Name: s.Name, Kind: s.Kind, Needs: []Need{}, Reads: things(s.Footprint.Reads), Writes: things(s.Footprint.Writes)}
		if s.Each {
			t.Partitions = len(f.Partitions)
		}
		for _, n := range s.Needs {
			if t.Needs = append(t.Needs, Need{Task: n.Step.Name}); n.For != (task.Thing{}) {
				t.Needs[len(t.Needs)-1].For = n.For.String()
			}
		}
		for _, a := range s.After {
			t.After = append(t.After, strings.TrimSuffix(a.Flow+"."+a.Task, "."))
		}
		tasks = append(tasks, t)
	}
	return tasks
}

func things(uses []task.Use) (names []string) {
	for _, u := range uses {
		if !slices.Contains(names, u.String()) {
			names = append(names, u.String())
		}
	}
	return names
}

// blame gives each task the errors in its lines, and in the files that it names.
func (d *Draft) blame(text string) {
	root, err := yamledit.Parse(text)
	if err != nil || root.Get("tasks") == nil {
		return
	}
	starts := slices.Concat(root.Items, root.Get("tasks").Items)
	for i, t := range d.Tasks {
		n, end := root.Get("tasks").Get(t.Name), math.MaxInt
		if n == nil {
			continue
		}
		for _, other := range starts {
			if other.Line > n.Line {
				end = min(end, other.Line)
			}
		}
		for number, e := range d.Errors {
			if e.File == d.File && int(e.Line) >= n.Line && int(e.Line) < end || e.File != d.File && mentions(n, e.File) {
				d.Tasks[i].Errors = append(d.Tasks[i].Errors, number)
			}
		}
	}
}

func mentions(n *yamledit.Node, file string) bool {
	return file != "" && n.String() == file || slices.ContainsFunc(n.Items, func(item *yamledit.Node) bool { return mentions(item, file) })
}
