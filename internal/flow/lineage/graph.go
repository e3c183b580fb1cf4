// Package lineage says where data comes from and where it goes: across flows, plans and files, by table and by column.
//
// It knows only what tasks declare in their footprints, so it reads no data and reaches no server.
package lineage

import (
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// Graph is some flows, joined by what they read and write. It never changes, so goroutines may share it.
type Graph struct {
	outlines         map[string]version.Outline
	tasks            map[string][]*Task // by flow
	named            map[[2]string]*Task
	readers, writers map[task.Thing][]*Task
	into, outOf      map[task.Thing][]derivation
}

// Task is a step of some flow. One with no name stands for the whole flow, and needs all its others.
type Task struct {
	Flow string
	*version.Step
}

func (t *Task) String() string { return strings.TrimSuffix(t.Flow+"."+t.Name, ".") }

// derivation is one column's part in another. A column that is made from none has one whose from is zero.
type derivation struct {
	from, to task.Column
	by       *Task
	mixed    bool
}

// Load returns the graph of the flows that are in effect in an environment.
func Load(tx *books.Tx, e task.Environment) (*Graph, error) {
	outlines := map[string]version.Outline{}
	if err := version.InEffect(tx, e, func(v *version.Version) { outlines[v.Flow] = v.Outline }); err != nil {
		return nil, err
	}
	return New(outlines), nil
}

// New returns the graph of some flows, given by name.
func New(outlines map[string]version.Outline) *Graph {
	g := &Graph{
		outlines: outlines, tasks: map[string][]*Task{}, named: map[[2]string]*Task{},
		readers: map[task.Thing][]*Task{}, writers: map[task.Thing][]*Task{}, into: map[task.Thing][]derivation{}, outOf: map[task.Thing][]derivation{},
	}
	for _, flow := range g.Flows() {
		steps, whole := outlines[flow].Steps, new(version.Step)
		for i := range steps {
			g.add(&Task{flow, &steps[i]})
			whole.Needs = append(whole.Needs, steps[i].Name)
		}
		g.named[[2]string{flow, ""}] = &Task{flow, whole}
	}
	return g
}

// With returns the graph as it would be if some flows were put in effect. An empty outline takes its flow away.
func (g *Graph) With(changed map[string]version.Outline) *Graph {
	outlines := map[string]version.Outline{}
	maps.Copy(outlines, g.outlines)
	for flow, o := range changed {
		if outlines[flow] = o; len(o.Steps) == 0 {
			delete(outlines, flow)
		}
	}
	return New(outlines)
}

func (g *Graph) add(t *Task) {
	g.tasks[t.Flow], g.named[[2]string{t.Flow, t.Name}] = append(g.tasks[t.Flow], t), t
	note := func(users map[task.Thing][]*Task, uses []task.Use) {
		for _, u := range uses {
			if thing := plain(u.Thing); len(users[thing]) == 0 || users[thing][len(users[thing])-1] != t {
				users[thing] = append(users[thing], t)
			}
		}
	}
	note(g.readers, t.Footprint.Reads)
	note(g.writers, t.Footprint.Writes)
	for _, d := range t.Footprint.Derivations {
		to := plainColumn(d.To)
		if len(d.From) == 0 {
			g.into[to.Thing] = append(g.into[to.Thing], derivation{to: to, by: t})
		}
		for _, from := range d.From {
			if from.Unlikely {
				continue
			}
			one := derivation{plainColumn(from), to, t, d.Mixed}
			g.into[to.Thing], g.outOf[one.from.Thing] = append(g.into[to.Thing], one), append(g.outOf[one.from.Thing], one)
		}
	}
}

// plain gives one spelling to what two flows may write differently.
func plain(t task.Thing) task.Thing {
	t.Files = strings.TrimPrefix(t.Files, "./")
	return t
}

func plainColumn(c task.Column) task.Column {
	return task.Column{Thing: plain(c.Thing), Name: strings.ToLower(c.Name)}
}

// Flows returns their names, in order.
func (g *Graph) Flows() []string { return slices.Sorted(maps.Keys(g.outlines)) }

// Tasks returns those of a flow, each after all that it needs there. It is nil for an unknown flow.
func (g *Graph) Tasks(flow string) []*Task { return g.tasks[flow] }

// Task returns nil if there is none of that name.
func (g *Graph) Task(flow, name string) *Task { return g.named[[2]string{flow, name}] }

// Readers returns the tasks that read a thing.
func (g *Graph) Readers(t task.Thing) []*Task { return g.readers[plain(t)] }

// Writers returns the tasks that write a thing.
func (g *Graph) Writers(t task.Thing) []*Task { return g.writers[plain(t)] }

// Things returns all that some task reads or writes, in order.
func (g *Graph) Things() []task.Thing {
	things := slices.Concat(slices.Collect(maps.Keys(g.readers)), slices.Collect(maps.Keys(g.writers)),
		slices.Collect(maps.Keys(g.into)), slices.Collect(maps.Keys(g.outOf)))
	slices.SortFunc(things, func(a, b task.Thing) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(things)
}
