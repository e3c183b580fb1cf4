package pairing

import "github.com/tieout/tieout/internal/column"

// A complete pairing is closest just when the right rows can be priced so that
// each left row holds a best bargain: one of least cost minus price. The same
// prices then serve every closest pairing, so keeping only the best bargains
// keeps exactly those pairings. This file finds such prices.

// bargain is the cost of right row j, less its price. Blanks cost nothing.
func (e *exact) bargain(costs []column.Int128, j int) column.Int128 {
	if j < len(costs) {
		return costs[j].Sub(e.price[j])
	}
	return e.price[j].Neg()
}

// keepClosest narrows allowed to the pairings of least total cost, and takes one
// of them. It is the Hungarian method, by shortest paths.
func (e *exact) keepClosest() {
	clear(e.price[:e.size])
	e.unpair(e.size, e.size)
	for i := range e.size {
		e.admit(i)
	}
	e.keepBargains()
}

// admit pairs left row start by the cheapest chain of moves that ends at a free
// row, and lowers prices so that every paired row again holds a best bargain.
func (e *exact) admit(start int) {
	var open, reached, passed smallSet
	open.addSpan(span{0, e.size})
	i, end := start, none
	var sofar column.Int128
	for {
		costs := e.costs(i)
		for j := range e.allowed[i].in(&open) {
			if d := sofar.Add(e.bargain(costs, j)); !reached.has(j) || d.Less(e.reach[j]) {
				e.reach[j], e.via[j] = d, i
				reached.add(j)
			}
		}
		end = none
		var least column.Int128
		for j := range reached.in(&open) {
			if d := e.reach[j]; end == none || d.Less(least) || d == least && e.free.has(j) {
				end, least = j, d
			}
		}
		if e.free.has(end) {
			break
		}
		open.remove(end)
		passed.add(end)
		i = e.owner[end]
		sofar = least.Sub(e.bargain(e.costs(i), end))
	}
	for j := range passed.all() {
		e.price[j] = e.price[j].Add(e.reach[j]).Sub(e.reach[end])
	}
	for j := end; j != none; {
		vacated := e.mate[e.via[j]]
		e.join(e.via[j], j)
		j = vacated
	}
}

// keepAsClose is keepClosest for when the present pairing is known to be one of
// the closest. Prices fall until nobody envies another's row. Envy spreads along
// the line, so sweeps in alternate directions soon end it.
func (e *exact) keepAsClose() {
	clear(e.price[:e.size])
	var due smallSet
	due.addSpan(span{0, e.size})
	blankBest := column.Int(-1) // blanks want the same rows, so only a new worst matters
	for i, step := 0, 1; due != (smallSet{}); i += step {
		if i < 0 || i == e.size {
			step = -step
			continue
		}
		if !due.has(i) {
			continue
		}
		due.remove(i)
		costs := e.costs(i)
		held := e.bargain(costs, e.mate[i])
		if i >= e.lefts {
			if !blankBest.Less(held) {
				continue
			}
			blankBest = held
		}
		for j := range e.allowed[i].all() {
			if gain := e.bargain(costs, j).Sub(held); gain.Hi < 0 {
				e.price[j] = e.price[j].Add(gain)
				due.add(e.owner[j])
			}
		}
	}
	e.keepBargains()
}

// keepBargains allows each left row only what is as good as the row it holds.
func (e *exact) keepBargains() {
	for i := range e.size {
		if i > e.lefts {
			e.allowed[i] = e.allowed[e.lefts]
			continue
		}
		costs := e.costs(i)
		held := e.bargain(costs, e.mate[i])
		for j := range e.allowed[i].all() {
			if e.bargain(costs, j) != held {
				e.allowed[i].remove(j)
			}
		}
	}
}
