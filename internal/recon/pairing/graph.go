package pairing

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
)

// graph is one connected set of a window, with its rows numbered from 0. A
// right row's number is in its slot of the window.
type graph struct {
	nodes [2][]node
	flags gap    // the bitwise or of every edge's gap
	level bool   // every edge has the same gap
	ahead future // its spare falls as rows past the frontier are taken

	again     batch
	distances []column.Int128 // of every edge, when gaps cannot hold them
	bids      []bid
	queue     []int32
	partners  []int32
}

type node struct {
	order     int64
	signature uint64 // equal in rows that are alike
	id        int32  // a left row's index in the window; a right row's position
	mate      int32
	depth     int32
}

// edges returns the candidates of a graph's left row, as positions, and their gaps.
func (p *Pairer) edges(left int) ([]int32, []gap) {
	w := &p.window
	row := &w.lefts[p.graph.nodes[leftSide][left].id]
	return w.rights[row.from:row.to], w.gaps[row.from:row.to]
}

// gapBetween returns the gap of two rows of the graph, if they are candidates.
func (p *Pairer) gapBetween(left, right int32) (gap, bool) {
	rights, gaps := p.edges(int(left))
	if k, found := slices.BinarySearch(rights, p.graph.nodes[rightSide][right].id); found {
		return gaps[k], true
	}
	return 0, false
}

func (g *graph) join(left, right int32) {
	r := &g.nodes[rightSide][right]
	if r.mate == none && int(r.id) >= g.ahead.frontier {
		g.ahead.spare--
	}
	g.nodes[leftSide][left].mate, r.mate = right, left
}

// loadGraph takes the set that starts at the window's left row first, and
// reports whether it is part of one that was split.
func (p *Pairer) loadGraph(first int32) (split bool) {
	w, g := &p.window, &p.graph
	lefts, rights := g.nodes[leftSide][:0], g.nodes[rightSide][:0]
	some, every := gap(0), ^gap(0)
	for i := first; i != none; i = w.lefts[i].next {
		row := &w.lefts[i]
		split = split || row.split
		lefts = append(lefts, node{order: p.lines[leftSide].at(int(row.row)).Order, id: i, mate: none})
		for e := row.from; e < row.to; e++ {
			some, every = some|w.gaps[e], every&w.gaps[e]
			if j := w.rights[e]; *w.slot(j) == none {
				*w.slot(j) = int32(len(rights))
				rights = append(rights, node{order: p.lines[rightSide].at(int(j)).Order, id: j, mate: none})
				split = split || w.splits && w.met.has(int(j))
			}
		}
	}
	g.nodes, g.flags, g.level = [2][]node{lefts, rights}, some, some == every
	return split
}

// solveGraph makes as many pairs as the graph allows, and reports whether they
// are sure to be the closest.
func (p *Pairer) solveGraph() bool {
	g := &p.graph
	lefts, rights := len(g.nodes[leftSide]), len(g.nodes[rightSide])
	exactGaps := p.window.format.exact(g.flags)
	switch {
	case exactGaps && min(lefts, rights) == 1:
		p.takeClosest()
		return true
	case lefts+rights <= exactRows:
		p.solveSmall(exactGaps)
		return true
	}
	p.takeClosest()
	p.augment()
	p.sortAlike()
	return exactGaps && (g.level || p.nearestAllRound())
}

// solveSmall hands the graph to the exact solver.
func (p *Pairer) solveSmall(exactGaps bool) {
	w, g, e := &p.window, &p.graph, &p.exact
	e.reset(len(g.nodes[leftSide]), len(g.nodes[rightSide]))
	for side, nodes := range g.nodes {
		for i := range nodes {
			e.order[side][i] = nodes[i].order
		}
	}
	for i := range e.lefts {
		rights, _ := p.edges(i)
		for _, j := range rights {
			e.allowed[i].add(int(*w.slot(j)))
		}
	}
	e.pairMost()
	e.pad()
	if !exactGaps {
		p.askAgain()
	}
	for n := range w.format.distances {
		if exactGaps && (g.level || w.format.unpack(g.flags, n) == column.Int128{}) {
			continue
		}
		at := n
		for i := range e.lefts {
			rights, gaps := p.edges(i)
			costs := e.costs(i)
			for k, j := range rights {
				if exactGaps {
					costs[*w.slot(j)] = w.format.unpack(gaps[k], n)
				} else {
					costs[*w.slot(j)] = g.distances[at]
					at += w.format.distances
				}
			}
		}
		e.keepClosest()
	}
	e.takeEarliest()
	for i := range e.lefts {
		if j := e.partner(i); j != none {
			g.join(int32(i), int32(j))
		}
	}
}

// askAgain fetches the full distances of a small graph's edges.
func (p *Pairer) askAgain() {
	g, b := &p.graph, &p.graph.again
	g.distances = g.distances[:0]
	b.reset()
	for i, n := range g.nodes[leftSide] {
		rights, _ := p.edges(i)
		for _, j := range rights {
			b.add(leftSide, int(p.window.lefts[n.id].row), int(j))
		}
		if b.len()+exactRows > batchPairs || i == len(g.nodes[leftSide])-1 {
			b.judge(p.rule)
			g.distances = append(g.distances, b.distances...)
			b.reset()
		}
	}
}

// nearestAllRound reports whether one side pairs in full, each row with a
// candidate as close as any it has. Then no pairing is closer.
func (p *Pairer) nearestAllRound() bool {
	g := &p.graph
	long := rightSide
	if len(g.nodes[leftSide]) > len(g.nodes[rightSide]) {
		long = leftSide
	}
	if slices.ContainsFunc(g.nodes[1-long], func(n node) bool { return n.mate == none }) {
		return false
	}
	for i, n := range g.nodes[leftSide] {
		rights, gaps := p.edges(i)
		if long == rightSide {
			if held, _ := p.gapBetween(int32(i), n.mate); slices.Min(gaps) < held {
				return false
			}
			continue
		}
		for k, position := range rights {
			j := *p.window.slot(position)
			if held, _ := p.gapBetween(g.nodes[rightSide][j].mate, j); gaps[k] < held {
				return false
			}
		}
	}
	return true
}
