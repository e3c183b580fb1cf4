package pairing

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/column"
)

// chainPairs is the most pairs that a chain reorders at once. Like windowLoad,
// it shapes results and so is fixed.
var chainPairs = 1 << 16

// chain passes align's pairs on so that, of two alike rows, the earlier has the
// earlier partner. align gives them partners in order of value instead.
//
// It gathers pairs for as long as each shares a value with the one before, and
// then swaps partners among alike rows only, which changes no distance.
type chain struct {
	p      *Pairer
	values [2]column.Int128 // of the latest pair
	runs   [2][]int32       // where each run of alike rows starts
	lefts  []chainRow
	rights []candidate
	pairs  [][2]int32
	quotas [][3]quota // for each left run
}

type chainRow struct {
	order     int64
	pair, run int32
}

// quota is how many more partners a left run takes from a right run.
type quota struct{ run, rows int32 }

// pairLarge pairs a set too large for the exact solver.
func (p *Pairer) pairLarge(set *block) {
	p.chain.p = p
	p.align(set, &p.chain)
	p.chain.flush()
}

// Pair takes the next pair along the lines.
func (c *chain) Pair(left, right int) {
	l, r := c.p.lines[leftSide].at(left), c.p.lines[rightSide].at(right)
	values := [2]column.Int128{l.Value, r.Value}
	if l.Value != c.values[leftSide] && r.Value != c.values[rightSide] || len(c.pairs) == chainPairs {
		c.flush()
	}
	n := int32(len(c.pairs))
	for side := range values {
		if n == 0 || values[side] != c.values[side] {
			c.runs[side] = append(c.runs[side], n)
		}
	}
	c.values = values
	c.lefts = append(c.lefts, chainRow{l.Order, n, int32(len(c.runs[leftSide]) - 1)})
	c.rights = append(c.rights, candidate{right, r.Order})
	c.pairs = append(c.pairs, [2]int32{int32(left), int32(right)})
}

func (c *chain) flush() {
	if len(c.runs[leftSide]) > 1 || len(c.runs[rightSide]) > 1 {
		c.setQuotas()
		c.deal()
	}
	for _, pair := range c.pairs {
		c.p.sink.Pair(int(pair[leftSide]), int(pair[rightSide]))
	}
	c.runs[leftSide], c.runs[rightSide] = c.runs[leftSide][:0], c.runs[rightSide][:0]
	c.lefts, c.rights, c.pairs = c.lefts[:0], c.rights[:0], c.pairs[:0]
}

// setQuotas counts each left run's partners. It can share only its first and
// last right runs with others, so those between are sorted into one.
func (c *chain) setQuotas() {
	for side := range c.runs {
		c.runs[side] = append(c.runs[side], int32(len(c.pairs)))
	}
	lefts, rights := c.runs[leftSide], c.runs[rightSide]
	c.quotas = c.quotas[:0]
	first := int32(0)
	for i, from := range lefts[:len(lefts)-1] {
		to := lefts[i+1]
		for rights[first+1] <= from {
			first++
		}
		last := first
		for rights[last+1] < to {
			last++
		}
		firstEnd := min(rights[first+1], to)
		lastStart := max(rights[last], firstEnd)
		slices.SortFunc(c.rights[firstEnd:lastStart], func(a, b candidate) int { return cmp.Compare(a.order, b.order) })
		c.quotas = append(c.quotas, [3]quota{
			{first, firstEnd - from}, {first + 1, lastStart - firstEnd}, {last, to - lastStart},
		})
		first = last
	}
}

// deal gives each left row, in file order, the earliest row that its quotas allow.
func (c *chain) deal() {
	slices.SortFunc(c.lefts, func(a, b chainRow) int { return cmp.Compare(a.order, b.order) })
	heads := c.runs[rightSide]
	for _, left := range c.lefts {
		var best *quota
		for k := range c.quotas[left.run] {
			q := &c.quotas[left.run][k]
			if q.rows > 0 && (best == nil || c.rights[heads[q.run]].order < c.rights[heads[best.run]].order) {
				best = q
			}
		}
		c.pairs[left.pair][rightSide] = int32(c.rights[heads[best.run]].row)
		heads[best.run]++
		best.rows--
	}
}
