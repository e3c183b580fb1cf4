package cause

import "slices"

// steps are the multiples in which differences may come. Among differences in
// whole dollars, only another whole dollar is a near miss.
var steps = func() (all []int64) {
	all = []int64{1, 5}
	for s := int64(10); s <= 1e15; s *= 10 {
		all = append(all, s, s*5/2, s*5)
	}
	return all
}()

func (m *model) hits(pairs []Pair) (n int64) {
	for _, p := range pairs {
		if m.fits(p) {
			n++
		}
	}
	return n
}

// byChance estimates how many of the pairs would fit if the model meant nothing,
// from how many just miss. It takes the highest of several estimates: for each
// step, on each side of the mark, and near to it or far.
func (m *model) byChance(pairs []Pair) (most float64) {
	const leastReach, leastMisses = 4, 3
	type window struct {
		step, fraction int64
		above          bool
	}
	type estimate struct {
		fits   float64
		misses int
	}
	estimates := map[window]estimate{}
	for _, p := range pairs {
		actual, expected, slack := m.predict(p)
		miss, size := abs(actual-expected)-slack, abs(expected)
		if expected == 0 || miss <= 0 || miss/leastReach > size || actual == -expected {
			continue
		}
		for _, step := range steps {
			if step > size {
				break
			}
			if expected%step != 0 || actual%step != 0 {
				continue
			}
			for _, fraction := range [...]int64{2, 8, 1 << 60} {
				if reach := max(leastReach, size/fraction/step); miss/step <= reach {
					w := window{step, fraction, abs(actual) > size}
					e := estimates[w]
					estimates[w] = estimate{e.fits + float64(1+2*slack/step)/float64(reach), e.misses + 1}
				}
			}
		}
	}
	for w, e := range estimates {
		if w.fraction == 2 || e.misses >= leastMisses {
			most = max(most, e.fits)
		}
	}
	return most
}

// byPriceList estimates how many would fit if unrelated rows had been paired. Where
// few amounts recur, such pairs fit a model as often as they fit its mirror image.
// The pairs are in no meaningful order.
func (m *model) byPriceList(pairs []Pair) float64 {
	turns := min(8, len(pairs)-1)
	var shuffled, mirrored, others float64
	for i, p := range pairs {
		for turn := range turns {
			if m.fits(Pair{[2]int64{p.Values[0], pairs[(i+1+turn)%len(pairs)].Values[1]}, p.Rows}) {
				shuffled += 1 / float64(turns)
			}
		}
		if m.fits(Pair{[2]int64{p.Values[1], p.Values[0]}, p.Rows}) {
			mirrored++
		} else if !m.fits(p) {
			others++
		}
	}
	return min(shuffled, mirrored+others/float64(len(pairs)))
}

// byRecurrence estimates the same for a model that is its own mirror image, from
// the values of the pairs that it does not fit.
func (m *model) byRecurrence(pairs []Pair) float64 {
	var fits, tried float64
	for i, p := range pairs {
		if m.fits(p) {
			continue
		}
		for turn := range min(8, len(pairs)-1) {
			other := pairs[(i+1+turn)%len(pairs)]
			for _, values := range [...][2]int64{{p.Values[0], other.Values[1]}, {other.Values[0], p.Values[1]}} {
				if tried++; m.fits(Pair{values, 1}) {
					fits++
				}
			}
		}
	}
	return fits / max(tried, 1) * float64(len(pairs))
}

// isBorneOut tests a model whose figures were taken from the pairs themselves.
// The pairs that gave the figures are no evidence for them.
func (m *model) isBorneOut(pairs []Pair, unit Unit) bool {
	var gaps, bases []int64
	var looseness float64
	for _, p := range pairs {
		// Transposed digits often make the same difference, such as 0.09.
		if m.fits(p) && (unit != Number || !isTransposed(p)) {
			_, expected, slack := m.predict(p)
			gaps, bases = append(gaps, expected), append(bases, p.Values[m.base])
			looseness += float64(1+2*slack) / float64(max(abs(expected), 8))
		}
	}
	hits, figures, trials := int64(len(gaps)), int64(1), float64(len(pairs))
	switch {
	case m.rate != 0 && m.fixed != 0:
		if figures, trials = 2, trials*trials; distinct(gaps) < 4 {
			return false
		}
	case m.rate != 0:
		if distinct(gaps) < 2 || distinct(bases) < 3 && digits(m.rate) > 2 {
			return false
		}
	}
	if hits < figures+2 {
		return false
	}
	// Finding no near miss does not show that there could be none.
	expected := m.byChance(pairs) + looseness/float64(hits)/2
	if unit == Number {
		expected = max(expected, m.byPriceList(pairs))
	}
	return StandsOut(hits-figures, expected, trials)
}

func distinct(values []int64) int {
	slices.Sort(values)
	return len(slices.Compact(values))
}
