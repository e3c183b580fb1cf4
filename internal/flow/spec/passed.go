package spec

import (
	"slices"

	"github.com/tieout/tieout/internal/flow/task"
)

// passesOn has the kinds that hand on the files that they are given. Any other hands on those that it writes.
var passesOn = []string{"arrive", "backup", "validate"}

// passFiles puts, in each footprint, the files that task.NeededFiles stands for. The steps must be sorted.
func (l *loader) passFiles() {
	passed := map[*Step][]task.Thing{}
	for _, s := range l.flow.Steps {
		var given []task.Thing
		for _, n := range s.Needs {
			for _, thing := range passed[n.Step] {
				if !slices.Contains(given, thing) {
					given = append(given, thing)
				}
			}
		}
		f := &s.Footprint
		f.Reads = standIn(f.Reads, given, func(u *task.Use) *task.Thing { return &u.Thing })
		for i := range f.Derivations {
			f.Derivations[i].From = standIn(f.Derivations[i].From, given, func(c *task.Column) *task.Thing { return &c.Thing })
		}
		if !slices.Contains(passesOn, s.Kind) {
			passed[s] = filesOf(f.Writes)
		} else if passed[s] = filesOf(f.Reads); passed[s] == nil {
			passed[s] = given
		}
	}
}

func filesOf(uses []task.Use) (files []task.Thing) {
	for _, u := range uses {
		if u.Files != "" {
			files = append(files, u.Thing)
		}
	}
	return files
}

// standIn repeats each item that is about task.NeededFiles for every one of the given files.
func standIn[T any](items []T, given []task.Thing, about func(*T) *task.Thing) (all []T) {
	for _, item := range items {
		if *about(&item) != task.NeededFiles {
			all = append(all, item)
			continue
		}
		for _, *about(&item) = range given {
			all = append(all, item)
		}
	}
	return all
}
