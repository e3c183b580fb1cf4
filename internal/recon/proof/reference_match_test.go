package proof

import (
	"math/big"
	"slices"
)

// books are both sides of a job after cleaning.
type books struct {
	*job
	cleaned [2]*cleaned
}

// A deal is what a pass used up together.
type deal struct {
	pass   *pass
	rows   [2][]*row // by side, in file order; an offset has none on one
	agrees bool      // they are a match
}

func (d *deal) close() {
	for _, r := range slices.Concat(d.rows[:]...) {
		r.deal = d
	}
}

func meets(conditions []condition, p pair) bool {
	return !slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(p) })
}

func failing(conditions []condition, p pair) []condition {
	return only(conditions, func(c condition) bool { return !c.holds(p) })
}

func (b *books) unused(side int) []*row {
	return only(b.cleaned[side].rows, func(r *row) bool { return r.deal == nil })
}

func (b *books) match() {
	for i := range b.passes {
		switch p := &b.passes[i]; {
		case p.suggest:
		case p.offset != nil:
			b.cancel(p)
		case p.subset > 0:
			b.takeSubsets(p)
		default:
			b.pairAll(p, b.units(p, 0, b.unused(0)), b.units(p, 1, b.unused(1)))
		}
	}
}

func (b *books) pairAll(p *pass, lefts, rights []*row) {
	if p.agree != nil {
		b.pairOn(p, p.conditions(), lefts, rights, true)
	}
	for _, c := range b.pairOn(p, p.where, lefts, rights, p.agree == nil) {
		for i, unit := range c {
			for _, r := range unit.members {
				if p.skip && r.deal == nil {
					r.skip(p, c[1-i].members[0])
				}
			}
		}
	}
}

func (r *row) skip(p *pass, candidate *row) {
	if p.offset != nil {
		r.skipped = nil
	} else if !r.ambiguous || r.skipped != nil && inFileOrder(candidate, r.skipped) < 0 {
		r.skipped = candidate
	}
	r.ambiguous = true
}

// pairOn uses up the units that pair on some conditions, and returns all the candidates.
func (b *books) pairOn(p *pass, conditions []condition, lefts, rights []*row, agrees bool) []pair {
	unused := func(unit *row) bool { return unit.members[0].deal == nil }
	lefts, rights = only(lefts, unused), only(rights, unused)
	links := b.links(p, conditions, lefts, rights)
	candidates := each(links, func(l link) pair { return pair{lefts[l.left], rights[l.right]} })
	if p.skip {
		links = solePairing(links)
	} else {
		links = bestPairing(links, len(lefts), len(rights))
	}
	for _, l := range links {
		d := &deal{p, [2][]*row{lefts[l.left].members, rights[l.right].members}, agrees}
		if p.offset != nil {
			both := slices.SortedFunc(slices.Values(slices.Concat(d.rows[:]...)), inFileOrder)
			d.rows[p.offset.index], d.rows[1-p.offset.index] = both, nil
		}
		d.close()
	}
	return candidates
}

func (b *books) links(p *pass, conditions []condition, lefts, rights []*row) (links []link) {
	for i, l := range lefts {
		for j, r := range rights {
			if both := (pair{l, r}); b.allows(p, both) && unitsMeet(conditions, both) {
				links = append(links, link{i, j, distances(conditions, both)})
			}
		}
	}
	return links
}

func distances(conditions []condition, units pair) (all []*big.Rat) {
	for _, c := range conditions {
		if c.distance != nil {
			all = append(all, slices.MaxFunc(each(c.askedOf(units), func(p pair) *big.Rat { return c.distance.eval(p).(*big.Rat) }), (*big.Rat).Cmp))
		}
	}
	return all
}

func (r *row) isMatched() bool { return r.deal != nil && r.deal.agrees }
func (r *row) isLetGo() bool   { return r.deal == nil && r.optional != "" }
func (r *row) isBreak() bool   { return !r.isMatched() && !r.isLetGo() }

// with puts a row of one side and a row of the other in their places.
func with(side int, r, other *row) (p pair) {
	p[side], p[1-side] = r, other
	return p
}

// comparing returns the passes by which breaks are explained.
func (b *books) comparing() (passes []*pass) {
	for i, p := range b.passes {
		if p.compares() {
			passes = append(passes, &b.passes[i])
		}
	}
	return passes
}

// explain gives a break's reason, its counterpart, and for differs the pass to compare them under.
func (b *books) explain(side int, r *row) (reason string, counterpart *row, under *pass) {
	if r.deal != nil {
		return "differs", r.deal.rows[1-side][0], r.deal.pass
	}
	if r.ambiguous {
		return "ambiguous", r.skipped, nil
	}
	others := b.cleaned[1-side].rows
	for _, other := range others {
		both := with(side, r, other)
		if other.deal != nil && slices.ContainsFunc(b.comparing(), func(p *pass) bool { return b.allows(p, both) && meets(p.where, p.view(both)) }) {
			return "counterpart_taken", other, nil
		}
	}
	for _, other := range others {
		if both := with(side, r, other); other.isBreak() && b.shareKey(both) {
			return "differs", other, b.nearestPass(both)
		}
	}
	return "no_counterpart", nil, nil
}

func (b *books) shareKey(both pair) bool {
	if b.key != nil {
		return meets(b.key, both)
	}
	return slices.ContainsFunc(b.comparing(), func(p *pass) bool {
		first := slices.IndexFunc(p.where, func(c condition) bool { return c.equality && !c.summed })
		return first >= 0 && p.where[first].holds(both)
	})
}

// fails lists what two rows fail under a pass.
func (b *books) fails(p *pass, both pair) []condition {
	return failing(slices.Concat(p.where, b.implied(p), p.agree), p.view(both))
}

func (b *books) nearestPass(both pair) *pass {
	return slices.MinFunc(b.comparing(), func(p, q *pass) int { return len(b.fails(p, both)) - len(b.fails(q, both)) })
}
