package lease

import (
	"cmp"
	"maps"
	"slices"
)

// holder is a process, the units that it can run, and those that it holds.
type holder struct {
	id           string
	listed, held []string
}

// plan returns the units that each holder should have. Every process works it out for itself, and gets the same.
// A unit moves only to a holder that lists it and has at least two fewer.
func plan(holders []holder) [][]string {
	listers := map[string][]int{}
	for i, h := range holders {
		for _, unit := range h.listed {
			listers[unit] = append(listers[unit], i)
		}
	}
	shares, free := make([][]string, len(holders)), maps.Clone(listers)
	for i, h := range holders {
		for _, unit := range slices.Sorted(slices.Values(h.held)) {
			if slices.Contains(free[unit], i) {
				shares[i] = append(shares[i], unit)
				delete(free, unit)
			}
		}
	}
	byLoad := func(a, b int) int { return len(shares[a]) - len(shares[b]) }
	// Those with the least choice go first.
	for _, unit := range slices.SortedFunc(maps.Keys(free), func(a, b string) int { return cmp.Or(len(free[a])-len(free[b]), cmp.Compare(a, b)) }) {
		to := slices.MinFunc(listers[unit], byLoad)
		shares[to] = append(shares[to], unit)
	}
	for level(shares, func(unit string) int { return slices.MinFunc(listers[unit], byLoad) }) {
	}
	return shares
}

// level offers each unit once to the lightest holder that lists it, and reports whether any moved. The
// heaviest offers first, and its latest units first, so that as little as can be stops running.
func level(shares [][]string, lightest func(unit string) int) (moved bool) {
	unoffered := make([]int, len(shares))
	for i, share := range shares {
		unoffered[i] = len(share)
	}
	for {
		from := -1
		for i := range shares {
			if unoffered[i] > 0 && (from < 0 || len(shares[i]) > len(shares[from])) {
				from = i
			}
		}
		if from < 0 {
			return moved
		}
		unoffered[from]--
		at, last := unoffered[from], len(shares[from])-1
		unit := shares[from][at]
		if to := lightest(unit); len(shares[to]) < last {
			shares[from][at] = shares[from][last]
			shares[from], shares[to], moved = shares[from][:last], append(shares[to], unit), true
		}
	}
}
