package spec

import (
	"slices"

	"github.com/tieout/tieout/internal/flow/task"
)

// wireGates has whatever reads a checked table follow the check. A reader that the check itself
// waits for cannot, so what that one writes is held back instead, and is added to the check's Gates.
func (l *loader) wireGates() {
	readers := map[task.Thing][]*Step{}
	for _, s := range l.flow.Steps {
		for _, read := range s.Footprint.Reads {
			readers[read.Thing] = append(readers[read.Thing], s)
		}
	}
	for _, check := range l.flow.Steps {
		f := &check.Footprint
		if f.Gates == nil {
			continue
		}
		before := map[*Step]bool{}
		check.addWithNeeds(before)
		for i := 0; i < len(f.Gates); i++ {
			for _, s := range readers[f.Gates[i]] {
				if before[s] {
					for _, w := range s.Footprint.Writes {
						if w.Files == "" && !slices.Contains(f.Gates, w.Thing) {
							f.Gates = append(f.Gates, w.Thing)
						}
					}
				} else if !slices.ContainsFunc(s.Needs, func(n Need) bool { return n.Step == check }) {
					s.Needs = append(s.Needs, Need{check, s.At, f.Gates[i]})
				}
			}
		}
	}
}

// addWithNeeds adds the step and all that it follows, at any distance.
func (s *Step) addWithNeeds(set map[*Step]bool) {
	if !set[s] {
		set[s] = true
		for _, n := range s.Needs {
			n.Step.addWithNeeds(set)
		}
	}
}
