package propose

import (
	"fmt"
	"math"
	"slices"

	"github.com/tieout/tieout/internal/recon/cause"
	"github.com/tieout/tieout/internal/recon/row"
)

// meeting is what comes of pairing items that have the same label, currency and amount.
type meeting struct {
	pairs    [][2]item // of those that have no rival
	expected float64   // how many pairs unrelated amounts would make
}

// A hash stands for an item here, since a collision costs at most a trial.
func (it item) kind() uint64 { return row.Mix(row.HashKey(it.label)) + row.HashKey(it.currency) }
func (it item) hash() uint64 { return it.kind() + row.Mix(uint64(it.amount)) }

func meet(a, b []item) (m meeting) {
	if len(a) == 0 || len(b) == 0 {
		return m
	}
	places, partners := make(map[uint64]int32, len(a)), make([]int32, len(a)) // a partner is an index plus one
	const rivalled = -1
	for i, it := range a {
		if first, seen := places[it.hash()]; seen {
			partners[first] = rivalled
		} else {
			places[it.hash()] = int32(i)
		}
	}
	for j, it := range b {
		if i, seen := places[it.hash()]; seen && partners[i] == 0 {
			partners[i] = int32(j + 1)
		} else if seen {
			partners[i] = rivalled
		}
	}
	for i, j := range partners {
		if j > 0 {
			m.pairs = append(m.pairs, [2]item{a[i], b[j-1]})
		}
	}
	if m.pairs == nil {
		return m
	}
	clear(places)
	for _, it := range a {
		places[it.kind()]++
	}
	for _, it := range b {
		m.expected += float64(places[it.kind()])
	}
	m.expected *= coincidence(a, b)
	return m
}

// standsOut reports whether the pairs are more than chance would make, in the best of some trials.
func (m meeting) standsOut(trials int) bool {
	return cause.StandsOut(int64(len(m.pairs)), m.expected, float64(trials)/5)
}

// coincidence estimates how often two unrelated items have the same amount: from how
// often amounts recur on a side, and from how closely they lie.
func coincidence(a, b []item) float64 {
	var all []int64
	var rates [2]float64
	for side, items := range [2][]item{a, b} {
		counts, repeats := map[int64]int{}, 0
		for _, it := range items {
			repeats += counts[it.amount]
			counts[it.amount]++
			all = append(all, it.amount)
		}
		rates[side] = 2 * float64(repeats) / float64(max(1, len(items)*(len(items)-1)))
	}
	recurring := math.Sqrt(rates[0] * rates[1])
	if min(len(a), len(b)) < 4 {
		recurring = max(recurring, rates[0]*rates[0], rates[1]*rates[1]) // too few to show whether their amounts recur
	}
	slices.Sort(all)
	all = slices.Compact(all)
	grain := grainOf(all)
	if len(all) == 1 {
		return max(recurring, min(1, grain/math.Abs(float64(all[0]))))
	}
	var crowding float64
	reach := min(8, len(all)-1)
	for i := range len(all) - reach {
		crowding += float64(reach) * grain / (float64(all[i+reach]) - float64(all[i]))
	}
	return max(recurring, crowding/float64(len(all)-reach)/float64(len(all)))
}

// grainOf returns the step in which amounts come, up to a hundred of their last place.
func grainOf(amounts []int64) float64 {
	grain := int64(100)
	for _, amount := range amounts {
		for amount%grain != 0 {
			grain /= 10
		}
	}
	return float64(grain)
}

// window is the days from the first date of a pair to the second.
type window struct{ low, high int64 }

const widestWindow = 31

// windowOf returns one that holds the same day and all the lags but stragglers, and how many it holds.
func windowOf(lags []int64) (w window, held int) {
	var sizes []int64
	for _, lag := range lags {
		if size := max(lag, -lag); size <= widestWindow {
			sizes = append(sizes, size)
		}
	}
	if sizes == nil {
		return w, 0
	}
	slices.Sort(sizes)
	reach := min(widestWindow, sizes[len(sizes)*9/10]*3/2+1)
	for _, lag := range lags {
		if max(lag, -lag) <= reach {
			w, held = window{min(w.low, lag), max(w.high, lag)}, held+1
		}
	}
	return w, held
}

func (w window) holds(a, b item) bool {
	return a.day != noDay && w.low <= b.day-a.day && b.day-a.day <= w.high
}

func (w window) spell(first, second string) string {
	if w == (window{}) {
		return first + " = " + second
	}
	return fmt.Sprintf("%s - %s between %d and %d", second, first, w.low, w.high)
}

// within narrows a meeting of two lists to the pairs whose dates are close.
func (m meeting) within(a, b []item) (meeting, window) {
	var lags []int64
	for _, p := range m.pairs {
		if p[0].day != noDay {
			lags = append(lags, p[1].day-p[0].day)
		}
	}
	w, held := windowOf(lags)
	if held == 0 {
		return meeting{}, w
	}
	near := 1
	for i := range controlPairs {
		if x, y := drawPair(i, len(a), len(b)); w.holds(a[x], b[y]) {
			near++
		}
	}
	pairs := slices.DeleteFunc(slices.Clone(m.pairs), func(p [2]item) bool { return !w.holds(p[0], p[1]) })
	return meeting{pairs, m.expected * float64(near) / controlPairs}, w
}

// controlPairs is how many unrelated pairs show what chance does.
const controlPairs = 2000

func drawPair(i, left, right int) (int, int) {
	lot := row.Mix(uint64(i))
	return int(lot >> 32 % uint64(left)), int(row.Mix(lot) >> 32 % uint64(right))
}

// ranking keeps candidates in order of how many pairs they promise.
type ranking []ranked

type ranked struct {
	pairs      int
	candidates []candidate
}

// add passes over a weak candidate that has only one pair to show.
func (r *ranking) add(pairs int, candidates ...candidate) {
	if pairs > 1 || !candidates[0].weak {
		*r = append(*r, ranked{pairs, candidates})
	}
}

// best returns the candidates of the first two that are safe and the first two that are weak. Of
// equals, the one added first wins.
func (r ranking) best() (candidates []candidate) {
	slices.SortStableFunc(r, func(a, b ranked) int { return b.pairs - a.pairs })
	taken := map[bool]int{}
	for _, one := range r {
		if taken[one.candidates[0].weak]++; taken[one.candidates[0].weak] <= 2 {
			candidates = append(candidates, one.candidates...)
		}
	}
	return candidates
}
