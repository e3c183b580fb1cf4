package pairing

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/column"
)

// ranked is a candidate among a row's closest.
type ranked struct {
	candidate
	distances []column.Int128
}

func (a ranked) compare(b ranked) int {
	return cmp.Or(slices.CompareFunc(a.distances, b.distances, column.Int128.Cmp), cmp.Compare(a.order, b.order))
}

// Closest visits up to so many candidates of each left row, the closest and then
// the earliest first, with ranks from 1. It uses nothing up. The rule needs a Judge.
func (p *Pairer) Closest(left, right Line, most int, rule *Rule, sink Sink, visit func(left, right, rank int)) {
	if !p.begin(left, right, rule, sink) {
		return
	}
	var best []ranked
	for a := range p.ask(leftSide) {
		for k, ok := range a.ok {
			if !ok {
				continue
			}
			j := a.part.from + k
			c := ranked{candidate{j, p.lines[rightSide].at(j).Order}, a.distances[k*rule.Distances:][:rule.Distances]}
			if at, _ := slices.BinarySearchFunc(best, c, ranked.compare); at < most {
				c.distances = slices.Clone(c.distances)
				best = slices.Insert(best[:min(len(best), most-1)], at, c)
			}
		}
		if a.last() {
			for i, c := range best {
				visit(a.row, c.row, i+1)
			}
			best = best[:0]
		}
	}
	p.end()
}
