package pairing

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/column"
)

// exactRows is the size, both sides counted, of the largest connected set in
// which every tie is broken by file order.
const exactRows = 200

// none stands for no row.
const none = -1

// exact finds the one best pairing of a small set.
//
// Once the number of pairs is known, pad gives each row that must go unpaired a
// blank to pair with. From then on, the pairings still in the running are just
// the complete ones that allowed permits. Each distance in turn narrows allowed,
// and file order chooses among what remains.
type exact struct {
	lefts, rights int // real rows; blanks are numbered after them
	size          int // rows a side, blanks included
	order         [2][exactRows]int64
	allowed       [exactRows]smallSet // for each left row, the right rows
	cost          []column.Int128     // lefts by rights; set only where allowed
	mate          [exactRows]int      // of each left row
	owner         [exactRows]int      // of each right row
	free          smallSet            // right rows without an owner

	origin [2]int // the positions in the lines of each side's row 0
	values [2][exactRows]column.Int128

	price, reach [exactRows]column.Int128 // of each right row
	via          [exactRows]int           // the left row from which reach was set
	byOrder      [2][exactRows]int
}

func (e *exact) reset(lefts, rights int) {
	e.lefts, e.rights = lefts, rights
	e.cost = resize(e.cost, lefts*rights)
	clear(e.allowed[:lefts])
	e.unpair(lefts, rights)
}

func (e *exact) unpair(lefts, rights int) {
	for i := range lefts {
		e.mate[i] = none
	}
	e.free = smallSet{}
	e.free.addSpan(span{0, rights})
}

func (e *exact) join(i, j int) {
	e.mate[i], e.owner[j] = j, i
	e.free.remove(j)
}

// Pair starts the solver off with a pair, given as positions in the lines.
func (e *exact) Pair(left, right int) {
	e.join(left-e.origin[leftSide], right-e.origin[rightSide])
}

// partner returns the real row that left row i pairs with, or none.
func (e *exact) partner(i int) int {
	if e.mate[i] >= e.rights {
		return none
	}
	return e.mate[i]
}

// costs returns left row i's distances to the real right rows; nil for a blank.
func (e *exact) costs(i int) []column.Int128 {
	if i >= e.lefts {
		return nil
	}
	return e.cost[i*e.rights:][:e.rights]
}

// pairMost makes as many pairs as allowed permits.
func (e *exact) pairMost() {
	for i := range e.lefts {
		var open smallSet
		open.addSpan(span{0, e.rights})
		e.reroute(i, &open)
	}
}

// reroute finds left row i a new mate, if need be by moving the owners of open
// rows along. It removes the rows it tries from open, and on failure changes
// nothing else.
func (e *exact) reroute(i int, open *smallSet) bool {
	j := e.allowed[i].firstIn(&e.free)
	for j == none {
		taken := e.allowed[i].firstIn(open)
		if taken == none {
			return false
		}
		open.remove(taken)
		if e.reroute(e.owner[taken], open) {
			j = taken
		}
	}
	e.join(i, j)
	return true
}

// pad completes a largest pairing with blanks. Blanks may not pair with each
// other, so no complete pairing has fewer real pairs.
func (e *exact) pad() {
	e.size = e.lefts
	for j := range e.free.all() {
		e.allowed[e.size] = smallSet{}
		e.allowed[e.size].addSpan(span{0, e.rights})
		e.join(e.size, j)
		e.size++
	}
	blank := e.rights
	for i := range e.lefts {
		e.allowed[i].addSpan(span{e.rights, e.size})
		if e.mate[i] == none {
			e.join(i, blank)
			blank++
		}
	}
}

// takeEarliest gives each left row, in file order, the earliest right row that
// still leaves a complete pairing of the rest.
func (e *exact) takeEarliest() {
	var unsettled smallSet
	unsettled.addSpan(span{0, e.size})
	rights := e.inFileOrder(rightSide, e.rights)
	for _, i := range e.inFileOrder(leftSide, e.lefts) {
		held, open := e.mate[i], unsettled
		e.free.add(held)
		choice := held
		for _, j := range rights {
			if j == held {
				break
			}
			// A row that failed to make way once cannot do so for a later try.
			if e.allowed[i].has(j) && open.has(j) {
				open.remove(j)
				if e.reroute(e.owner[j], &open) {
					choice = j
					break
				}
			}
		}
		e.join(i, choice)
		unsettled.remove(choice)
	}
}

func (e *exact) inFileOrder(side, rows int) []int {
	sorted, order := e.byOrder[side][:rows], &e.order[side]
	for i := range sorted {
		sorted[i] = i
	}
	slices.SortFunc(sorted, func(a, b int) int { return cmp.Compare(order[a], order[b]) })
	return sorted
}
