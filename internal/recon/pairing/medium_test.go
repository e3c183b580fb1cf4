package pairing

import (
	"math/big"
	"slices"
	"testing"
)

// byWeights finds the best pairing with no notion of ties: the number of pairs,
// each distance and each left row's choice are digits of one huge cost, and left
// rows are added one by one along the cheapest path.
func (c *problem) byWeights() []int {
	lefts, rights := c.inFileOrder(leftSide), c.inFileOrder(rightSide)
	const choiceBits, distanceBits = 8, 112
	type arc struct {
		right int
		cost  *big.Int
	}
	arcs := make([][]arc, len(lefts))
	for a, i := range lefts {
		for b, j := range rights {
			distances, ok := c.edge(i, j)
			if !ok {
				continue
			}
			cost := big.NewInt(-1)
			for _, d := range distances {
				cost.Add(cost.Lsh(cost, distanceBits), d.Big())
			}
			choice := big.NewInt(int64(b - len(rights)))
			cost.Lsh(cost, uint(choiceBits*len(lefts)))
			cost.Add(cost, choice.Lsh(choice, uint(choiceBits*(len(lefts)-1-a))))
			arcs[i] = append(arcs[i], arc{j, cost})
		}
		arcs[i] = append(arcs[i], arc{len(rights) + i, new(big.Int)}) // staying unpaired
	}

	held := make([]arc, len(lefts))
	owner := slices.Repeat([]int{none}, len(rights)+len(lefts))
	for start := range lefts {
		reach, via, step := make([]*big.Int, len(owner)), make([]int, len(owner)), make([]arc, len(owner))
		var sofar, d big.Int
		for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
			i := queue[0]
			if i != start {
				sofar.Sub(reach[held[i].right], held[i].cost)
			}
			for _, a := range arcs[i] {
				if d.Add(&sofar, a.cost); reach[a.right] == nil || d.Cmp(reach[a.right]) < 0 {
					reach[a.right], via[a.right], step[a.right] = new(big.Int).Set(&d), i, a
					if next := owner[a.right]; next != none && !slices.Contains(queue[1:], next) {
						queue = append(queue, next)
					}
				}
			}
		}
		end := len(rights) + start
		for j := range owner {
			if owner[j] == none && reach[j] != nil && reach[j].Cmp(reach[end]) < 0 {
				end = j
			}
		}
		for i := none; i != start; {
			i = via[end]
			vacated := held[i].right
			held[i], owner[end], end = step[end], i, vacated
		}
	}
	mates := slices.Repeat([]int{none}, len(lefts))
	for i, a := range held {
		if a.right < len(rights) {
			mates[i] = a.right
		}
	}
	return mates
}

func TestWeightsAgreeWithTryingEveryPairing(t *testing.T) {
	for seed := range 1000 {
		c := variedProblem(seed, 6)
		if got, want := c.byWeights(), c.tryEveryPairing(); !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestPairIsExactForDozensOfRows(t *testing.T) {
	for seed := range 1500 {
		c := variedProblem(seed, 30)
		c.pair(t, seed).wantMates(c.byWeights())
	}
}

func TestPairIsExactUpToTwoHundredRows(t *testing.T) {
	for seed := range 40 {
		rng := seeded(seed)
		rows := min(exactRows, 150+rng.IntN(100))
		lefts := []int{rows / 2, rows/2 + 3, 2 + rng.IntN(rows-4), 2, rows - 2}[rng.IntN(5)]
		spread := []int64{8, 60, 900}[rng.IntN(3)]
		c := randomProblem(rng, lefts, rows-lefts, spread, spread/(1+rng.Int64N(4)))
		if seed%2 == 0 {
			c.randomJudge(rng, 0.05+rng.Float64(), rng.IntN(4), 1+rng.Int64N(20), 20*rng.IntN(2))
		}
		c.pair(t, seed).wantMates(c.byWeights())
	}
}

// The sets of a large key must come out as they would alone.
func TestManySmallSetsAreEachExact(t *testing.T) {
	for seed := range 4 {
		rng := seeded(seed)
		draw := func(int) int64 { return 100*rng.Int64N(300) + rng.Int64N(9) }
		c := newProblem(valuesOf(6000, draw), valuesOf(6000, draw), -2, 3)
		if seed%2 == 0 {
			c.hashedJudge(3, 4)
		}
		want := slices.Repeat([]int{none}, 6000)
		var from, to [2]int
		for group := range uint64(300) {
			part := problem{rule: c.rule}
			for side, line := range c.lines {
				for from[side] = to[side]; to[side] < len(line) && line[to[side]].Value.Lo/100 == group; {
					to[side]++
				}
				part.lines[side] = line[from[side]:to[side]]
			}
			if c.verdict != nil {
				part.verdict = c.shifted(from)
			}
			for i, j := range part.byWeights() {
				if j != none {
					want[from[leftSide]+i] = from[rightSide] + j
				}
			}
		}
		c.pair(t, seed).wantMates(want)
	}
}
