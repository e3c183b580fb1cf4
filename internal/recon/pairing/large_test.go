package pairing

import (
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/column"
)

// bestUncrossed scores the best pairing without a Judge, by the textbook table.
func (c *problem) bestUncrossed() score {
	rights := len(c.lines[rightSide])
	above, row := make([]score, rights+1), make([]score, rights+1)
	for i := range c.lines[leftSide] {
		for j := range rights {
			if row[j+1] = row[j]; above[j+1].less(row[j]) {
				row[j+1] = above[j+1]
			}
			if d, ok := c.edge(i, j); ok && above[j].with(d).less(row[j+1]) {
				row[j+1] = above[j].with(d)
			}
		}
		above, row = row, above
	}
	return above[rights]
}

// wantAlikeInOrder checks that of two alike rows, the later pairs only if the
// earlier does, and with a later partner. With onlyAlike, that is asked only
// where the partners are alike too.
func (r *record) wantAlikeInOrder(onlyAlike bool) {
	r.t.Helper()
	for side, line := range r.problem.lines {
		latest := map[[2]column.Int128]int64{}
		for i, mate := range r.mates[side] {
			if mate == none {
				continue
			}
			if i > 0 && line[i-1].Value == line[i].Value && r.mates[side][i-1] == none {
				r.t.Fatalf("%s: row %d of side %d pairs, but an earlier alike row does not", r.name, i, side)
			}
			partner := r.problem.lines[1-side][mate]
			class := [2]column.Int128{line[i].Value}
			if onlyAlike {
				class[1] = partner.Value
			}
			if partner.Order < latest[class] {
				r.t.Fatalf("%s: row %d of side %d has an earlier partner than an earlier alike row", r.name, i, side)
			}
			latest[class] = partner.Order
		}
	}
}

func largeProblem(seed int) *problem {
	rng := seeded(seed)
	spread := []int64{5, 40, 300, 5000}[rng.IntN(4)]
	c := randomProblem(rng, 10+rng.IntN(300), 10+rng.IntN(300), spread, 1+spread/(1+rng.Int64N(20)))
	if seed%20 == 0 {
		c.widen()
	}
	return c
}

func TestLargeSetsAreClosestAndInOrder(t *testing.T) {
	for seed := range 300 {
		c := largeProblem(seed)
		r := c.pair(t, seed)
		if got, want := c.scoreOf(r.mates[leftSide]), c.bestUncrossed(); got != want {
			t.Fatalf("seed %d: scored %v, want %v", seed, got[:2], want[:2])
		}
		r.wantAlikeInOrder(false)
		r.wantDoubts(0, 0)
	}
}

func TestChainsCutIntoPiecesKeepAlikeRowsInOrder(t *testing.T) {
	defer func(was int) { chainPairs = was }(chainPairs)
	for seed := range 200 {
		c := largeProblem(seed)
		chainPairs = 1 << 16
		want := c.scoreOf(c.pair(t, seed).mates[leftSide])
		chainPairs = 1 + seed%30
		r := c.pair(t, seed)
		if got := c.scoreOf(r.mates[leftSide]); got != want {
			t.Fatalf("seed %d: scored %v, want %v", seed, got[:2], want[:2])
		}
		r.wantAlikeInOrder(true)
	}
}

func TestMissingRowDoesNotShiftTheRest(t *testing.T) {
	const rows = 100_000
	all := valuesOf(rows, func(i int) int64 { return int64(i) })
	for _, missing := range []int{0, 1, rows / 3, rows - 1} {
		fewer := slices.Delete(slices.Clone(all), missing, missing+1)
		for _, c := range []*problem{
			newProblem(all, fewer, -3, 3), newProblem(fewer, all, -3, 3),
			newProblem(all, fewer, -3, 3).plainJudge(), newProblem(fewer, all, -3, 3).plainJudge(),
		} {
			r := c.pair(t, missing)
			if got, want := c.scoreOf(r.mates[leftSide]), (score{column.Int(1 - rows)}); got != want || r.cutShort > 0 {
				t.Fatalf("without row %d: scored %v with %d cut short, want %v", missing, got[:2], r.cutShort, want[:2])
			}
		}
	}
}

func TestWholeLineShiftsToGainAPair(t *testing.T) {
	const rows = 100_000
	left := valuesOf(rows, func(i int) int64 { return int64(i) })
	right := valuesOf(rows, func(i int) int64 { return int64(i + 1) })
	for _, c := range []*problem{newProblem(left, right, -1, 1), newProblem(left, right, -1, 1).plainJudge()} {
		if r := c.pair(t, "shift"); r.pairs != rows || r.cutShort > 0 {
			t.Fatalf("%d pairs with %d cut short, want %d", r.pairs, r.cutShort, rows)
		}
	}
}

// pagedLine counts how often a small cache of pages would have to be refilled.
type pagedLine struct {
	Points
	recent []int
	misses int
}

const pageRows, cachedPages = 512, 8

func (l *pagedLine) At(i int) Point {
	if page := i / pageRows; len(l.recent) == 0 || l.recent[0] != page {
		if at := slices.Index(l.recent, page); at >= 0 {
			l.recent = slices.Delete(l.recent, at, at+1)
		} else {
			l.misses++
		}
		l.recent = slices.Insert(l.recent[:min(len(l.recent), cachedPages-1)], 0, page)
	}
	return l.Points[i]
}

func TestLinesAreReadInSweeps(t *testing.T) {
	const rows = 100_000
	rng := seeded(1)
	spread := func(n int, width int64) []int64 { return valuesOf(n, func(int) int64 { return rng.Int64N(width) }) }
	for name, c := range map[string]*problem{
		"narrow band": newProblem(spread(rows, rows), spread(rows, rows), -20, 20),
		"wide band":   newProblem(spread(rows, rows), spread(rows*2/3, rows), -rows/5, rows/5),
		"few values":  newProblem(spread(rows*2/3, 30), spread(rows, 30), 0, 3),
		"judged":      newProblem(spread(rows, rows), spread(rows, rows), -4, 4).hashedJudge(2, 5),
	} {
		for method, call := range methods {
			inMemory, onDisk := newRecord(t, c, name), newRecord(t, c, name)
			left, right := &pagedLine{Points: c.lines[leftSide]}, &pagedLine{Points: c.lines[rightSide]}
			call(&shared, &c.lines[leftSide], &c.lines[rightSide], &c.rule, inMemory)
			call(&shared, left, right, &c.rule, onDisk)
			if !inMemory.equal(onDisk) {
				t.Errorf("%s, %s: pages changed the result", name, method)
			}
			if sweeps := (left.misses + right.misses) * pageRows / (left.Len() + right.Len()); sweeps > 10 {
				t.Errorf("%s, %s: read every page %d times", name, method, sweeps)
			}
		}
	}
}
