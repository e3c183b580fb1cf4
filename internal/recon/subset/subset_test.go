package subset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/column"
)

// plainly tries every subset.
func plainly(p *Problem) (best Answer, fits int) {
	var grow func(members []int, from int, sum column.Int128)
	grow = func(members []int, from int, sum column.Int128) {
		a := Answer{Members: slices.Clone(members), Distances: []column.Int128{sum.Sub(p.Aim).Abs()}}
		if p.Judge != nil {
			a.Distances = make([]column.Int128, p.Distances)
		}
		if len(members) > 0 && !sum.Less(p.Low) && !p.High.Less(sum) && (p.Judge == nil || p.Judge(members, a.Distances)) {
			if fits++; fits == 1 || a.Compare(&best) < 0 {
				best = a
			}
		}
		for i := from; i < len(p.Weights) && len(members) < p.Most; i++ {
			grow(append(members, i), i+1, sum.Add(p.Weights[i]))
		}
	}
	grow(nil, 0, column.Int128{})
	return best, fits
}

func TestSearchEqualsTryingEverySubset(t *testing.T) {
	var s Searcher
	sizes := map[int]int{}
	for seed := range uint64(4000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		spread, places := []int64{3, 30, 3000}[rng.IntN(3)], []int{0, 0, 30}[rng.IntN(3)]
		number := func(from, below int64) column.Int128 {
			x, _ := column.Int(from + rng.Int64N(below-from)).Shift(places)
			return x
		}
		p := &Problem{Most: 1 + rng.IntN(8), Sole: rng.IntN(3) == 0}
		least := -spread * rng.Int64N(2)
		for range rng.IntN(13) {
			if p.Weights = append(p.Weights, number(least, spread)); rng.IntN(3) == 0 {
				p.Aim = p.Aim.Add(p.Weights[len(p.Weights)-1])
			}
		}
		if p.Low, p.High = p.Aim, p.Aim; rng.IntN(2) == 0 {
			p.Low = p.Aim.Add(number(-5, 3))
			p.High = p.Low.Add(number(0, 9))
		}
		if rng.IntN(2) == 0 {
			p.Distances = rng.IntN(3)
			p.Aimed = p.Distances > 0 && rng.IntN(2) == 0
			p.Judge = func(members []int, distances []column.Int128) bool {
				var sum column.Int128
				code := 0
				for _, i := range members {
					sum, code = sum.Add(p.Weights[i]), code+i*i
				}
				for i := range distances {
					distances[i] = column.Int(int64(code % (3 + i)))
				}
				if p.Aimed {
					distances[0] = sum.Sub(p.Aim).Abs()
				}
				return code%5 != 0
			}
		}
		s.Steps = 1 << 40
		got := s.Search(p)
		want, fits := plainly(p)
		sizes[len(want.Members)]++
		if got.Several != (p.Sole && fits > 1) || !got.Several && !slices.Equal(got.Members, want.Members) {
			t.Fatalf("seed %d: got %+v, want %v of %d that fit", seed, got, want.Members, fits)
		}
	}
	for size := range 7 {
		if sizes[size] < 10 {
			t.Errorf("only %d answers had %d members", sizes[size], size)
		}
	}
}

// No five of these even weights make an odd sum, so the search has to be whole.
func hopeless(n int) *Problem {
	rng := rand.New(rand.NewPCG(1, 2))
	p := &Problem{Most: 5, Low: column.Int(60_001), High: column.Int(60_001), Aim: column.Int(60_001)}
	for range n {
		p.Weights = append(p.Weights, column.Int(2*(rng.Int64N(100_000)-40_000)))
	}
	return p
}

func TestFiveAmong200TakeTheStepsThatTheManualSays(t *testing.T) {
	s := Searcher{Steps: 1_500_000}
	if a := s.Search(hopeless(200)); len(a.Members) > 0 || s.Steps < 0 {
		t.Errorf("found %v with %d steps left", a.Members, s.Steps)
	}
	s.Steps = 100_000
	if s.Search(hopeless(200)); s.Steps >= 0 {
		t.Errorf("%d steps are left, which claims a whole search", s.Steps)
	}
}

// alike asks a Judge about 200 equal weights, any five of which are near the aim.
func alike(verdict bool) *Problem {
	return &Problem{
		Weights: slices.Repeat([]column.Int128{column.Int(999)}, 200), Most: 5,
		Low: column.Int(4950), Aim: column.Int(4997), High: column.Int(5050), Distances: 1, Aimed: true,
		Judge: func(_ []int, distances []column.Int128) bool {
			distances[0] = column.Int(2)
			return verdict
		},
	}
}

func TestSubsetsThatCanOnlyTieAreNotJudged(t *testing.T) {
	s := Searcher{Steps: 100_000}
	if a := s.Search(alike(true)); !slices.Equal(a.Members, []int{0, 1, 2, 3, 4}) || s.Steps < 0 {
		t.Errorf("found %v with %d steps left", a.Members, s.Steps)
	}
}

func TestAnInterruptionEndsASearchThatOnlyJudges(t *testing.T) {
	p, judged := alike(false), 0
	p.Judge = func([]int, []column.Int128) bool { judged++; return false }
	s := Searcher{Steps: 100_000_000, Interrupted: func() bool { return true }}
	if s.Search(p); s.Steps >= 0 || judged > 10_000 {
		t.Errorf("judged %d subsets, and has %d steps left", judged, s.Steps)
	}
}

func BenchmarkFiveAmong200(b *testing.B) {
	var s Searcher
	for p := hopeless(200); b.Loop(); {
		s.Steps = 1 << 40
		s.Search(p)
	}
}
