package records

import (
	"sort"
	"sync"
)

// numbering gives each record a number of its own: its line, plus the records
// so far that were not the first on theirs.
type numbering struct {
	line, nth int64 // of the latest record
	shared    int64

	mu      sync.RWMutex
	crowded []crowdedLine
}

type crowdedLine struct{ first, line, records int64 }

func (n *numbering) next(line int64) int64 {
	if line > n.line || n.nth == 0 {
		n.line, n.nth = line, 1
		return line + n.shared
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.nth == 1 {
		n.crowded = append(n.crowded, crowdedLine{first: n.line + n.shared, line: n.line})
	}
	n.nth++
	n.shared++
	n.crowded[len(n.crowded)-1].records = n.nth
	return n.line + n.shared
}

// Locate makes a table a format.Locator.
func (n *numbering) Locate(number int64) (line, nth int64) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	i := sort.Search(len(n.crowded), func(i int) bool { return n.crowded[i].first > number }) - 1
	if i < 0 {
		return number, 1
	}
	c := n.crowded[i]
	past := number - c.first
	if past < c.records {
		return c.line, past + 1
	}
	return c.line + past - (c.records - 1), 1
}
