package pairing

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tieout/tieout/internal/column"
)

// Edge is two rows, by position, that are candidates for each other. Its distances last until the next edge.
type Edge struct {
	Rows      [2]int
	Distances []column.Int128
}

// Edges yields all the candidates of some rows, by left position and then by right.
type Edges = iter.Seq[Edge]

// PairBytes returns about how much memory PairEdges takes.
func PairBytes(lefts, rights, edges int64) int64 { return 100*lefts + 50*rights + 12*edges }

// PairEdges is Pair for rows whose candidates are known, and as many as given. It
// holds them all at once, so the number of pairs is the most at any size.
func (p *Pairer) PairEdges(left, right Line, edges Edges, count int, rule *Rule, sink Sink) {
	if !p.begin(left, right, rule, sink) {
		return
	}
	w := &p.window
	w.lefts, w.rights, w.gaps = resize(w.lefts, left.Len())[:0], slices.Grow(w.rights[:0], count), slices.Grow(w.gaps[:0], count)
	w.format, w.covers, w.splits = newGapFormat(rule.Distances), span{0, right.Len()}, false
	for e := range edges {
		if n := len(w.lefts); n == 0 || int(w.lefts[n-1].row) != e.Rows[leftSide] {
			w.lefts = append(w.lefts, seeker{row: int32(e.Rows[leftSide]), from: int32(len(w.rights))})
		}
		w.rights, w.gaps = append(w.rights, int32(e.Rows[rightSide])), append(w.gaps, w.format.pack(e.Distances))
		w.lefts[len(w.lefts)-1].to = int32(len(w.rights))
	}
	p.graph.nodes = [2][]node{slices.Grow(p.graph.nodes[leftSide][:0], left.Len()), slices.Grow(p.graph.nodes[rightSide][:0], right.Len())}
	p.graph.bids = slices.Grow(p.graph.bids[:0], left.Len())
	p.settle(future{frontier: right.Len()})
	p.end()
}

// Edges yields the candidates that the rule's Judge finds. The sink hears only of searches cut short.
func (p *Pairer) Edges(left, right Line, rule *Rule, sink Sink) Edges {
	return func(yield func(Edge) bool) {
		if !p.begin(left, right, rule, sink) {
			return
		}
		defer p.end()
		for a := range p.ask(leftSide) {
			for k, ok := range a.ok {
				if ok && !yield(Edge{[2]int{a.row, a.part.from + k}, a.distances[k*rule.Distances:][:rule.Distances]}) {
					return
				}
			}
		}
	}
}

// Closest visits up to so many candidates of each left row, the closest and then the earliest first, with ranks from 1.
func Closest(edges Edges, right Line, most int, visit func(rows [2]int, rank int)) {
	compare := func(a, b Edge) int {
		if c := slices.CompareFunc(a.Distances, b.Distances, column.Int128.Cmp); c != 0 {
			return c
		}
		return cmp.Compare(right.At(a.Rows[rightSide]).Order, right.At(b.Rows[rightSide]).Order)
	}
	var best []Edge
	flush := func() {
		for i, e := range best {
			visit(e.Rows, i+1)
		}
		best = best[:0]
	}
	for e := range edges {
		if len(best) > 0 && best[0].Rows[leftSide] != e.Rows[leftSide] {
			flush()
		}
		if at, _ := slices.BinarySearchFunc(best, e, compare); at < most {
			best = slices.Insert(best[:min(len(best), most-1)], at, Edge{e.Rows, slices.Clone(e.Distances)})
		}
	}
	flush()
}
