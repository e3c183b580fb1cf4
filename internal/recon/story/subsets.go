package story

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/subset"
)

// pool is candidates of a target that may be in one subset.
type pool struct {
	orders  []int64
	weights []column.Int128
}

// choice is what a target could choose from: the rows that the pass left, and also those that had gone.
type choice struct {
	target      *unit
	left, all   []*pool
	count, gone int64
	// member, if not nil, is in every subset.
	member *unit
	// The weights of the other rows should add up to between low and high.
	low, high column.Int128
	possible  bool
}

func ofRows(c *plan.Condition) bool { return !c.Summed }

func (v *visit) rowConditions() []*plan.Condition {
	return slices.DeleteFunc(v.conditions(), func(c *plan.Condition) bool { return c.Summed })
}

// choose gathers a target's candidates.
func (v *visit) choose(target, member *unit) *choice {
	c, side := &choice{target: target, member: member}, v.books[v.Subset.Side]
	v.aim(c)
	var memberKey string
	if member != nil {
		if keyed, keys := v.keys(side, &member.batch, onlyRow); len(keyed) > 0 {
			memberKey = strings.Clone(keys[0])
		}
	}
	var sizes [2]int
	pools := [2]map[string]*pool{{}, {}}
	side.scan(func(b *block) {
		in, rows := v.against(target, 0, b.Batch), b.all
		for _, condition := range v.rowConditions() {
			rows = append(rows[:0], v.meeting(condition, in, rows)...)
		}
		weights := v.eval.Eval(v.Subset.Weight, in, rows)
		keyed, keys := v.keys(side, b.Batch, rows)
		for _, i := range rows {
			key := "alone " + side.Names.Name(b.orders[i])
			if k, found := slices.BinarySearch(keyed, i); found {
				key = keys[k]
			}
			weight, gone := weights.Value(int(i)), v.hasGone(b.use(i))
			if c.count++; gone {
				c.gone++
			}
			if weight.Null || subset.Largest.Less(weight.Number.Abs()) || member != nil && (key != memberKey || b.orders[i] == member.first) {
				continue
			}
			for k, list := range [...]*[]*pool{&c.all, &c.left} {
				if sizes[k] == subset.MostCandidates || k == 1 && gone {
					continue
				}
				if sizes[k]++; pools[k][key] == nil {
					pools[k][strings.Clone(key)] = new(pool)
					*list = append(*list, pools[k][key])
				}
				p := pools[k][key]
				p.orders, p.weights = append(p.orders, b.orders[i]), append(p.weights, weight.Number)
			}
		}
	})
	return c
}

func (v *visit) aim(c *choice) {
	defer v.eval.Reset()
	guide := v.Subset.Guide
	aim := v.eval.Eval(guide.Operands[c.target.half], replay.Both(&c.target.batch), onlyRow).Value(0)
	c.possible = !aim.Null && aim.Number.Abs().Less(subset.Largest)
	aim.Number = aim.Number.Sub(v.Subset.Base)
	if c.member != nil {
		aim.Number = aim.Number.Sub(v.eval.Eval(v.Subset.Weight, replay.Both(&c.member.batch), onlyRow).Value(0).Number)
	}
	c.low, c.high = aim.Number, aim.Number
	if guide.Kind == plan.Tolerance && v.Subset.Side == plan.Left {
		c.low, c.high = c.low.Add(guide.Low), c.high.Add(guide.High)
	} else if guide.Kind == plan.Tolerance {
		c.low, c.high = c.low.Sub(guide.High), c.high.Sub(guide.Low)
	}
}

// miss is how far a sum is from what the target wants.
func (c *choice) miss(sum column.Int128) column.Int128 {
	switch {
	case sum.Less(c.low):
		return c.low.Sub(sum)
	case c.high.Less(sum):
		return sum.Sub(c.high)
	}
	return column.Int128{}
}

// nearestSubset returns the subset of some pools that comes nearest, as far as a few times the pass's steps can tell, or nil.
// It asks for an exact one first, and then halves the gap between a miss that can be had and one that cannot.
func (v *visit) nearestSubset(c *choice, pools []*pool) *unit {
	const mostSteps = 30_000_000
	var best []int64
	most, miss := v.Subset.Most, farthest
	if c.member != nil {
		best, most, miss = []int64{}, most-1, c.miss(column.Int128{})
	}
	searcher := subset.Searcher{Steps: mostSteps, Interrupted: func() bool { return v.run.Store.Err() != nil }}
	try := func(most int, within column.Int128) (found bool) {
		for _, p := range pools {
			answer := searcher.Search(&subset.Problem{Weights: p.weights, Low: c.low.Sub(within), High: c.high.Add(within), Most: most, Aim: c.low})
			if searcher.Steps < 0 || len(answer.Members) == 0 {
				continue
			}
			var sum column.Int128
			var orders []int64
			for _, k := range answer.Members {
				sum, orders = sum.Add(p.weights[k]), append(orders, p.orders[k])
			}
			if found = true; c.miss(sum).Less(miss) {
				best, miss = orders, c.miss(sum)
			}
		}
		return found
	}
	if c.possible && most > 0 {
		try(1, subset.Largest)
		least := column.Int128{}
		for within := least; least.Less(miss) && best != nil && searcher.Steps > 0; {
			if !try(most, within) {
				least = within.Add(column.Int(1))
			}
			gap := miss.Sub(least).Big()
			half, _ := column.FromBig(gap.Rsh(gap, 1))
			within = least.Add(half)
		}
	}
	if c.member != nil {
		best = append(best, c.member.first)
	}
	if best == nil {
		return nil
	}
	return v.fetch(v.books[v.Subset.Side], v.Subset.Side, best...)
}

// fitting returns a subset of all the candidates that meets the pass, else the nearest of those that it left, else the nearest
// of all. The status says why the pass did not take it.
func (v *visit) fitting(c *choice) (*unit, []Check, Status) {
	var nearest *unit
	var checks []Check
	for _, pools := range [][]*pool{c.left, c.all} {
		u := v.nearestSubset(c, pools)
		if u == nil {
			continue
		}
		these := v.compare(c.target, u, v.conditions())
		if len(failed(these)) == 0 {
			if slices.Equal(pools, c.left) && !v.hasGone(c.target.use) && (c.member == nil || !v.hasGone(c.member.use)) {
				return u, these, v.passedOver()
			}
			return u, these, Taken
		}
		if nearest == nil {
			nearest, checks = u, these
		}
		if c.gone == 0 {
			break
		}
	}
	return nearest, checks, NoFit
}
