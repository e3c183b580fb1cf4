package pairing

import (
	"maps"
	"slices"
	"testing"
)

func TestPairAgreesWithTryingEveryPairing(t *testing.T) {
	for seed := range 20000 {
		c := variedProblem(seed, 6)
		c.pair(t, seed).wantMates(c.tryEveryPairing())
	}
}

func TestSoleAgreesWithCounting(t *testing.T) {
	for seed := range 3000 {
		c := variedProblem(seed, 3+seed%23)
		got := c.sole(t, seed)
		mates := slices.Repeat([]int{none}, len(c.lines[leftSide]))
		for side, line := range c.lines {
			want := map[int]finding{}
			for row := range line {
				switch own := c.candidatesOf(side, row); {
				case len(own) == 0:
				case len(own) > 1 || len(c.candidatesOf(1-side, own[0])) > 1:
					want[row] = finding{own[0], len(own)}
				case side == leftSide:
					mates[row] = own[0]
				}
			}
			if !maps.Equal(got.found[side], want) {
				t.Fatalf("seed %d, side %d: found %v, want %v", seed, side, got.found[side], want)
			}
		}
		got.wantMates(mates)
	}
}

func TestEarliestAgreesWithSearching(t *testing.T) {
	for seed := range 2000 {
		c := variedProblem(seed, 3+seed%23)
		if seed%100 < 2 {
			c = randomProblem(seeded(seed), 300, 300, 400, 200)
		}
		for side, line := range c.lines {
			want := map[int]finding{}
			for row := range line {
				if own := c.candidatesOf(side, row); len(own) > 0 {
					want[row] = finding{earliest: own[0]}
				}
			}
			got := c.earliest(t, side, seed)
			if !maps.Equal(got.found[side], want) || len(got.found[1-side]) > 0 || got.pairs > 0 {
				t.Fatalf("seed %d, side %d: found %v and %d pairs, want %v", seed, side, got.found, got.pairs, want)
			}
			got.wantDoubts(0, 0)
		}
	}
}
