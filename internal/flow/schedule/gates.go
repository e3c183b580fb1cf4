package schedule

import (
	"slices"

	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// unmetGate has a reader wait for the strong checks of a thing in the run that wrote it, but for any that waits for the reader.
func (r *round) unmetGate(run *Run, reader string, wrote *Run, g *graph, thing task.Thing) (*unmet, error) {
	for _, n := range g.nodes {
		if !slices.Contains(n.Footprint.Gates, thing) {
			continue
		}
		if met, err := wrote.hasSucceeded(r.Tx, n.Name); err != nil {
			return nil, err
		} else if met {
			continue
		}
		s := &search{round: r, environment: run.Environment, flows: map[string]*graph{g.Flow: g}, seen: map[spec.After]bool{}}
		if circles := s.leadsTo(spec.After{Flow: g.Flow, Task: n.Name}, spec.After{Flow: run.Flow, Task: reader}); s.err != nil || !circles {
			return waitFor(run, spec.After{Flow: g.Flow, Task: n.Name}, wrote), s.err
		}
	}
	return nil, nil
}

// search goes upstream through the flows that are in effect. It keeps its first error.
type search struct {
	*round
	environment task.Environment
	flows       map[string]*graph
	seen        map[spec.After]bool
	err         error
}

func (s *search) leadsTo(from, to spec.After) bool {
	from.At = to.At // only names count
	if from == to || s.seen[from] || s.err != nil {
		return from == to
	}
	s.seen[from] = true
	return slices.ContainsFunc(s.waitsOf(from), func(next spec.After) bool { return s.leadsTo(next, to) })
}

// waitsOf returns all that a task or a whole flow may wait for.
func (s *search) waitsOf(t spec.After) (waits []spec.After) {
	g := s.graphOf(t.Flow)
	if t.Task == "" {
		for _, n := range g.nodes {
			waits = append(waits, spec.After{Flow: t.Flow, Task: n.Name})
		}
	}
	n := g.named[t.Task]
	if n == nil {
		return waits
	}
	for _, name := range n.Needs {
		waits = append(waits, spec.After{Flow: t.Flow, Task: name})
	}
	for _, read := range n.Footprint.Reads {
		var writers []spec.After
		if read.Files == "" && s.err == nil {
			writers, s.err = version.Users(s.Tx, s.environment, read.Thing, true)
		}
		for _, w := range slices.DeleteFunc(writers, func(w spec.After) bool { return w.Flow == t.Flow }) {
			for _, other := range s.graphOf(w.Flow).nodes {
				if other.Name == w.Task || slices.Contains(other.Footprint.Gates, read.Thing) {
					waits = append(waits, spec.After{Flow: w.Flow, Task: other.Name})
				}
			}
		}
	}
	return append(waits, n.After...)
}

// graphOf is empty for a flow that is not in effect.
func (s *search) graphOf(flow string) *graph {
	if s.flows[flow] == nil && s.err == nil {
		var head *version.Head
		if head, s.err = version.HeadOf(s.Tx, s.environment, flow); head != nil && s.err == nil {
			s.flows[flow], s.err = s.graphs.get(s.Tx, flow, head.Version)
		}
	}
	if s.flows[flow] == nil {
		s.flows[flow] = new(graph)
	}
	return s.flows[flow]
}
