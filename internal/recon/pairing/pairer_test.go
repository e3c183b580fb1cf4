package pairing

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

var methods = map[string]func(p *Pairer, left, right Line, rule *Rule, sink Sink){
	"Pair": (*Pairer).Pair,
	"Sole": (*Pairer).Sole,
	"Earliest": func(p *Pairer, left, right Line, rule *Rule, sink Sink) {
		p.Earliest(left, right, rightSide, rule, sink)
	},
}

func (r *record) equal(s *record) bool {
	return slices.Equal(r.mates[leftSide], s.mates[leftSide]) &&
		maps.Equal(r.found[leftSide], s.found[leftSide]) && maps.Equal(r.found[rightSide], s.found[rightSide]) &&
		r.cutShort == s.cutShort && r.approximate == s.approximate
}

// counter is a Sink that costs next to nothing.
type counter struct{ decisions int }

func (c *counter) Pair(_, _ int)        { c.decisions++ }
func (c *counter) Found(_, _, _, _ int) { c.decisions++ }
func (c *counter) CutShort(int)         {}
func (c *counter) Approximate(int)      {}

func TestWarmPairerDoesNotAllocate(t *testing.T) {
	var problems []*problem
	for seed := range 100 {
		problems = append(problems, variedProblem(seed, 5), largeProblem(seed).plainJudge(), largeProblem(seed))
	}
	var sink counter
	for name, call := range methods {
		if allocations := testing.AllocsPerRun(1, func() {
			for _, c := range problems {
				call(&shared, &c.lines[leftSide], &c.lines[rightSide], &c.rule, &sink)
			}
		}); allocations > 0 {
			t.Errorf("%s allocated %v times", name, allocations)
		}
	}
}

func TestInterruptionStopsEarlyAndLeavesNoTrace(t *testing.T) {
	rng := seeded(1)
	draw := func(int) int64 { return rng.Int64N(80_000) }
	left, right := valuesOf(150_000, draw), valuesOf(140_000, draw)
	for _, c := range []*problem{newProblem(left, right, -9, 9), newProblem(left, right, -1, 1).hashedJudge(2, 5)} {
		for name, call := range methods {
			run := func(p *Pairer, stopAt int) (r *record, polls int) {
				p.Interrupted = func() bool { polls++; return polls == stopAt }
				r = newRecord(t, c, name)
				call(p, c.lines[leftSide], c.lines[rightSide], &c.rule, r)
				return r, polls
			}
			var p Pairer
			want, polls := run(new(Pairer), 0)
			for _, stopAt := range []int{1, polls / 2, polls * 3 / 4} {
				r, got := run(&p, stopAt)
				if got != stopAt || r.equal(want) {
					t.Fatalf("%s: told to stop at poll %d of %d, but went on to %d", name, stopAt, polls, got)
				}
			}
			if r, _ := run(&p, 0); !r.equal(want) {
				t.Fatalf("%s: an interrupted call changed the next", name)
			}
		}
	}
}

// benchmark cycles through keys of one shape, and reports the time for each row.
func benchmark(b *testing.B, method string, lefts, rights int, spread, width int64, judged bool) {
	name := fmt.Sprintf("%s/%dx%d/spread=%d/width=%d/judged=%t", method, lefts, rights, spread, width, judged)
	b.Run(name, func(b *testing.B) {
		rng := seeded(1)
		draw := func(int) int64 { return rng.Int64N(spread) }
		problems := make([]*problem, 1+4000/(lefts+rights))
		for k := range problems {
			problems[k] = newProblem(valuesOf(lefts, draw), valuesOf(rights, draw), -width, width)
			if judged {
				problems[k].plainJudge()
			}
		}
		var p Pairer
		var sink counter
		call := methods[method]
		for k := 0; b.Loop(); k++ {
			c := problems[k%len(problems)]
			call(&p, &c.lines[leftSide], &c.lines[rightSide], &c.rule, &sink)
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*(lefts+rights)), "ns/row")
	})
}

func BenchmarkTinyKeys(b *testing.B) {
	for _, judged := range []bool{false, true} {
		for _, shape := range [][2]int{{1, 1}, {1, 2}, {2, 2}, {5, 5}} {
			benchmark(b, "Pair", shape[0], shape[1], 6, 5, judged)
		}
	}
}

func BenchmarkExactSets(b *testing.B) {
	for _, judged := range []bool{false, true} {
		benchmark(b, "Pair", 10, 10, 30, 10, judged)
		benchmark(b, "Pair", 100, 100, 30, 3, judged)
		benchmark(b, "Pair", 100, 100, 10_000, 10_000, judged)
		benchmark(b, "Pair", 195, 5, 10_000, 10_000, judged)
		benchmark(b, "Pair", 5, 195, 10_000, 10_000, judged)
	}
}

func BenchmarkOneLargeKey(b *testing.B) {
	const half = 500_000
	benchmark(b, "Pair", half, half, 1, 0, false)
	benchmark(b, "Pair", half, half, 365, 3, false)
	benchmark(b, "Pair", half, half, half, 5, false)
	benchmark(b, "Pair", half+half/5, half-half/5, 1e9, 1e9, false)
	benchmark(b, "Sole", half, half, half, 1000, false)
	benchmark(b, "Pair", half, half, half, 5, true)
	benchmark(b, "Pair", 1000, 1000, 1e6, 1e6, true)
	benchmark(b, "Pair", 10_000, 10_000, 365, 15, true)
}
