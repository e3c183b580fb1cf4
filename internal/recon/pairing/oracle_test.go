package pairing

import (
	"cmp"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/column"
)

// problem is one key's rows and their rule.
type problem struct {
	lines [2]Points
	rule  Rule
	// verdict stands behind rule.Judge: a pair's distances, or false.
	verdict func(i, j int) ([]column.Int128, bool)
}

// lineOf makes a line of values given in file order.
func lineOf(values ...int64) Points {
	line := make(Points, len(values))
	for i, v := range values {
		line[i] = Point{column.Int(v), int64(i)}
	}
	slices.SortStableFunc(line, func(a, b Point) int { return a.Value.Cmp(b.Value) })
	return line
}

func valuesOf(n int, value func(i int) int64) []int64 {
	values := make([]int64, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func newProblem(left, right []int64, low, high int64) *problem {
	return &problem{
		lines: [2]Points{lineOf(left...), lineOf(right...)},
		rule:  Rule{Low: column.Int(low), High: column.Int(high)},
	}
}

// randomProblem draws values below spread, and bounds of any shape up to about width.
func randomProblem(rng *rand.Rand, lefts, rights int, spread, width int64) *problem {
	draw := func(int) int64 { return rng.Int64N(spread) }
	high := rng.Int64N(width + 1)
	low := -high
	if rng.IntN(2) == 0 {
		low = rng.Int64N(2*width+1) - width
		high = low + rng.Int64N(width+2) - 1
	}
	return newProblem(valuesOf(lefts, draw), valuesOf(rights, draw), low, high)
}

// widen moves a problem to 38 digits, and adds rows whose difference overflows.
func (c *problem) widen() {
	most := column.Pow10(38).Sub(column.Int(1))
	for side, line := range c.lines {
		for i := range line {
			scaled, _ := line[i].Value.Shift(27)
			line[i].Value = scaled.Sub(most)
		}
		if len(line) > 2+side {
			line[len(line)-1].Value = most
		}
	}
	c.rule.Low, _ = c.rule.Low.Shift(27)
	c.rule.High, _ = c.rule.High.Shift(27)
}

func (c *problem) setJudge(distances int, verdict func(i, j int) ([]column.Int128, bool)) *problem {
	c.verdict, c.rule.Distances = verdict, distances
	c.rule.Judge = func(left, right []int32, ok []bool, out []column.Int128) {
		for k := range left {
			var d []column.Int128
			d, ok[k] = verdict(int(left[k]), int(right[k]))
			copy(out[k*distances:], d)
		}
	}
	return c
}

// randomJudge accepts a share of all pairs, at distances below spread times 10^digits.
func (c *problem) randomJudge(rng *rand.Rand, share float64, distances int, spread int64, digits int) *problem {
	rights := len(c.lines[rightSide])
	table := make([][]column.Int128, len(c.lines[leftSide])*rights)
	for k := range table {
		if rng.Float64() < share {
			table[k] = make([]column.Int128, distances)
			for n := range distances {
				table[k][n] = column.Int(rng.Int64N(spread))
				if digits > 0 {
					table[k][n], _ = table[k][n].Shift(digits)
					table[k][n] = table[k][n].Add(column.Int(rng.Int64N(2)))
				}
			}
		}
	}
	return c.setJudge(distances, func(i, j int) ([]column.Int128, bool) {
		return table[i*rights+j], table[i*rights+j] != nil
	})
}

// edge returns the distances of two rows, if they are candidates.
func (c *problem) edge(i, j int) ([]column.Int128, bool) {
	l, r := c.lines[leftSide][i].Value, c.lines[rightSide][j].Value
	d := l.Sub(r)
	if !l.IsInt64() || !r.IsInt64() {
		var fits bool
		if d, fits = column.FromBig(new(big.Int).Sub(l.Big(), r.Big())); !fits {
			return nil, false
		}
	}
	if d.Less(c.rule.Low) || c.rule.High.Less(d) {
		return nil, false
	}
	if c.verdict != nil {
		return c.verdict(i, j)
	}
	return []column.Int128{d.Abs()}, true
}

// candidatesOf lists a row's candidates in file order.
func (c *problem) candidatesOf(side, row int) []int {
	return slices.DeleteFunc(c.inFileOrder(1-side), func(other int) bool {
		var pair [2]int
		pair[side], pair[1-side] = row, other
		_, ok := c.edge(pair[leftSide], pair[rightSide])
		return !ok
	})
}

func (c *problem) inFileOrder(side int) []int {
	rows := make([]int, len(c.lines[side]))
	for i := range rows {
		rows[i] = i
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(c.lines[side][a].Order, c.lines[side][b].Order) })
	return rows
}

// score is minus the number of pairs, then the total of each distance. Less is better.
type score [8]column.Int128

func (s score) with(distances []column.Int128) score {
	s[0] = s[0].Sub(column.Int(1))
	for n, d := range distances {
		s[n+1] = s[n+1].Add(d)
	}
	return s
}

func (s score) less(t score) bool { return slices.CompareFunc(s[:], t[:], column.Int128.Cmp) < 0 }

func (c *problem) scoreOf(mates []int) score {
	var s score
	for i, j := range mates {
		if j != none {
			d, _ := c.edge(i, j)
			s = s.with(d)
		}
	}
	return s
}

// tryEveryPairing meets pairings in the order of the tie-break, and keeps the first best.
func (c *problem) tryEveryPairing() []int {
	lefts := c.inFileOrder(leftSide)
	mates := slices.Repeat([]int{none}, len(lefts))
	best, bestScore := slices.Clone(mates), score{}
	candidates := make([][]int, len(lefts))
	for i := range candidates {
		candidates[i] = c.candidatesOf(leftSide, i)
	}
	var try func(rest []int, s score)
	try = func(rest []int, s score) {
		if len(rest) == 0 {
			if s.less(bestScore) {
				best, bestScore = slices.Clone(mates), s
			}
			return
		}
		i := rest[0]
		for _, j := range candidates[i] {
			if !slices.Contains(mates, j) {
				d, _ := c.edge(i, j)
				mates[i] = j
				try(rest[1:], s.with(d))
				mates[i] = none
			}
		}
		try(rest[1:], s)
	}
	try(lefts, score{})
	return best
}

type finding struct{ earliest, candidates int }

// record is a Sink that fails the test on a pair the rule forbids or a row decided twice.
type record struct {
	t                     *testing.T
	problem               *problem
	name                  string
	mates                 [2][]int
	found                 [2]map[int]finding
	pairs                 int
	cutShort, approximate int
}

func newRecord(t *testing.T, c *problem, name any) *record {
	r := &record{t: t, problem: c, name: fmt.Sprint("case ", name)}
	for side, line := range c.lines {
		r.mates[side] = slices.Repeat([]int{none}, len(line))
		r.found[side] = map[int]finding{}
	}
	return r
}

func (r *record) undecided(side, row int) {
	if _, found := r.found[side][row]; found || r.mates[side][row] != none {
		r.t.Fatalf("%s: row %d of side %d is decided twice", r.name, row, side)
	}
}

func (r *record) Pair(left, right int) {
	r.undecided(leftSide, left)
	r.undecided(rightSide, right)
	if _, ok := r.problem.edge(left, right); !ok {
		r.t.Fatalf("%s: rows %d and %d are not candidates", r.name, left, right)
	}
	r.mates[leftSide][left], r.mates[rightSide][right] = right, left
	r.pairs++
}

func (r *record) Found(side, row, earliest, candidates int) {
	r.undecided(side, row)
	r.found[side][row] = finding{earliest, candidates}
}

func (r *record) CutShort(rows int)    { r.cutShort += rows }
func (r *record) Approximate(rows int) { r.approximate += rows }

// wantMates checks the whole pairing, and that no doubt was reported.
func (r *record) wantMates(want []int) {
	r.t.Helper()
	if !slices.Equal(r.mates[leftSide], want) {
		r.t.Fatalf("%s: got\n%v, want\n%v", r.name, r.mates[leftSide], want)
	}
	r.wantDoubts(0, 0)
}

func (r *record) wantDoubts(cutShort, approximate int) {
	r.t.Helper()
	if r.cutShort != cutShort || r.approximate != approximate {
		r.t.Fatalf("%s: %d cut short and %d approximate, want %d and %d",
			r.name, r.cutShort, r.approximate, cutShort, approximate)
	}
}

// shared serves every test, so that anything one call leaves behind shows in another.
var shared Pairer

func (c *problem) pair(t *testing.T, name any) *record {
	r := newRecord(t, c, name)
	shared.Pair(c.lines[leftSide], c.lines[rightSide], &c.rule, r)
	return r
}

func (c *problem) sole(t *testing.T, name any) *record {
	r := newRecord(t, c, name)
	shared.Sole(c.lines[leftSide], c.lines[rightSide], &c.rule, r)
	return r
}

func (c *problem) earliest(t *testing.T, seeker int, name any) *record {
	r := newRecord(t, c, name)
	shared.Earliest(c.lines[leftSide], c.lines[rightSide], seeker, &c.rule, r)
	return r
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// variedProblem covers narrow and wide values, with and without a Judge.
func variedProblem(seed, most int) *problem {
	rng := seeded(seed)
	c := randomProblem(rng, rng.IntN(most+1), rng.IntN(most+1), 1+rng.Int64N(int64(2*most)), 1+rng.Int64N(6))
	if seed%5 == 0 {
		c.widen()
	}
	if seed%2 == 0 {
		digits := []int{0, 0, 6, 12, 29}[rng.IntN(5)]
		c.randomJudge(rng, 0.2+rng.Float64(), rng.IntN(7), 1+rng.Int64N(4), digits)
	}
	return c
}

// hashedJudge accepts one pair in every so many, at a distance below spread.
func (c *problem) hashedJudge(oneIn, spread uint64) *problem {
	distances := make([]column.Int128, spread)
	for d := range distances {
		distances[d] = column.Int(int64(d))
	}
	return c.setJudge(1, func(i, j int) ([]column.Int128, bool) {
		h := mix(mix(mix(0, uint64(i)), uint64(j)), 0) >> 8
		return distances[h>>24%spread:][:1], h%oneIn == 0
	})
}

// shifted is the verdict for the rows from the given positions on.
func (c *problem) shifted(from [2]int) func(i, j int) ([]column.Int128, bool) {
	return func(i, j int) ([]column.Int128, bool) { return c.verdict(from[leftSide]+i, from[rightSide]+j) }
}

// plainJudge tests nothing beyond the band, and gives the distance of the values.
func (c *problem) plainJudge() *problem {
	var d [1]column.Int128
	return c.setJudge(1, func(i, j int) ([]column.Int128, bool) {
		d[0] = c.lines[leftSide][i].Value.Sub(c.lines[rightSide][j].Value).Abs()
		return d[:], true
	})
}
