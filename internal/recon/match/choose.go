package match

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/subset"
)

// pick settles a target whose candidates have been found.
func (p *picker) pick(target int) {
	many, one := p.Side, 1-p.Side
	p.groups[one].reset(p.Layouts[one], p.sorted[one], target, 1)
	p.target[one] = p.decoders[one].Decode(p.Layouts[one], p.Layouts[one].Leading(), []string{p.groups[one].First()})
	aim := p.bounded(p.Guide.Operands[one], one, p.target[one], p.decoders[one].All()).Value(0)
	if p.eval.Reset(); aim.Null || subset.Largest.Less(aim.Number.Abs()) {
		return
	}
	p.pose(aim.Number)
	switch several := p.search(); {
	case p.searcher.Steps < 0:
		p.Outcome.OutOfSteps(p.step)
	case several:
		var at [2]int
		at[one], at[many] = target, slices.MinFunc(p.candidates, byOrder).at
		p.find(one, at, 2)
	case len(p.best) == 0:
	case p.step.Purpose == Suggest:
		p.Outcome.Suggested(p.step, p.form(p.best), 1)
	default:
		p.use(one, target)
		for _, c := range p.best {
			p.use(many, c.at)
		}
		p.Outcome.Grouped(p.step, p.form(p.best))
	}
}

func byOrder(a, b candidate) int { return cmp.Compare(a.order, b.order) }

// pose sets out the problem for a target with the given operand, all but the weights.
func (p *picker) pose(aim column.Int128) {
	low, high := partners(p.Guide, 1-p.Side, aim)
	p.problem = subset.Problem{
		Weights: p.problem.Weights, Most: p.Most, Sole: p.step.sole,
		Aim: aim.Sub(p.Base), Low: low.Sub(p.Base), High: high.Sub(p.Base),
	}
	// A null weighs nothing, but a sum of nothing else is null.
	hasNulls := slices.ContainsFunc(p.values, func(v column.Value) bool { return v.Null })
	if len(p.sums.general) > 1 || p.sums.general[0].Condition != p.Guide || p.Guide.Kind == plan.Percentage || hasNulls {
		p.problem.Judge, p.problem.Distances = p.judgeSubset, p.sums.distances
		p.problem.Aimed = slices.Contains(p.sums.general, test{p.Guide, 0})
	}
}

// search leaves the best subset of any class in p.best.
func (p *picker) search() (several bool) {
	var best subset.Answer
	var members []candidate
	p.best = p.best[:0]
	for rest := p.candidates; len(rest) > 0 && p.searcher.Steps >= 0; rest = rest[len(p.class):] {
		p.problem.Weights = p.problem.Weights[:0]
		for i := 0; i < len(rest) && rest[i].class == rest[0].class; i++ {
			p.class, p.problem.Weights = rest[:i+1], append(p.problem.Weights, rest[i].weight)
		}
		a := p.searcher.Search(&p.problem)
		if len(a.Members) == 0 {
			continue
		}
		if a.Several || p.problem.Sole && len(p.best) > 0 {
			return true
		}
		members = p.inClass(members[:0], a.Members)
		if len(p.best) == 0 || cmp.Or(a.Compare(&best), slices.CompareFunc(members, p.best, byOrder)) < 0 {
			best, p.best = subset.Answer{Members: slices.Clone(a.Members), Distances: slices.Clone(a.Distances)}, append(p.best[:0], members...)
		}
	}
	return false
}

func (p *picker) inClass(dst []candidate, members []int) []candidate {
	for _, i := range members {
		dst = append(dst, p.class[i])
	}
	return dst
}

// form returns the target beside some of its candidates as a group.
func (p *picker) form(members []candidate) [2]*Group {
	g := &p.groups[p.Side]
	g.reset(p.Layouts[p.Side], p.sorted[p.Side], 0, len(members))
	g.totals = p.pass.Totals[p.Side]
	for _, c := range members {
		g.picked = append(g.picked, c.at)
	}
	for t := range g.totals {
		var sum column.Sum
		for _, c := range members {
			sum.Add(p.values[c.values+t])
		}
		v, _ := sum.Value()
		g.values = append(g.values, v)
	}
	return [2]*Group{&p.groups[0], &p.groups[1]}
}

// judgeSubset tests every condition with a sum.
func (p *picker) judgeSubset(members []int, distances []column.Int128) bool {
	var room [32]candidate
	side := p.Side
	first := p.form(p.inClass(room[:0], members))[side].First()
	p.target[side] = p.decoders[side].Decode(p.Layouts[side], p.Layouts[side].Leading(), []string{first})
	defer p.eval.Reset()
	for _, c := range p.sums.general {
		rows := Meeting(&p.eval, &p.met, c.Condition, p.target, p.decoders[side].All())
		if p.reportFailures(c.Condition, 1-side, p.target[1-side]); len(rows) == 0 {
			return false
		}
		switch {
		case c.Kind == plan.Tolerance:
			left, right := p.eval.Eval(c.Operands[0], p.target, rows), p.eval.Eval(c.Operands[1], p.target, rows)
			distances[c.place] = left.Number(0).Sub(right.Number(0)).Abs()
		case c.place != noDistance:
			distances[c.place] = p.eval.Eval(c.Distance, p.target, rows).Number(0)
		}
	}
	return true
}
