package textindex

import "github.com/tieout/tieout/internal/likeness"

// names says how the forms of names are filed, for one threshold.
//
// A form is cut into two pieces more than the edits allowed, so any form that is like
// it has two of them intact, near the same places. Each two are a signature. One
// piece alone is often a first name or a city, which thousands of rows share.
type names struct {
	least int
	// By length.
	edits             [likeness.Longest + 1]int // the most, if this is the longer form
	shortest, longest [likeness.Longest + 1]int // the lengths that a like form may have
	cuts              [likeness.Longest + 1]cut
}

// A cut divides the forms of one length.
type cut struct {
	pieces []piece
	// joined is how many pieces make a signature: 2, or 1 where there would be too many
	// twos, or 0 if every character may be edited, and every probe has the one signature.
	joined int
}

type piece struct{ at, size int }

func (p piece) end() int { return p.at + p.size }

// mostEditsForTwos makes at most ten signatures.
const mostEditsForTwos = 3

func newNames(least int) *names {
	n := &names{least: least}
	for length := 1; length <= likeness.Longest; length++ {
		n.edits[length] = likeness.MostEdits(length, least)
	}
	for length := 1; length <= likeness.Longest; length++ {
		most, part := 0, 0
		for other := likeness.Longest; other > 0; other-- {
			edits := n.editsBetween(length, other)
			if edits < 0 && !likeness.CanBePart(length, other, least) {
				continue
			}
			n.shortest[length], n.longest[length], most = other, max(n.longest[length], other), max(most, edits)
			if edits < 0 {
				most, part = max(most, 1), min(other, length)
			}
		}
		n.cuts[length] = newCut(length, most, part)
	}
	return n
}

// editsBetween returns -1 if the lengths alone differ by too much.
func (n *names) editsBetween(a, b int) int {
	if edits := n.edits[max(a, b)]; edits >= max(a-b, b-a) {
		return edits
	}
	return -1
}

// newCut allows for so many edits. Unless part is 0, it allows as well for a stretch being
// left out, of either form, so that only part characters of this one's start and end remain.
func newCut(length, edits, part int) cut {
	for joined := 2; joined > 0; joined-- {
		count := edits + joined
		if count > length || joined == 2 && (edits == 0 || edits > mostEditsForTwos) {
			continue
		}
		c := cut{make([]piece, count), joined}
		for i := range c.pieces {
			at := i * length / count
			c.pieces[i] = piece{at, (i+1)*length/count - at}
		}
		if part == 0 || c.trimEnds(length, part) {
			return c
		}
	}
	return cut{}
}

// trimEnds shortens the outer pieces until any part that loses one of them keeps
// a whole signature at the other end. It reports whether anything is left of them.
func (c cut) trimEnds(length, part int) bool {
	first, last := &c.pieces[0], &c.pieces[len(c.pieces)-1]
	trimLast := func(size int) { *last = piece{length - min(last.size, size), min(last.size, size)} }
	if c.joined == 1 {
		first.size = min(first.size, (part+1)/2)
		trimLast(part + 1 - first.size)
	} else {
		first.size = min(first.size, part+1-(length-c.pieces[len(c.pieces)-2].at))
		trimLast(part + 1 - c.pieces[1].end())
	}
	return first.size > 0 && last.size > 0
}

func (c cut) signatures() int {
	n := len(c.pieces)
	return [...]int{1, n, n * (n - 1) / 2}[c.joined]
}
