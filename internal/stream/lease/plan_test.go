package lease

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func numbered(n int) (units []string) {
	for i := range n {
		units = append(units, fmt.Sprintf("u%05d", i))
	}
	return units
}

func TestAJoinerTakesItsShareAndNothingElseMoves(t *testing.T) {
	units := numbered(12_000)
	holders := []holder{{"a", units, units[:6000]}, {"b", units, units[6000:]}, {"c", units, nil}}
	for i, share := range plan(holders) {
		if len(share) != 4000 {
			t.Errorf("%s gets %d units", holders[i].id, len(share))
		}
		for _, unit := range share {
			if _, had := slices.BinarySearch(holders[i].held, unit); !had && i < 2 {
				t.Fatalf("%s moves to %s, which has too many", unit, holders[i].id)
			}
		}
	}
}

func TestAnyPlanIsWholeFairAndStable(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		holders := make([]holder, 1+random.IntN(6))
		listers := map[string][]int{}
		for _, unit := range numbered(random.IntN(60)) {
			for i := range holders {
				if random.IntN(4) > i%3 {
					holders[i].listed, listers[unit] = append(holders[i].listed, unit), append(listers[unit], i)
				}
			}
			if at := listers[unit]; len(at) > 0 && random.IntN(3) > 0 {
				holders[at[0]].held = append(holders[at[0]].held, unit)
			}
		}
		shares := plan(holders)
		for i, share := range shares {
			for _, unit := range share {
				if !slices.Contains(listers[unit], i) {
					t.Fatalf("seed %d: %s goes to %d, which does not list it, or goes twice", seed, unit, i)
				}
				for _, other := range listers[unit] {
					if len(shares[other]) < len(share)-1 {
						t.Fatalf("seed %d: %d has %d units and could give %s to one with %d", seed, i, len(share), unit, len(shares[other]))
					}
				}
				delete(listers, unit)
			}
			holders[i].held = slices.Sorted(slices.Values(share))
		}
		if len(listers) > 0 {
			t.Fatalf("seed %d: nobody gets %v", seed, listers)
		}
		for i, share := range plan(holders) {
			if !slices.Equal(share, holders[i].held) {
				t.Fatalf("seed %d: a plan that has been carried out changes", seed)
			}
		}
	}
}
