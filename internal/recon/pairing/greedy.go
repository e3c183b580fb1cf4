package pairing

// bid is a left row's place in the queue for a partner. No free candidate of
// the row is closer than gap.
type bid struct {
	gap    gap
	order  int64
	left   int32
	outbid int32
}

// mostOutbid is how often a row goes back into the queue before it takes what
// it can. Rows that all want the same partners would otherwise take cubic time.
const mostOutbid = 16

func (b *bid) before(c *bid) bool { return b.gap < c.gap || b.gap == c.gap && b.order < c.order }

// takeClosest pairs a graph greedily: the closest candidates first, and of
// equally close ones, the earliest.
func (p *Pairer) takeClosest() {
	g := &p.graph
	bids := g.bids[:0]
	for i, n := range g.nodes[leftSide] {
		_, least := p.closestFree(i)
		bids = append(bids, bid{gap: least, order: n.order, left: int32(i)})
	}
	g.bids = bids
	for i := len(bids)/2 - 1; i >= 0; i-- {
		siftDown(bids, i)
	}
	for free := len(g.nodes[rightSide]); len(bids) > 0 && free > 0; siftDown(bids, 0) {
		top := &bids[0]
		j, least := p.closestFree(int(top.left))
		if j != none && least > top.gap && top.outbid < mostOutbid {
			top.gap = least
			top.outbid++
			continue
		}
		if j != none {
			g.join(top.left, j)
			free--
		}
		*top = bids[len(bids)-1]
		bids = bids[:len(bids)-1]
	}
}

// closestFree returns a left row's best unpaired candidate, or none.
func (p *Pairer) closestFree(left int) (best int32, least gap) {
	nodes := p.graph.nodes[rightSide]
	rights, gaps := p.edges(left)
	best, least = none, ^gap(0)
	for k, d := range gaps {
		if d > least {
			continue
		}
		j := *p.window.slot(rights[k])
		if nodes[j].mate == none && (best == none || d < least || nodes[j].order < nodes[best].order) {
			best, least = j, d
		}
	}
	return best, least
}

// siftDown restores a binary heap in which bid i may have come to stand too high.
func siftDown(bids []bid, i int) {
	for child := 2*i + 1; child < len(bids); i, child = child, 2*child+1 {
		if child+1 < len(bids) && bids[child+1].before(&bids[child]) {
			child++
		}
		if !bids[child].before(&bids[i]) {
			return
		}
		bids[i], bids[child] = bids[child], bids[i]
	}
}
