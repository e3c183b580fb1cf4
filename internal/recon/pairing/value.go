package pairing

import "github.com/tieout/tieout/internal/column"

// pairByValue is Pair without a Judge. It takes each connected set by the
// cheapest method that gives the promised answer.
func (p *Pairer) pairByValue() {
	left, right, band := &p.lines[leftSide], &p.lines[rightSide], &p.bands[leftSide]
	if whole := (block{{0, left.rows}, {0, right.rows}}); p.allAlike(&whole) {
		if l, r := left.at(0).Value, right.at(0).Value; !band.below(l, r) && !band.above(l, r) {
			p.zip(&whole)
		}
		return
	}
	for set := (block{}); p.nextSet(&set); {
		switch lefts, rights := set[leftSide].len(), set[rightSide].len(); {
		case lefts == 1 && rights == 1:
			p.sink.Pair(set[leftSide].from, set[rightSide].from)
		case lefts == 1:
			p.sink.Pair(set[leftSide].from, p.closest(&set, rightSide))
		case rights == 1:
			p.sink.Pair(p.closest(&set, leftSide), set[rightSide].from)
		case p.allAlike(&set) || p.sameValues(&set):
			p.zip(&set)
		case lefts+rights <= exactRows:
			p.pairSmall(&set)
		default:
			p.pairLarge(&set)
		}
	}
}

// allAlike reports whether each side of set has but one value.
func (p *Pairer) allAlike(set *block) bool {
	for side, s := range set {
		if l := &p.lines[side]; s.len() > 1 && l.at(s.from).Value != l.at(s.to-1).Value {
			return false
		}
	}
	return true
}

// sameValues reports whether the sides of set mirror each other, and equal
// values may pair.
func (p *Pairer) sameValues(set *block) bool {
	var zero column.Int128
	band := &p.bands[leftSide]
	if set[leftSide].len() != set[rightSide].len() || band.below(zero, zero) || band.above(zero, zero) {
		return false
	}
	for k := range set[leftSide].len() {
		l, r := p.lines[leftSide].at(set[leftSide].from+k), p.lines[rightSide].at(set[rightSide].from+k)
		if l.Value != r.Value || p.stopped(1) {
			return false
		}
	}
	return true
}

// zip pairs first with first, second with second, until a side runs out.
func (p *Pairer) zip(set *block) {
	for k := range min(set[leftSide].len(), set[rightSide].len()) {
		if p.stopped(1) {
			return
		}
		p.sink.Pair(set[leftSide].from+k, set[rightSide].from+k)
	}
}

// closest returns the row of side that the other side's only row should take.
func (p *Pairer) closest(set *block, side int) int {
	value := p.lines[1-side].at(set[1-side].from).Value
	best, order, least := none, int64(0), column.Int128{}
	for i := set[side].from; i < set[side].to; i++ {
		row := p.lines[side].at(i)
		d := distance(value, row.Value)
		if best == none || d.Less(least) || d == least && row.Order < order {
			best, order, least = i, row.Order, d
		}
	}
	return best
}

// pairSmall lets align find one closest pairing, which is far quicker than a
// general search, and leaves only the ties to the exact solver.
func (p *Pairer) pairSmall(set *block) {
	e := &p.exact
	e.reset(set[leftSide].len(), set[rightSide].len())
	var values [2][]column.Int128
	for side, s := range set {
		values[side] = e.values[side][:s.len()]
		for k := range s.len() {
			row := p.lines[side].at(s.from + k)
			values[side][k], e.order[side][k] = row.Value, row.Order
		}
	}
	e.origin = [2]int{set[leftSide].from, set[rightSide].from}
	p.align(set, e)
	if p.halted {
		return
	}

	// At distance 0 only alike rows can swap, and align has those in order.
	tied := false
	for i, value := range values[leftSide] {
		tied = tied || e.mate[i] != none && value != values[rightSide][e.mate[i]]
	}
	if tied {
		rights := values[rightSide]
		var reach span
		for i, value := range values[leftSide] {
			for p.bands[leftSide].below(value, rights[reach.from]) {
				reach.from++
			}
			for reach.to < len(rights) && !p.bands[leftSide].above(value, rights[reach.to]) {
				reach.to++
			}
			e.allowed[i].addSpan(reach)
			costs := e.costs(i)
			for j := reach.from; j < reach.to; j++ {
				costs[j] = distance(value, rights[j])
			}
		}
		e.pad()
		e.keepAsClose()
		e.takeEarliest()
	}
	for i := range e.lefts {
		if j := e.partner(i); j != none {
			p.sink.Pair(set[leftSide].from+i, set[rightSide].from+j)
		}
	}
}
