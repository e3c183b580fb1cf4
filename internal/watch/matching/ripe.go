package matching

import (
	"math"
	"slices"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// isSure reports whether no newer row can take a row from a match of the pass: none comes before it, and it goes by file order alone.
func isSure(p *plan.Plan, pass int) bool {
	first := p.Passes[0]
	return pass == 0 && !first.IsGrouped() && first.Subset == nil && !first.SkipAmbiguous &&
		!slices.ContainsFunc(first.Where, func(c *plan.Condition) bool { return c.Kind != plan.Equality && c.Kind != plan.Filter })
}

// isRipe reports whether a match freezes now, which as a rule it does when its earliest row falls due. One that was
// made only after that waits for its latest row, or an old break would take every row that comes just before its own counterpart.
func (t *task) isRipe(n *node, pass int, members []int) bool {
	items, due := t.work.items, max(t.horizon, t.Decided)
	earliest, latest, arrived := int64(math.MaxInt64), int64(hold.Never), int64(hold.Never)
	for _, i := range members {
		it := &items[i]
		earliest, latest, arrived = min(earliest, it.time), max(latest, it.time), max(arrived, it.arrived)
	}
	if earliest > due || earliest > t.Decided && arrived <= earliest+t.window && !t.isCurbed {
		return earliest <= t.horizon
	}
	// A row may have a postponed change, which was made before its counterpart came.
	if t.isCurbed && slices.ContainsFunc(members, func(i int) bool { return items[i].time > t.Decided && arrived > items[i].time+t.window }) {
		n.overdue += len(members)
		return false
	}
	if latest <= due || earliest > t.Decided && arrived <= earliest+t.window || isSure(t.plan, pass) {
		return earliest <= t.horizon
	}
	for _, i := range members {
		if it := &items[i]; it.time <= due && pass == 0 {
			it.rests = true
		} else if it.time <= due {
			it.where, it.own = failed, string(rune(rankPromised))
		}
	}
	return false
}
