package lineage

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// Wait is an edge between two tasks.
type Wait struct {
	By, On *Task
	// At is where By asks for it. For is what it reads of On's, or is zero if the need is written.
	At  fault.Place
	For task.Thing
}

// Waits returns what a task must follow: its needs, the tasks under after:, and the other flows' tasks that write what it reads.
func (g *Graph) Waits(t *Task) (waits []Wait) {
	for _, name := range t.Needs {
		if on := g.Task(t.Flow, name); on != nil {
			waits = append(waits, Wait{By: t, On: on, At: t.At})
		}
	}
	for _, a := range t.After {
		if on := g.Task(a.Flow, a.Task); on != nil {
			waits = append(waits, Wait{By: t, On: on, At: a.At})
		}
	}
	for _, read := range t.Footprint.Reads {
		for _, on := range g.Writers(read.Thing) {
			if read.Files == "" && on.Flow != t.Flow {
				waits = append(waits, Wait{t, on, cmp.Or(read.At, t.At), read.Thing})
			}
		}
	}
	return waits
}

// Circle returns waits that lead from a task of a flow, out of that flow and back to the task, or nil if there are none.
// Two flows may wait for each other, so long as no task does for itself.
func (g *Graph) Circle(flow string) []Wait {
	var path []Wait
	onPath, done := map[*Task]int{}, map[*Task]bool{}
	var visit func(*Task) []Wait
	visit = func(t *Task) []Wait {
		onPath[t] = len(path)
		for _, w := range g.Waits(t) {
			path = append(path, w)
			if at, circles := onPath[w.On]; circles {
				circle := path[at:]
				if out := slices.IndexFunc(circle, func(w Wait) bool { return w.By.Flow == flow && w.On.Flow != flow }); out >= 0 {
					return slices.Concat(circle[out:], circle[:out])
				}
			} else if !done[w.On] {
				if circle := visit(w.On); circle != nil {
					return circle
				}
			}
			path = path[:len(path)-1]
		}
		delete(onPath, t)
		done[t] = true
		return nil
	}
	if whole := g.Task(flow, ""); whole != nil {
		return visit(whole)
	}
	return nil
}

// Affected is a task of another flow that a change may reach.
type Affected struct {
	Flow  string `json:"flow"`
	Task  string `json:"task"`
	Owner string `json:"owner,omitempty"`
	// Follows is the task or flow by which it is reached, and Reads what it takes from that, if anything.
	Follows string     `json:"follows"`
	Reads   task.Thing `json:"reads,omitzero"`
}

// Downstream returns the tasks of other flows that wait for a flow's, or read its files, however many lie between. The nearest come first.
func (g *Graph) Downstream(flow string) (affected []Affected) {
	followers := map[*Task][]Wait{}
	for _, other := range g.Flows() {
		for _, t := range append(slices.Clone(g.Tasks(other)), g.Task(other, "")) {
			for _, w := range g.Waits(t) {
				followers[w.On] = append(followers[w.On], w)
			}
		}
	}
	reached, seen := slices.Clone(g.Tasks(flow)), map[*Task]bool{}
	for _, t := range reached {
		seen[t] = true
	}
	for i := 0; i < len(reached); i++ {
		t := reached[i]
		waits := followers[t]
		for _, written := range t.Footprint.Writes {
			for _, by := range g.Readers(written.Thing) {
				waits = append(waits, Wait{By: by, On: t, For: written.Thing})
			}
		}
		for _, w := range waits {
			if seen[w.By] {
				continue
			}
			if seen[w.By], reached = true, append(reached, w.By); w.By.Name != "" {
				affected = append(affected, Affected{w.By.Flow, w.By.Name, g.outlines[w.By.Flow].Owner, t.String(), w.For})
			}
		}
	}
	return affected
}
