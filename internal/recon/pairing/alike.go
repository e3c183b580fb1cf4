package pairing

import (
	"cmp"
	"slices"
)

// sortAlike swaps partners among a graph's alike rows, those with the same
// candidates at the same gaps, so that the earliest pair, with the earliest.
func (p *Pairer) sortAlike() {
	g := &p.graph
	for i := range g.nodes[leftSide] {
		left := &g.nodes[leftSide][i]
		rights, gaps := p.edges(i)
		for k, position := range rights {
			right := &g.nodes[rightSide][*p.window.slot(position)]
			left.signature = mix(mix(left.signature, uint64(position)), uint64(gaps[k]))
			right.signature = mix(mix(right.signature, uint64(i)), uint64(gaps[k]))
		}
	}
	for side, nodes := range g.nodes {
		g.queue = resize(g.queue, len(nodes))
		for i := range g.queue {
			g.queue[i] = int32(i)
		}
		slices.SortFunc(g.queue, func(a, b int32) int {
			return cmp.Or(cmp.Compare(nodes[a].signature, nodes[b].signature), cmp.Compare(nodes[a].order, nodes[b].order))
		})
		for rest := g.queue; len(rest) > 0; {
			n := 1
			for n < len(rest) && nodes[rest[n]].signature == nodes[rest[0]].signature {
				n++
			}
			if n > 1 {
				p.deal(side, rest[:n])
			}
			rest = rest[n:]
		}
	}
}

// mix folds a word into a signature. It has no seed, so every run agrees.
func mix(signature, word uint64) uint64 {
	x := (signature ^ word + 1) * 0x9e3779b97f4a7c15
	return x ^ x>>29
}

// deal hands the partners of rows, which are in file order, out again in file
// order. Signatures can collide, so it first checks every pair it would make.
func (p *Pairer) deal(side int, rows []int32) {
	g := &p.graph
	own, other := g.nodes[side], g.nodes[1-side]
	g.partners = g.partners[:0]
	for _, i := range rows {
		if own[i].mate != none {
			g.partners = append(g.partners, own[i].mate)
		}
	}
	slices.SortFunc(g.partners, func(a, b int32) int { return cmp.Compare(other[a].order, other[b].order) })
	for k, partner := range g.partners {
		var pair [2]int32
		pair[side], pair[1-side] = rows[k], partner
		if _, ok := p.gapBetween(pair[leftSide], pair[rightSide]); !ok {
			return
		}
	}
	for k, i := range rows {
		own[i].mate = none
		if k < len(g.partners) {
			own[i].mate, other[g.partners[k]].mate = g.partners[k], i
		}
	}
}
