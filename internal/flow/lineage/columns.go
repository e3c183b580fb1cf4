package lineage

import (
	"slices"

	"github.com/tieout/tieout/internal/flow/task"
)

// Sources returns every column whose values may go into a column's, however many tasks lie between, the nearest first.
// Names are in lower case. task.AllColumns, given or returned, stands for any column of its thing.
//
// It errs towards too many, since masks rest on it: a star is taken to pass on a column even if the task also names one so.
func (g *Graph) Sources(c task.Column) []task.Column {
	found := []task.Column{plainColumn(c)}
	seen := map[task.Column]bool{found[0]: true, {}: true}
	for i := 0; i < len(found); i++ {
		for _, d := range g.feeding(found[i]) {
			if !seen[d.from] {
				seen[d.from], found = true, append(found, d.from)
			}
		}
	}
	return found[1:]
}

func (d derivation) passesAll() bool {
	return d.from.Name == task.AllColumns && d.to.Name == task.AllColumns && !d.mixed
}

func covers(a, b string) bool { return a == b || a == task.AllColumns || b == task.AllColumns }

// feeding returns the derivations into a column. One that passes all on has that column's name at its far end.
func (g *Graph) feeding(c task.Column) (found []derivation) {
	for _, d := range g.into[c.Thing] {
		if covers(d.to.Name, c.Name) {
			if d.passesAll() {
				d.from.Name = c.Name
			}
			found = append(found, d)
		}
	}
	return found
}

// fed is the same, downstream.
func (g *Graph) fed(c task.Column) (found []derivation) {
	for _, d := range g.outOf[c.Thing] {
		if covers(d.from.Name, c.Name) {
			if d.passesAll() {
				d.to.Name = c.Name
			}
			found = append(found, d)
		}
	}
	return found
}

// Columns returns those of a thing that some task names, in order. It is complete only if the thing's writers name all that they write.
func (g *Graph) Columns(t task.Thing) (names []string, complete bool) {
	t = plain(t)
	for _, d := range g.into[t] {
		names = append(names, d.to.Name)
	}
	complete = len(names) > 0 && !slices.Contains(names, task.AllColumns)
	if !complete {
		for _, d := range g.outOf[t] {
			names = append(names, d.from.Name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == task.AllColumns }), complete
}
