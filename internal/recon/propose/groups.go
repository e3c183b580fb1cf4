package propose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/recon/cause"
	"github.com/tieout/tieout/internal/recon/plan"
)

// groups pair the sum of the rows that share a label, a day or both with one row of the other side.
func groups(s *sample) []candidate {
	if s.amounts[0] == nil {
		return nil
	}
	var found ranking
	shared := s.sharedLabels()
	trials := 2 * (len(shared) + 1)
	for many, own := range s.sides {
		consider := func(labels [2]*label, by string, totals []item, weak bool) {
			var items [2][]item
			items[many], items[1-many] = totals, s.sides[1-many].labelled(labels[1-many], nil)
			p := pass{Name: "groups", Shape: shapes[[2]bool{many == plan.Left, many == plan.Right}], Where: append(s.sameLabel(labels), s.sameAmount(many)...)}
			m, what := meet(items[0], items[1]), by
			if labels[0] != nil {
				what = strings.TrimSuffix(s.spell(labels[many].Expr)+" and "+by, " and ")
			}
			if by != "" {
				p.GroupBy = []string{by}
			}
			if dates := s.dates(); by != "" && by == dates[many] {
				var w window
				m, w = m.within(items[0], items[1])
				p.Where = append(p.Where, w.spell(dates[0], dates[1]))
			}
			if m.standsOut(trials) || labels[0] != nil && labels[0].isKey && labels[1].isKey && m.standsOut(1) {
				reason := fmt.Sprintf("the rows with one %s add up to a row of %s", what, s.plan.Sides[1-many].Name)
				found.add(len(m.pairs), s.beside(candidate{p, reason, weak}, false)...)
			}
		}
		for _, labels := range shared {
			consider(labels, "", totals(own.labelled(labels[many], nil), false), false)
		}
		for _, labels := range append(shared, [2]*label{}) {
			if own.date != nil {
				consider(labels, s.spell(own.date), totals(own.labelled(labels[many], nil), true), labels[0] == nil)
			}
		}
		for _, l := range own.labels {
			batches := totals(own.labelled(l, nil), false)
			for i := range batches {
				batches[i].label = ""
			}
			consider([2]*label{}, s.spell(l.Expr), batches, true)
		}
	}
	return found.best()
}

// totals adds up the items of each label and currency, and perhaps each day. It leaves out those that stand alone.
func totals(items []item, daily bool) (sums []item) {
	for _, members := range gather(items, daily) {
		sum := members[0]
		for _, it := range members[1:] {
			sum.amount += it.amount
		}
		if len(members) > 1 {
			sums = append(sums, sum)
		}
	}
	return sums
}

// gather returns the items of each label and currency, and perhaps each day, in order of their first.
func gather(items []item, daily bool) (sets [][]item) {
	places := map[item]int{}
	for _, it := range items {
		key := item{label: it.label, currency: it.currency}
		if daily {
			key.day = it.day
		}
		if _, known := places[key]; !known {
			places[key], sets = len(sets), append(sets, nil)
		}
		sets[places[key]] = append(sets[places[key]], it)
	}
	return sets
}

const (
	largestSubset  = 5
	mostCandidates = 40
	subsetSteps    = 3_000_000 // for each pair of labels
)

// subsets pair a few of the rows that share a label with one row of the other side.
func subsets(s *sample) []candidate {
	if s.amounts[0] == nil {
		return nil
	}
	var found ranking
	shared := s.sharedLabels()
	for many, own := range s.sides {
		for _, labels := range shared {
			size, hits := bestSize(own.labelled(labels[many], nil), s.sides[1-many].labelled(labels[1-many], nil), len(shared))
			if size == 0 {
				continue
			}
			p := pass{Name: "subsets", Shape: shapes[[2]bool{many == plan.Left, many == plan.Right}], Subset: size, Where: append(s.sameLabel(labels), s.sameAmount(many)...)}
			reason := fmt.Sprintf("up to %d rows with one %s add up to a row of %s", size, s.spell(labels[many].Expr), s.plan.Sides[1-many].Name)
			found.add(hits, s.beside(candidate{p, reason, true}, false)...)
		}
	}
	return found.best()
}

// bestSize returns the largest size of subset that fits more targets than chance would, and how many fit up to it.
func bestSize(items, targets []item, trials int) (size, hits int) {
	sets := map[item][]item{}
	for _, set := range gather(items, false) {
		if len(set) > 1 && len(set) <= mostCandidates {
			sets[item{label: set[0].label, currency: set[0].currency}] = set
		}
	}
	var fits [largestSubset + 1]int64
	var expected [largestSubset + 1]float64
	steps, chance := 0, coincidence(items, targets)
	for _, target := range targets {
		set := sets[item{label: target.label, currency: target.currency}]
		for n := 2; n <= min(len(set), largestSubset) && steps < subsetSteps; n++ {
			fit, tried := addsUp(set, n, target.amount)
			if steps, expected[n] = steps+tried, expected[n]+min(1, float64(tried)*chance); fit {
				fits[n]++
				break
			}
		}
	}
	var all int64
	var allExpected float64
	for n := 2; n <= largestSubset; n++ {
		all, allExpected = all+fits[n], allExpected+expected[n]
		if cause.StandsOut(all, allExpected, float64(trials)/2) && fits[n] > 0 && float64(fits[n]) > 5*expected[n] {
			size, hits = n, int(all)
		}
	}
	return size, hits
}

// addsUp reports whether some n items make an amount, and how many ways there are to choose them.
func addsUp(items []item, n int, amount int64) (fit bool, ways int) {
	if n == 1 {
		return slices.ContainsFunc(items, func(it item) bool { return it.amount == amount }), len(items)
	}
	for i, it := range items {
		some, more := addsUp(items[i+1:], n-1, amount-it.amount)
		fit, ways = fit || some, ways+more
	}
	return fit, ways
}
