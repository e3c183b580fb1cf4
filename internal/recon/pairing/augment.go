package pairing

const (
	// longChain is the most pairs that are moved for a right row that a later left
	// row is likely to need. Otherwise one missing row could shift every pair of a
	// split set, window after window, and gain nothing at the end.
	longChain = 64
	// reserved is the mate of a right row that is kept for a later left row.
	reserved = -2
)

// augment grows a graph's pairing until it is the largest, by Hopcroft and
// Karp's method. That uses the shortest chains of moves, and so undoes few of
// the close pairs that it starts from.
func (p *Pairer) augment() {
	g := &p.graph
	reserving := false
	for unpaired, deepest := p.layer(); deepest != none; unpaired, deepest = p.layer() {
		for _, i := range unpaired {
			if !reserving && deepest > longChain && g.ahead.spare <= 0 {
				reserving = true
				g.markAhead(none, reserved)
			}
			p.descend(i, deepest)
		}
	}
	g.markAhead(reserved, none)
}

// markAhead changes one mate to another in the right rows past the frontier.
func (g *graph) markAhead(from, to int32) {
	for j, n := range g.nodes[rightSide] {
		if n.mate == from && int(n.id) >= g.ahead.frontier {
			g.nodes[rightSide][j].mate = to
		}
	}
}

// layer sets each left row's depth: the fewest rows that must move for an
// unpaired one to take its place. It stops at the first depth with a free
// candidate and returns it, or none.
func (p *Pairer) layer() (unpaired []int32, deepest int32) {
	g := &p.graph
	lefts := g.nodes[leftSide]
	g.queue = g.queue[:0]
	for i := range lefts {
		lefts[i].depth = none
		if lefts[i].mate == none {
			lefts[i].depth = 0
			g.queue = append(g.queue, int32(i))
		}
	}
	starts := len(g.queue)
	for at := 0; at < len(g.queue); at++ {
		i := g.queue[at]
		rights, _ := p.edges(int(i))
		if p.stopped(len(rights)) {
			break
		}
		for _, j := range rights {
			owner := g.nodes[rightSide][*p.window.slot(j)].mate
			if owner == none {
				return g.queue[:starts], lefts[i].depth
			}
			if owner != reserved && lefts[owner].depth == none {
				lefts[owner].depth = lefts[i].depth + 1
				g.queue = append(g.queue, owner)
			}
		}
	}
	return nil, none
}

// descend finds left row i a new mate through ever deeper rows, trying each once.
func (p *Pairer) descend(i, deepest int32) bool {
	g := &p.graph
	lefts := g.nodes[leftSide]
	depth := lefts[i].depth
	lefts[i].depth = none
	if depth == deepest {
		j, _ := p.closestFree(int(i))
		if j != none {
			g.join(i, j)
		}
		return j != none
	}
	rights, _ := p.edges(int(i))
	for _, position := range rights {
		j := *p.window.slot(position)
		owner := g.nodes[rightSide][j].mate
		if owner >= 0 && lefts[owner].depth == depth+1 && p.descend(owner, deepest) {
			g.join(i, j)
			return true
		}
	}
	return false
}
