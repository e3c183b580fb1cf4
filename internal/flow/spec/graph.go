package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/recon/plan"
)

// ErrCircle is the cause of a fault about tasks that wait for each other.
var ErrCircle = errors.New("a circle")

// wire gives the steps their needs, and puts them in order.
func (l *loader) wire(written map[*Step]*plan.Node) {
	named := map[string]*Step{}
	for _, s := range l.flow.Steps {
		named[s.Name] = s
	}
	producers := l.producers()
	for _, s := range l.flow.Steps {
		needed := map[*Step]bool{}
		need := func(n Need) {
			if !needed[n.Step] {
				needed[n.Step], s.Needs = true, append(s.Needs, n)
			}
		}
		for _, item := range l.List(written[s], "needs", mostTasks) {
			if name := l.Label(item, "an entry of needs"); named[name] != nil {
				need(Need{Step: named[name], At: l.Place(item)})
			} else if strings.Contains(name, ",") {
				l.Fail(item, fault.Quote(name)+" holds a comma", "write a list between brackets, as in [a, b]")
			} else if name != "" {
				l.Fail(item, "the flow has no task "+fault.Quote(name), cmp.Or(fault.DidYouMean(name, slices.Sorted(maps.Keys(named))), "name one of its tasks, or another flow's under after:"))
			}
		}
		for _, a := range s.After {
			if other := named[a.Flow]; other != nil && other != s && a.Task == "" && a.Flow != l.flow.Name {
				l.Report(&fault.Error{Place: a.At, Problem: "after: is for other flows, and " + a.Flow + " is a task of this one", Mend: "write needs:, or if a flow of that name is meant, rename the task"})
			}
		}
		for _, read := range s.Footprint.Reads {
			if p := producers[read.Thing]; p != nil && p != s { // a task may read earlier dates of its own table
				need(Need{p, cmp.Or(read.At, s.At), read.Thing})
			}
		}
	}
	l.wireGates()
	l.sort()
	l.passFiles()
}

// producers leaves out files, of which one folder may have several writers.
func (l *loader) producers() map[task.Thing]*Step {
	producers := map[task.Thing]*Step{}
	for _, s := range l.flow.Steps {
		for _, w := range s.Footprint.Writes {
			if other := producers[w.Thing]; w.Files == "" && other == nil {
				producers[w.Thing] = s
			} else if w.Files == "" && other != s {
				l.Report(&fault.Error{
					Place: cmp.Or(w.At, s.At), Problem: fmt.Sprintf("%s is written by both %s and %s", w.Thing, other.Name, s.Name),
					Mend: "give it one producer, or write each part by partition from a task with each: partition",
				})
			}
		}
	}
	return producers
}

// sort keeps the file's order where it can, and reports each circle once.
func (l *loader) sort() {
	var sorted, path []*Step
	onPath, done := map[*Step]int{}, map[*Step]bool{}
	var visit func(s *Step)
	visit = func(s *Step) {
		onPath[s], path = len(path), append(path, s)
		for _, n := range s.Needs {
			if at, circles := onPath[n.Step]; circles {
				l.reportCircle(path[at:], n)
			} else if !done[n.Step] {
				visit(n.Step)
			}
		}
		delete(onPath, s)
		done[s], path, sorted = true, path[:len(path)-1], append(sorted, s)
	}
	for _, s := range l.flow.Steps {
		if !done[s] {
			visit(s)
		}
	}
	l.flow.Steps = sorted
}

func (l *loader) reportCircle(circle []*Step, closing Need) {
	var names []string
	for _, s := range circle {
		names = append(names, s.Name)
	}
	problem := "the tasks wait for each other in a circle: " + strings.Join(append(names, circle[0].Name), " needs ")
	if closing.For != (task.Thing{}) {
		problem += ", which writes " + closing.For.String()
	}
	l.Report(&fault.Error{Place: closing.At, Problem: problem, Mend: "take one of those needs away", Cause: ErrCircle})
}
