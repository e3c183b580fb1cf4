package lineage

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/flow/task"
)

// Node is a thing, or one column of it.
type Node struct {
	task.Thing
	Column string `json:"column,omitempty"`
}

func (n Node) String() string {
	switch n.Column {
	case "":
		return n.Thing.String()
	case task.AllColumns:
		return n.Thing.String() + ", any column"
	}
	return n.Thing.String() + ", column " + n.Column
}

// Link is one task's taking data from one node to another. From is zero if the task reads nothing for it, and To if it writes nothing of it.
type Link struct {
	From Node   `json:"from,omitzero"`
	To   Node   `json:"to,omitzero"`
	Flow string `json:"flow"`
	Task string `json:"task"`
	Kind string `json:"kind"`
	// Depth is 1 for a link of the node that was asked about.
	Depth int `json:"depth"`
	// More says that the depth asked for hides further links.
	More bool `json:"more,omitempty"`
}

// Direction is a way to go from a node.
type Direction string

// The directions.
const (
	Upstream   Direction = "upstream"
	Downstream Direction = "downstream"
)

func (l Link) ends(d Direction) (near, far Node) {
	if d == Upstream {
		return l.To, l.From
	}
	return l.From, l.To
}

// Walk returns the links that can be reached from a node, each once and the nearest first. A depth of 0 sets no limit.
func (g *Graph) Walk(start Node, d Direction, depth int) []Link {
	links := append([]Link{}, g.links(start, d, 1)...)
	seen := map[Node]bool{start: true, {}: true}
	for i := 0; i < len(links); i++ {
		if _, far := links[i].ends(d); !seen[far] {
			seen[far] = true
			if next := g.links(far, d, links[i].Depth+1); links[i].Depth == depth {
				links[i].More = len(next) > 0
			} else {
				links = append(links, next...)
			}
		}
	}
	return links
}

func (g *Graph) links(n Node, d Direction, depth int) (links []Link) {
	added := map[Link]bool{}
	add := func(by *Task, far Node) {
		l := Link{From: n, To: far, Flow: by.Flow, Task: by.Name, Kind: by.Kind, Depth: depth}
		if d == Upstream {
			l.From, l.To = far, n
		}
		if !added[l] {
			added[l], links = true, append(links, l)
		}
	}
	switch {
	case n.Column != "" && d == Upstream:
		g.columnsBefore(n, add)
	case n.Column != "":
		g.columnsAfter(n, add)
	case d == Upstream:
		for _, t := range g.Writers(n.Thing) {
			addEach(t, t.Footprint.Reads, "", add)
		}
	default:
		for _, t := range g.Readers(n.Thing) {
			addEach(t, t.Footprint.Writes, "", add)
		}
	}
	return links
}

func addEach(t *Task, uses []task.Use, column string, add func(*Task, Node)) {
	if len(uses) == 0 {
		add(t, Node{})
	}
	for _, u := range uses {
		add(t, Node{plain(u.Thing), column})
	}
}

func (g *Graph) columnsBefore(n Node, add func(*Task, Node)) {
	feeding, named := g.feeding(task.Column{Thing: n.Thing, Name: n.Column}), map[*Task]bool{}
	for _, d := range feeding {
		named[d.by] = named[d.by] || d.to.Name == n.Column && n.Column != task.AllColumns
	}
	for _, d := range feeding {
		if d.to.Name == n.Column || !named[d.by] { // a column that a task names does not also come by its star
			add(d.by, Node{d.from.Thing, d.from.Name})
		}
	}
	for _, t := range g.Writers(n.Thing) {
		if len(t.Footprint.Derivations) == 0 { // it does not say, so any that it reads may go into it
			addEach(t, t.Footprint.Reads, task.AllColumns, add)
		}
	}
}

func (g *Graph) columnsAfter(n Node, add func(*Task, Node)) {
	passed := map[*Task]bool{}
	for _, d := range g.fed(task.Column{Thing: n.Thing, Name: n.Column}) {
		passed[d.by] = true
		add(d.by, Node{d.to.Thing, d.to.Name})
	}
	for _, t := range g.Readers(n.Thing) {
		switch {
		case passed[t] || !t.MayRead(n.Thing, n.Column):
		case len(t.Footprint.Derivations) == 0:
			addEach(t, t.Footprint.Writes, task.AllColumns, add)
		default:
			add(t, Node{}) // as in a filter or a join
		}
	}
}

// MayRead reports whether the task reads a column of a thing, or does not say which.
func (t *Task) MayRead(thing task.Thing, column string) bool {
	return slices.ContainsFunc(t.Footprint.Reads, func(u task.Use) bool {
		return plain(u.Thing) == plain(thing) &&
			(len(u.Columns) == 0 || slices.ContainsFunc(u.Columns, func(name string) bool { return covers(strings.ToLower(name), column) }))
	})
}
