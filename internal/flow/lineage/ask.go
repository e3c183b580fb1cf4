package lineage

import (
	"fmt"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// WithFiles is With for flows that are read from their files.
func (g *Graph) WithFiles(paths []string, kinds []task.Kind) (*Graph, error) {
	outlines, from := map[string]version.Outline{}, map[string]string{}
	for _, path := range paths {
		f, err := spec.Load(path, kinds)
		if err != nil {
			return nil, err
		}
		if other := from[f.Name]; other != "" && other != path {
			return nil, &fault.Error{Place: fault.Place{File: path}, Problem: fmt.Sprintf("%s is the flow %s too", other, f.Name), Mend: "give only one of them"}
		}
		outlines[f.Name], from[f.Name] = version.OutlineOf(f), path
	}
	return g.With(outlines), nil
}

// Question asks about one thing or column, named as for Find.
type Question struct {
	Name, Column string
	// Only is "" for both directions. A Depth of 0 sets no limit.
	Only  Direction
	Depth int
}

// Trace is the answer. A direction that was not asked for is nil.
type Trace struct {
	Of         Node   `json:"of"`
	Upstream   []Link `json:"upstream,omitzero"`
	Downstream []Link `json:"downstream,omitzero"`
}

// Trace answers a question.
func (g *Graph) Trace(q Question) (*Trace, error) {
	if q.Depth < 0 {
		return nil, &fault.Error{Problem: fmt.Sprintf("the depth cannot be %d", q.Depth), Mend: "give a number of tasks, or 0 for no limit"}
	}
	start, err := g.Find(q.Name, q.Column)
	if err != nil {
		return nil, err
	}
	t := &Trace{Of: start}
	if q.Only != Downstream {
		t.Upstream = g.Walk(start, Upstream, q.Depth)
	}
	if q.Only != Upstream {
		t.Downstream = g.Walk(start, Downstream, q.Depth)
	}
	return t, nil
}

// Index is everything that the flows touch.
type Index struct {
	Things []Entry `json:"things"`
}

// Entry is a thing with its tasks, each as flow.task.
type Entry struct {
	task.Thing
	Writers []string `json:"writers"`
	Readers []string `json:"readers"`
}

// Index lists the graph's things.
func (g *Graph) Index() *Index {
	names := func(tasks []*Task) []string {
		all := []string{}
		for _, t := range tasks {
			all = append(all, t.String())
		}
		return all
	}
	index := &Index{[]Entry{}}
	for _, t := range g.Things() {
		index.Things = append(index.Things, Entry{t, names(g.Writers(t)), names(g.Readers(t))})
	}
	return index
}
