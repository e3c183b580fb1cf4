package sink

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
)

// Step is a Truncate, or else rows of one schema that all go or are all stored.
type Step []*change.Change

// Net returns steps that leave a copy as the changes would. Between
// truncations it keeps only each row's last change, and puts the deletes first.
func Net(changes []change.Change) (steps []Step) {
	for len(changes) > 0 {
		end := slices.IndexFunc(changes, func(c change.Change) bool { return c.Op == change.Truncate })
		if end < 0 {
			return append(steps, lastOfEach(changes)...)
		}
		steps = append(append(steps, lastOfEach(changes[:end])...), Step{&changes[end]})
		changes = changes[end+1:]
	}
	return steps
}

func lastOfEach(changes []change.Change) []Step {
	type identity struct{ table, namespace, key string }
	seen := make(map[identity]struct{}, len(changes))
	var deleted, stored []Step
	for i := len(changes) - 1; i >= 0; i-- {
		c, known := &changes[i], len(seen)
		if seen[identity{c.Schema.Table, c.Namespace, column.String(c.Key)}] = struct{}{}; len(seen) == known {
			continue
		}
		steps := &stored
		if c.Op == change.Delete {
			steps = &deleted
		}
		at := slices.IndexFunc(*steps, func(s Step) bool { return s[0].Schema == c.Schema })
		if at < 0 {
			at, *steps = len(*steps), append(*steps, nil)
		}
		(*steps)[at] = append((*steps)[at], c)
	}
	// In their first order, rising keys fill an index from its end.
	for _, steps := range [][]Step{deleted, stored} {
		slices.Reverse(steps)
		for _, step := range steps {
			slices.Reverse(step)
		}
	}
	return append(deleted, stored...)
}
