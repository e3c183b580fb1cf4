package match

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/pairing"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
	"github.com/tieout/tieout/internal/recon/subset"
	"github.com/tieout/tieout/internal/wire"
)

// subsetting is what a step needs to pick subsets. The step itself finds each target's candidates.
type subsetting struct {
	*plan.Subset
	pass     *plan.Pass
	dividers []row.KeyPart
	sums     Step // its general conditions are all those with a sum
}

func subsetStep(purpose Purpose, p *plan.Plan, index int) *Step {
	pass := p.Passes[index]
	s := rowStep(purpose, p, index, slices.DeleteFunc(slices.Clone(pass.Where), func(c *plan.Condition) bool { return c.Summed }))
	s.subsets = &subsetting{Subset: pass.Subset, pass: pass, dividers: dividers(p, pass, pass.Subset.Side)}
	for _, c := range pass.Where {
		if sums := &s.subsets.sums; c.Summed {
			sums.general = append(sums.general, sums.measure(c))
		}
	}
	s.exhaustive = !pass.Capped && s.indexed == nil && !slices.ContainsFunc(s.equalities, func(c *plan.Condition) bool { return !c.Implied })
	return s.withText()
}

// picker is a Matcher's scratch for subsets.
type picker struct {
	*Matcher
	*subsetting
	searcher subset.Searcher
	problem  subset.Problem
	divider  divider

	target     expr.Input // decoded, beside the subset being judged
	decoders   [2]row.Decoder
	positions  [2][]int32 // of the target, again and again, and of its candidates
	candidates []candidate
	values     []column.Value // for each candidate as it came, those of the pass's totals
	classes    column.Arena
	window     wire.Window
	class      []candidate // those being searched
	best       []candidate
	groups     [2]Group
}

type candidate struct {
	class  string // rows of one class may be in a subset together
	order  int64
	weight column.Int128
	at     int // among the sorted rows
	values int // where its own start
}

func (m *Matcher) startPicking() *picker {
	if m.picker == nil {
		m.picker = &picker{Matcher: m}
	}
	m.picker.subsetting, m.picker.searcher.Interrupted = m.step.subsets, m.Pairer.Interrupted
	return m.picker
}

// pickSubsets takes the targets of one key in file order.
func (m *Matcher) pickSubsets(from, to [2]int) {
	p, many, sorter := m.startPicking(), m.step.subsets.Side, m.Spare[0]
	defer sorter.Reset()
	rows, pairs := [2]int64{int64(to[0] - from[0]), int64(to[1] - from[1])}, int64(0)
	for at := from[1-many]; at < to[1-many]; at++ {
		sorter.Add(uint64(m.sorted[1-many].At(at).Order), column.Int128{}, int64(at), "", "")
		if rows[0]*rows[1] > mostPairs {
			first, end := p.band(at, from[many], to[many])
			pairs += int64(end - first)
		}
	}
	if pairs > max(mostPairs, pairing.DefaultCandidates*rows[1-many]) && !p.pass.Capped {
		m.refuse(from, to)
		return
	}
	targets := sorter.Sort()
	for i := 0; i < targets.Len() && !m.interrupted(); i++ {
		target := int(targets.At(i).Order)
		p.try(target, p.free(p.band(target, from[many], to[many])))
	}
}

// pickLinked is pickSubsets for a set whose edges are known.
func (m *Matcher) pickLinked(edges pairing.Edges) {
	p, many := m.startPicking(), m.step.subsets.Side
	target, free := 0, p.positions[many][:0]
	for e := range edges {
		if at := m.from[1-many] + e.Rows[1-many]; at != target {
			if p.try(target, free); m.interrupted() {
				return
			}
			target, free = at, free[:0]
		}
		if at := m.from[many] + e.Rows[many]; !m.isUsed(many, at) && len(free) <= m.step.maxCandidates {
			free = append(free, int32(at))
		}
	}
	p.try(target, free)
	p.positions[many] = free
}

func (m *Matcher) interrupted() bool { return m.Pairer.Interrupted != nil && m.Pairer.Interrupted() }

// band returns the rows of a target's key that its indexed tolerance allows.
func (p *picker) band(target, from, to int) (_, _ int) {
	if s, sorted := p.step.indexed, p.sorted[p.Side]; s != nil {
		low, high := around(1-p.Side, p.sorted[1-p.Side].At(target).Value, s.low, s.high)
		to = from + sort.Search(to-from, func(i int) bool { return high.Less(sorted.At(from + i).Value) })
		from += sort.Search(to-from, func(i int) bool { return !sorted.At(from + i).Value.Less(low) })
	}
	return from, to
}

// free returns the rows that no target has taken, or enough to show that they are too many.
func (p *picker) free(from, to int) []int32 {
	many := p.Side
	free := p.positions[many][:0]
	for at := from; at < to && len(free) <= p.step.maxCandidates; at++ {
		if p.used[many][at/64] == 1<<64-1 {
			at |= 63
		} else if !p.isUsed(many, at) {
			free = append(free, int32(at))
		}
	}
	p.positions[many] = free
	return free
}

// try settles a target, given the free rows that may be its candidates.
func (p *picker) try(target int, free []int32) {
	if len(free) > p.step.maxCandidates {
		p.Outcome.Limited(p.step, 1, 0)
		return
	}
	p.searcher.Steps = p.pass.MaxSteps - int64(len(free))
	p.candidates, p.values = p.candidates[:0], p.values[:0]
	p.classes.Reset()
	for some := range slices.Chunk(free, wire.WindowRecords) {
		p.weigh(p.judgeCandidates(target, some))
	}
	if len(p.candidates) > 0 {
		slices.SortFunc(p.candidates, func(a, b candidate) int { return cmp.Or(strings.Compare(a.class, b.class), byOrder(a, b)) })
		p.pick(target)
	}
}

func (p *picker) judgeCandidates(target int, rows []int32) []int32 {
	if p.rule.Judge == nil || p.step.Text != nil {
		return rows
	}
	var pairs [2][]int32
	p.positions[1-p.Side] = column.Sized(p.positions[1-p.Side], len(rows))
	pairs[p.Side], pairs[1-p.Side] = rows, p.positions[1-p.Side]
	for i := range rows {
		pairs[1-p.Side][i] = int32(target)
	}
	p.ok = column.Sized(p.ok, len(rows))
	p.judge([2]int{}, pairs, p.ok, nil)
	kept := rows[:0]
	for i, at := range rows {
		if p.ok[i] {
			kept = append(kept, at)
		}
	}
	return kept
}

// weigh adds rows to the candidates.
func (p *picker) weigh(rows []int32) {
	side, sorted := p.Side, p.sorted[p.Side]
	for len(rows) > 0 {
		for p.window.Reset(); !p.window.Full() && len(p.window.Records) < len(rows); {
			p.window.Add(row.Lead(sorted.Body(int(rows[len(p.window.Records)]))), sorted.Paged())
		}
		b := p.decoders[side].Decode(p.Layouts[side], p.Layouts[side].Leading(), p.window.Records)
		all, totals, start := p.decoders[side].All(), p.pass.Totals[side], len(p.values)
		p.values = slices.Grow(p.values, b.Len*len(totals))[:start+b.Len*len(totals)]
		for t, total := range totals {
			v := p.eval.Eval(total.Of, expr.OneSide(side, b), all)
			p.reportFailures(summing(p.pass, side, total), side, b)
			for r := range b.Len {
				p.values[start+r*len(totals)+t] = v.Value(r)
			}
		}
		weights := p.bounded(p.Weight, side, b, all)
		p.divide(&p.divider, p.pass, p.dividers, side, b, all)
		for r, record := range p.window.Records {
			c := candidate{order: row.Order(record), weight: weights.Number(r), at: int(rows[r]), values: start + r*len(totals)}
			if c.class = p.classes.Clone(p.divider.keyOf("", int32(r), c.order)); !weights.IsNull(r) && !subset.Largest.Less(c.weight.Abs()) {
				p.candidates = append(p.candidates, c)
			}
		}
		p.eval.Reset()
		rows = rows[b.Len:]
	}
}

// bounded evaluates a part of the guide, and reports values too large to add up.
func (p *picker) bounded(e *expr.Expr, side int, b *column.Batch, rows []int32) *column.Vector {
	v := p.eval.Eval(e, expr.OneSide(side, b), rows)
	for _, r := range rows {
		if !v.IsNull(int(r)) && subset.Largest.Less(v.Number(int(r)).Abs()) {
			p.eval.Failures = append(p.eval.Failures, expr.Failure{
				Row: r, Problem: "a search for subsets cannot add up numbers of more than 36 digits", Mend: "check this record, or give the field fewer decimal places",
			})
		}
	}
	p.reportFailures(p.Guide, side, b)
	return v
}
