package diff

import (
	"slices"

	"github.com/tieout/tieout/summary"
)

func matchedAmount(t summary.Totals) *string   { return t.MatchedAmount }
func unmatchedAmount(t summary.Totals) *string { return t.UnmatchedAmount }
func totalAmount(t summary.Totals) *string     { return t.TotalAmount }

func (v *version) money(side int, pick func(summary.Totals) *string) money {
	return moneyOf(v.sides[side].Totals, v.sides[side].ByCurrency, pick)
}

func (v *version) hasAmounts(side int) bool {
	return v.sides[side].TotalAmount != nil || len(v.sides[side].ByCurrency) > 0
}

func (v *version) needsAmount(m *match, side int) bool {
	return m.cells[side] != "" && v.hasAmounts(side)
}

// lacks reports whether a side of a match has an amount that is not known. An offset's is always zero.
func (v *version) lacks(m *match, side int, w worth) bool {
	return w.amount == nil && v.needsAmount(m, side) && m.cells[1-side] != ""
}

// pass returns a pass's matches, and its left amount, right amount and difference. One that made none has no money.
func (v *version) pass(name string) (matches int64, figures [3]money) {
	i := slices.IndexFunc(v.Passes, func(p summary.Pass) bool { return p.Name == name })
	if i < 0 || v.Passes[i].Matches == 0 {
		return 0, [3]money{{}, {}, {}}
	}
	p := v.Passes[i]
	for f := range figures {
		figures[f] = moneyOf(p.PassTotals, p.ByCurrency, func(t summary.PassTotals) *string {
			return [...]*string{t.LeftAmount, t.RightAmount, t.Difference}[f]
		})
	}
	return p.Matches, figures
}

// signs returns, by pass, the sign that the right amount has in a difference. It leaves out those whose totals allow either.
func (v *version) signs() map[string]int {
	signs := map[string]int{}
	for _, p := range v.Passes {
		_, f := v.pass(p.Name)
		rest := f[2].minus(f[0])
		if adds, subtracts := rest.minus(f[1]).isZero(), (money{}).minus(rest).minus(f[1]).isZero(); adds && !subtracts {
			signs[p.Name] = 1
		} else if subtracts && !adds {
			signs[p.Name] = -1
		}
	}
	return signs
}

// compareFigures compares what the summaries say.
func (c *comparison) compareFigures() {
	r, was, now := c.report, c.versions[older], c.versions[newer]
	counts := func(was, now int64) Counts { return Counts{was, now, now - was} }
	amounts := func(was, now money) Amounts {
		change := now.minus(was)
		r.Differs = r.Differs || change != nil && !change.isZero()
		return Amounts{was.spell(), now.spell(), change.spell()}
	}
	r.Old, r.New = Result{Dir: was.dir, Plan: was.Plan}, Result{Dir: now.dir, Plan: now.Plan}
	r.Left, r.Right, r.Sides = was.Left, was.Right, map[string]Side{}
	for side := range was.sides {
		r.Sides[was.name(side)] = Side{
			counts(was.sides[side].Breaks, now.sides[side].Breaks),
			amounts(was.money(side, unmatchedAmount), now.money(side, unmatchedAmount)),
			amounts(was.money(side, matchedAmount), now.money(side, matchedAmount)),
		}
	}
	for _, p := range slices.Concat(now.Passes, was.Passes) {
		if p.Suggest || slices.ContainsFunc(r.Passes, func(listed Pass) bool { return listed.Name == p.Name }) {
			continue
		}
		before, x := was.pass(p.Name)
		after, y := now.pass(p.Name)
		r.Passes = append(r.Passes, Pass{p.Name, counts(before, after), amounts(x[0], y[0]), amounts(x[1], y[1]), amounts(x[2], y[2])})
		r.Old.Matches, r.New.Matches = r.Old.Matches+before, r.New.Matches+after
	}
}
