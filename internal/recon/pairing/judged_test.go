package pairing

import (
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/column"
)

// mostPairs is the size of the largest pairing, by the simplest method there is.
func (c *problem) mostPairs() int {
	candidates := make([][]int, len(c.lines[leftSide]))
	for i := range candidates {
		for j := range c.lines[rightSide] {
			if _, ok := c.edge(i, j); ok {
				candidates[i] = append(candidates[i], j)
			}
		}
	}
	owner := slices.Repeat([]int{none}, len(c.lines[rightSide]))
	var seat func(i int, tried []bool) bool
	seat = func(i int, tried []bool) bool {
		for _, j := range candidates[i] {
			if !tried[j] {
				if tried[j] = true; owner[j] == none || seat(owner[j], tried) {
					owner[j] = i
					return true
				}
			}
		}
		return false
	}
	pairs := 0
	for i := range candidates {
		if seat(i, make([]bool, len(owner))) {
			pairs++
		}
	}
	return pairs
}

func alikeRows(lefts, rights int) *problem {
	return newProblem(make([]int64, lefts), make([]int64, rights), 0, 0)
}

func TestLargeJudgedSetsMakeTheMostPairs(t *testing.T) {
	for seed := range 100 {
		c := largeProblem(seed).hashedJudge(1+uint64(seed%40), 9)
		r := c.pair(t, seed)
		if want := c.mostPairs(); r.pairs != want || r.cutShort > 0 {
			t.Fatalf("seed %d: %d pairs with %d cut short, want %d", seed, r.pairs, r.cutShort, want)
		}
	}
}

func TestLargeJudgedSetsAreClosestOrSaySo(t *testing.T) {
	doubted := 0
	for seed := range 200 {
		c := largeProblem(seed)
		want := c.scoreOf(c.pair(t, seed).mates[leftSide])
		r := c.plainJudge().pair(t, seed)
		if got := c.scoreOf(r.mates[leftSide]); got[0] != want[0] || got != want && r.approximate == 0 {
			t.Fatalf("seed %d: scored %v with %d approximate, want %v", seed, got[:2], r.approximate, want[:2])
		}
		r.wantAlikeInOrder(true)
		doubted += min(r.approximate, 1)
	}
	if doubted == 0 {
		t.Fatal("no set was large enough to be approximate")
	}
}

// Taking the earliest candidate each time would leave half the left rows stranded.
func TestDenseThousandByThousandPairsInFull(t *testing.T) {
	c := alikeRows(1000, 1000).setJudge(0, func(i, j int) ([]column.Int128, bool) { return nil, i < 10 || j < 1000-i })
	r := c.pair(t, "triangle")
	if r.wantDoubts(0, 0); r.pairs != 1000 {
		t.Fatalf("%d pairs, want 1000", r.pairs)
	}

	// A full window must suffice even when other sets come first.
	values := valuesOf(1700, func(i int) int64 { return int64(min(i/350, 2)) })
	r = newProblem(values, values, 0, 0).hashedJudge(1, 1000).pair(t, "full")
	if r.pairs != 1700 || r.cutShort > 0 {
		t.Fatalf("%d pairs with %d cut short, want 1700", r.pairs, r.cutShort)
	}
}

func TestFilesInTheSameOrderPairPastTheLimit(t *testing.T) {
	const rows, limit = 5000, 50
	// The right file lacks every hundredth row.
	partner := func(i int) int { return i - i/100 }
	asked := make([]int, rows)
	c := alikeRows(rows, rows-rows/100).setJudge(0, func(i, j int) ([]column.Int128, bool) {
		return nil, i%100 != 99 && j == partner(i)
	})
	judge := c.rule.Judge
	c.rule.MaxCandidates = limit
	c.rule.Judge = func(left, right []int32, ok []bool, distances []column.Int128) {
		for _, i := range left {
			asked[i]++
		}
		judge(left, right, ok, distances)
	}
	r := c.pair(t, "same order")
	if r.wantDoubts(rows, 0); r.pairs != rows-rows/100 || slices.Max(asked) != limit {
		t.Fatalf("%d pairs, after asking about up to %d rows for each", r.pairs, slices.Max(asked))
	}
	r = c.earliest(t, rightSide, "same order")
	if r.wantDoubts(rows-rows/100, 0); len(r.found[rightSide]) != rows-rows/100 {
		t.Fatalf("found candidates for %d rows", len(r.found[rightSide]))
	}
}

func TestSoleNeverPairsOnAShortSearch(t *testing.T) {
	pairedDespiteCuts := 0
	for seed := range 5000 {
		rng := seeded(seed)
		c := randomProblem(rng, 1+rng.IntN(20), 1+rng.IntN(20), 20, 4).randomJudge(rng, 0.3, 0, 1, 0)
		c.rule.MaxCandidates = 1 + rng.IntN(5)
		r := c.sole(t, seed)
		for side, mates := range r.mates {
			for row, mate := range mates {
				candidates := c.candidatesOf(side, row)
				f, found := r.found[side][row]
				switch {
				case mate != none && len(candidates) != 1:
					t.Fatalf("seed %d: row %d of side %d paired, with candidates %v", seed, row, side, candidates)
				case found && (!slices.Contains(candidates, f.earliest) || f.candidates > len(candidates)):
					t.Fatalf("seed %d: row %d of side %d found %v among %v", seed, row, side, f, candidates)
				case mate == none && !found && len(candidates) > 0 && r.cutShort == 0:
					t.Fatalf("seed %d: row %d of side %d was passed over in silence", seed, row, side)
				}
			}
		}
		if r.cutShort > 0 {
			pairedDespiteCuts += r.pairs
		}
	}
	if pairedDespiteCuts == 0 {
		t.Fatal("one short search stopped every pair of its key")
	}
}

func TestWindowEdgesOwnUpToEveryLostPair(t *testing.T) {
	defer func(was load) { windowLoad = was }(windowLoad)
	full, lost := windowLoad, 0
	for seed := range 600 {
		rng := seeded(seed)
		c := randomProblem(rng, 400+rng.IntN(200), 400+rng.IntN(200), 500, 6).hashedJudge(1+rng.Uint64N(5), 4)
		c.rule.MaxCandidates = 40
		windowLoad = full
		whole := c.pair(t, seed)
		windowLoad = load{lefts: 4 + rng.IntN(300), edges: 160 + rng.IntN(1000), rights: 160 + rng.IntN(300)}
		r := c.pair(t, seed)
		if whole.pairs-r.pairs > r.cutShort {
			t.Fatalf("seed %d: %d pairs of %d, with %d cut short", seed, r.pairs, whole.pairs, r.cutShort)
		}
		if r.approximate+whole.approximate == 0 {
			r.wantMates(whole.mates[leftSide])
		}
		lost += whole.pairs - r.pairs
	}
	if lost == 0 {
		t.Fatal("no window was small enough to cost a pair")
	}
}

// Small sets that overlap along the line leave no point that none spans.
func TestInterleavedSmallSetsSurviveWindowEdges(t *testing.T) {
	const rows = 70_000
	values := valuesOf(rows, func(i int) int64 { return int64(i) })
	set := func(i int) [2]int { return [2]int{i % 2, (i + i%2*4) / 8} }
	c := newProblem(values, values, -8, 8).setJudge(0, func(i, j int) ([]column.Int128, bool) { return nil, set(i) == set(j) })
	c.pair(t, "interleaved").wantMates(c.inFileOrder(rightSide))
	if shared.window.splits {
		t.Fatal("a small set was split")
	}
}

func TestGapsKeepTheOrderOfDistances(t *testing.T) {
	for distances := 1; distances <= gapShares; distances++ {
		format := newGapFormat(distances)
		row := make([]column.Int128, distances)
		previous := format.pack(row)
		for d := column.Int(1); d.Less(column.Pow10(30)); d = d.Add(d).Add(column.Int(1)) {
			row[0] = d
			g := format.pack(row)
			if g <= previous || format.exact(g) && format.unpack(g, 0) != d {
				t.Fatalf("%d distances: %v packs to %x, after %x", distances, d.Big(), g, previous)
			}
			previous = g
		}
	}
}
