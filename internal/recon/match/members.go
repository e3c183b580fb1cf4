package match

import (
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/wire"
)

// members is a grouper's scratch for going from delegates back to their rows.
type members struct {
	interrupted func() bool
	tried       [2][]int32
	pairs       [2][]int32
	ok          []bool
	distances   []column.Int128
	copies      []string
	counts      []int
}

// allMeet reports whether every row of one group meets the step's conditions with
// every row of the other. It raises the delegates' distances to the largest among them.
func (g *grouper) allMeet(left, right string, distances []column.Int128) bool {
	var groups [2]*Group
	for side, delegate := range [2]string{left, right} {
		var extremes wire.Reader
		groups[side], extremes = g.open(side, row.Others(delegate))
		for g.tried[side] = g.tried[side][:0]; extremes != ""; {
			g.tried[side] = append(g.tried[side], int32(extremes.Int()))
		}
		slices.Sort(g.tried[side])
		g.tried[side] = slices.Compact(g.tried[side])
	}
	l, r, steps := groups[0], groups[1], g.step.groups
	if l.rows == 1 && r.rows == 1 {
		return true // the delegates were all there is
	}
	for _, i := range g.tried[0] {
		for _, j := range g.tried[1] {
			g.pairs = [2][]int32{append(g.pairs[0], i), append(g.pairs[1], j)}
		}
	}
	if ok := g.judgePairs(steps.extremes, distances); !ok || len(steps.everyRow.general) == 0 {
		return ok
	}
	if int64(l.rows)*int64(r.rows) > steps.pass.MaxSteps {
		g.OutOfSteps(g.step)
		return false
	}
	for i := range l.rows {
		for j := range r.rows {
			g.pairs = [2][]int32{append(g.pairs[0], int32(l.from+i)), append(g.pairs[1], int32(r.from+j))}
			if len(g.pairs[0]) == wire.WindowRecords && (!g.judgePairs(steps.everyRow, distances) || g.interrupted()) {
				return false
			}
		}
	}
	return g.judgePairs(steps.everyRow, distances)
}

// judgePairs reports whether all the waiting pairs of rows meet a step.
func (g *grouper) judgePairs(s *Step, largest []column.Int128) bool {
	pairs := g.pairs
	if g.pairs = [2][]int32{pairs[0][:0], pairs[1][:0]}; len(pairs[0]) == 0 {
		return true
	}
	g.ok, g.distances = column.Sized(g.ok, len(pairs[0])), column.Sized(g.distances, len(pairs[0])*len(largest))
	clear(g.distances)
	g.rows.begin(s)
	g.rows.judge([2]int{}, pairs, g.ok, g.distances)
	for i, distance := range g.distances {
		if at := i % len(largest); largest[at].Less(distance) {
			largest[at] = distance
		}
	}
	return !slices.Contains(g.ok, false)
}

func (g *grouper) openBoth(left, right string) (groups [2]*Group) {
	groups[0], _ = g.open(0, row.Others(left))
	groups[1], _ = g.open(1, row.Others(right))
	return groups
}

// Paired uses up the rows of delegates.
func (g *grouper) Paired(s *Step, delegates [2][]string) {
	for i, left := range delegates[0] {
		g.Grouped(s, g.openBoth(left, delegates[1][i]))
	}
}

// Suggested takes groups of one delegate each.
func (g *grouper) Suggested(s *Step, delegates [2]*Group, rank int) {
	g.Outcome.Suggested(s, g.openBoth(delegates[0].First(), delegates[1].First()), rank)
}

// Found gives every row of a group the first row of its candidate.
func (g *grouper) Found(s *Step, side int, delegates [2][]string, candidates []int) {
	for i, n := range candidates {
		groups := g.openBoth(delegates[0][i], delegates[1][i])
		counterpart := groups[1-side].First()
		groups[side].Each(func(own []string) {
			g.copies, g.counts = g.copies[:0], g.counts[:0]
			for range own {
				g.copies, g.counts = append(g.copies, counterpart), append(g.counts, n)
			}
			var records [2][]string
			records[side], records[1-side] = own, g.copies
			g.Outcome.Found(s, side, records, g.counts)
		})
	}
}

// Left passes on the rows of a delegate.
func (g *grouper) Left(side int, delegate string) {
	group, _ := g.open(side, row.Others(delegate))
	for i := range group.rows {
		g.Outcome.Left(side, group.record(i))
	}
}
