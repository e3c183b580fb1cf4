package subset

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/tieout/tieout/internal/column"
)

// mostEntries bounds a table. It shapes the number of steps, so it must never follow the memory budget.
const mostEntries = 1 << 19

// Bytes is about the most that a Searcher holds.
const Bytes = 32 << 20

// table is every subset of one size, by sum and then in order.
type table struct {
	size    int
	entries []entry
	lists   []uint16 // the members of each, by rank
	// Equal stretches of sums from least on, and where each starts among the entries.
	least  column.Int128
	shift  int
	starts []int32
}

type entry struct {
	sum   column.Int128
	rank  int32 // among the subsets in order
	first int32 // its first member
}

// tailFor returns how many members of a subset to tabulate, and the entries that takes.
func tailFor(weights, size int) (tail int, entries int64) {
	for entries = 1; tail < size/2; tail++ {
		more := entries * int64(weights-tail) / int64(tail+1)
		if more > mostEntries {
			break
		}
		entries = more
	}
	return tail, entries
}

func (t *table) members(entry int) []uint16 {
	return t.lists[int(t.entries[entry].rank)*t.size:][:t.size]
}

func (t *table) fill(weights []column.Int128, size int) {
	_, n := tailFor(len(weights), 2*size)
	t.size, t.entries, t.lists = size, column.Sized(t.entries, int(n)), column.Sized(t.lists, int(n)*size)[:0]
	t.list(len(weights), 0, make([]uint16, 0, 16))
	sumOf := func(rank int) (sum column.Int128) {
		for _, i := range t.lists[rank*size:][:size] {
			sum = sum.Add(weights[i])
		}
		return sum
	}
	most := sumOf(0)
	t.least = most
	for rank := range t.entries {
		if sum := sumOf(rank); sum.Less(t.least) {
			t.least = sum
		} else if most.Less(sum) {
			most = sum
		}
	}
	t.shift = max(0, most.Sub(t.least).BitLen()-bits.Len64(uint64(n)))
	t.starts = column.Sized(t.starts, t.stretch(most)+3)
	clear(t.starts)
	// A counting sort by stretch leaves little to compare.
	for rank := range t.entries {
		t.starts[t.stretch(sumOf(rank))+2]++
	}
	for i := 1; i < len(t.starts); i++ {
		t.starts[i] += t.starts[i-1]
	}
	for rank := range t.entries {
		e := entry{sumOf(rank), int32(rank), MostCandidates}
		if size > 0 {
			e.first = int32(t.lists[rank*size])
		}
		next := &t.starts[t.stretch(e.sum)+1]
		t.entries[*next] = e
		*next++
	}
	t.starts = t.starts[:len(t.starts)-1]
	for i, end := range t.starts[1:] {
		if stretch := t.entries[t.starts[i]:end]; len(stretch) > 1 {
			slices.SortFunc(stretch, func(a, b entry) int { return cmp.Or(a.sum.Cmp(b.sum), cmp.Compare(a.rank, b.rank)) })
		}
	}
}

// list adds, in order, the subsets that begin with chosen.
func (t *table) list(weights, from int, chosen []uint16) {
	if len(chosen) == t.size {
		t.lists = append(t.lists, chosen...)
		return
	}
	for i := from; i <= weights-t.size+len(chosen); i++ {
		t.list(weights, i+1, append(chosen, uint16(i)))
	}
}

// stretch takes a sum that is at least the least. It may return a number past the last stretch.
func (t *table) stretch(sum column.Int128) int {
	x := sum.Sub(t.least).ShiftRight(t.shift)
	if x.Hi != 0 || x.Lo > 4*mostEntries {
		return 4 * mostEntries
	}
	return int(x.Lo)
}

// seek returns the first entry with at least the given sum.
func (t *table) seek(sum column.Int128) int {
	if !t.least.Less(sum) {
		return 0
	}
	i := t.stretch(sum)
	if i >= len(t.starts)-1 {
		return len(t.entries)
	}
	from, to := int(t.starts[i]), int(t.starts[i+1])
	for from < to {
		if middle := (from + to) / 2; t.entries[middle].sum.Less(sum) {
			from = middle + 1
		} else {
			to = middle
		}
	}
	return from
}

// after returns, of the entries that have the sum of the given one, those that start after a member.
func (t *table) after(at, member int) (from, to int) {
	sum := t.entries[at].sum
	if to = at + 1; to < len(t.entries) && t.entries[to].sum == sum {
		to = t.seek(sum.Add(column.Int(1)))
	}
	if int(t.entries[to-1].first) <= member {
		return to, to
	}
	return at + sort.Search(to-at, func(i int) bool { return int(t.entries[at+i].first) > member }), to
}
