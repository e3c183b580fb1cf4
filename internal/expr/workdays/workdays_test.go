package workdays

import (
	"math/rand/v2"
	"testing"
)

// The calendar answers to walking day by day, on both sides of 1970.
func TestAgainstWalking(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var weekend Weekend
		for range random.IntN(4) {
			weekend[random.IntN(7)] = true
		}
		worked := map[int64]bool{}
		for range 80 {
			worked[random.Int64N(800)-400] = random.IntN(3) == 0
		}
		c := New("", weekend, worked, 1969, 1970)
		isWorked := func(day int64) bool {
			if is, listed := worked[day]; listed {
				return is
			}
			return !weekend[(day+4+7000)%7]
		}
		for day := int64(-365); day < 365; day++ {
			if c.IsBusinessDay(day) != isWorked(day) || isWorked(day) && c.Number(day) != c.Number(day-1)+1 {
				t.Fatalf("seed %d: day %d is miscounted", seed, day)
			}
			n, want := random.Int64N(21)-10, day
			for left, step := max(n, -n), min(max(n, -1), 1); left > 0; {
				if want += step; isWorked(want) {
					left--
				}
			}
			if got, ok := c.Add(day, n); ok != (want >= -365 && want < 365) || ok && got != want {
				t.Fatalf("seed %d: day %d plus %d is %d (%v), want %d", seed, day, n, got, ok, want)
			}
		}
	}
}
