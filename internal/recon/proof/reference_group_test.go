package proof

import (
	"fmt"
	"iter"
	"math/big"
	"slices"
)

// unit stands for rows that pair as one: a group, a subset or a single row. It has the first one's cells.
func unit(members ...*row) *row {
	u := &row{cells: members[0].cells, members: members}
	for _, r := range members {
		u.records = append(u.records, r.records...)
	}
	slices.Sort(u.records)
	return u
}

// units gathers rows into what a pass pairs, in order of their first rows.
func (b *books) units(p *pass, side int, rows []*row) []*row {
	if !p.many[side] {
		return each(rows, func(r *row) *row { return unit(r) })
	}
	var all [][]*row
	for _, r := range rows {
		if slices.ContainsFunc(p.where, func(c condition) bool { return c.excludes(side, r) }) {
			continue
		}
		if i := slices.IndexFunc(all, func(group []*row) bool { return b.together(p, side, group[0], r) }); i >= 0 {
			all[i] = append(all[i], r)
		} else {
			all = append(all, []*row{r})
		}
	}
	return each(all, func(group []*row) *row {
		p.totals(group)
		return unit(group...)
	})
}

// excludes reports whether a row fails a filter, or has a null key.
func (c condition) excludes(side int, r *row) bool {
	if c.summed {
		return false
	}
	return c.filters == side+1 && !c.holds(pair{r, r}) || c.equality && !c.nullsEqual && emptyIsNull(c.operands[side].of(r)) == nil
}

// together reports whether two rows may be in one group or subset.
func (b *books) together(p *pass, side int, x, y *row) bool {
	same := func(t term) bool { return fmt.Sprint(emptyIsNull(t.of(x))) == fmt.Sprint(emptyIsNull(t.of(y))) }
	shared := slices.Clone(p.groupBy[side])
	if currency := b.sides[side].currency; currency != nil {
		shared = append(shared, upper(*currency))
	}
	return !slices.ContainsFunc(shared, func(t term) bool { return emptyIsNull(t.of(x)) == nil || !same(t) }) &&
		!slices.ContainsFunc(p.where, func(c condition) bool { return c.equality && !c.summed && !same(c.operands[side]) })
}

// askedOf returns what must meet a condition for two units to: they themselves, or every two of their rows.
func (c condition) askedOf(units pair) (pairs []pair) {
	if c.summed {
		return []pair{units}
	}
	for _, l := range units[0].members {
		for _, r := range units[1].members {
			pairs = append(pairs, pair{l, r})
		}
	}
	return pairs
}

func unitsMeet(conditions []condition, units pair) bool {
	return !slices.ContainsFunc(conditions, func(c condition) bool {
		return slices.ContainsFunc(c.askedOf(units), func(p pair) bool { return !c.holds(p) })
	})
}

// implied returns what the kind of a pass asks, besides its conditions.
func (b *books) implied(p *pass) []condition {
	currency := func(s *side, i int) term {
		return term{eval: func(both pair) value { return emptyIsNull(s.currencyOf(both[i])) }}
	}
	unworded := func(c condition) condition {
		c.sql, c.shown = "", nil
		return c
	}
	if s := p.offset; s != nil {
		cancels := term{eval: func(both pair) value { return add(s.amountOf(both[0]), s.amountOf(both[1])).Sign() == 0 }}
		return []condition{{term: cancels}, notDistinct(currency(s, 0), currency(s, 1))}
	}
	if left, right := b.sides[0], b.sides[1]; p.many != [2]bool{} && !p.converts && left.currency != nil && right.currency != nil {
		return []condition{unworded(notDistinct(currency(left, 0), currency(right, 1)))}
	}
	return nil
}

func (b *books) allows(p *pass, both pair) bool { return meets(b.implied(p), both) }

// totals notes that sum(x) under this pass is, for each of these rows, that of them all.
func (p *pass) totals(rows []*row) {
	for _, r := range rows {
		if r.summedWith == nil {
			r.summedWith = map[*pass][]*row{}
		}
		r.summedWith[p] = rows
	}
}

// view returns two rows as a pass sees them when breaks are explained.
func (p *pass) view(both pair) pair {
	for i, r := range both {
		both[i] = &row{cells: r.cells, members: r.summedWith[p]}
	}
	return both
}

func (b *books) cancel(p *pass) {
	signed := func(sign int) []*row {
		return b.units(p, 0, only(b.unused(p.offset.index), func(r *row) bool { return p.offset.amountOf(r).Sign() == sign }))
	}
	b.pairAll(p, signed(1), signed(-1))
}

func (p *pass) manySide() int { return slices.Index(p.many[:], true) }

func (b *books) takeSubsets(p *pass) {
	many := p.manySide()
	for _, target := range b.unused(1 - many) {
		candidates := b.candidates(p, target, b.unused(many))
		if best, rivals := b.bestSubset(p, target, candidates); rivals && p.skip {
			target.skip(p, candidates[0])
		} else if best != nil {
			d := &deal{pass: p, agrees: true}
			d.rows[many], d.rows[1-many] = best, []*row{target}
			d.close()
			p.totals(best)
		}
	}
}

func (b *books) candidates(p *pass, target *row, free []*row) []*row {
	choosing := slices.Concat(b.implied(p), only(p.where, func(c condition) bool { return !c.summed }))
	return only(free, func(r *row) bool { return meets(choosing, with(p.manySide(), r, target)) })
}

// bestSubset tries every subset, the smaller and then the earlier first, and says too whether two fit.
func (b *books) bestSubset(p *pass, target *row, candidates []*row) (best []*row, rivals bool) {
	many, sums := p.manySide(), only(p.where, func(c condition) bool { return c.summed })
	var closest []*big.Rat
	for size := 1; size <= p.subset && (best == nil || p.skip && !rivals); size++ {
		for rows := range choose(candidates, size, func(x, y *row) bool { return b.together(p, many, x, y) }) {
			both := with(many, unit(rows...), unit(target))
			if !meets(sums, both) {
				continue
			}
			rivals = best != nil
			if d := distances(sums, both); best == nil || size == len(best) && slices.CompareFunc(d, closest, (*big.Rat).Cmp) < 0 {
				best, closest = rows, d
			}
		}
	}
	return best, rivals
}

// choose yields every so many rows that go with the first of them, the earliest first.
func choose(rows []*row, size int, together func(x, y *row) bool) iter.Seq[[]*row] {
	return func(yield func([]*row) bool) {
		if size == 0 {
			yield(nil)
			return
		}
		for i, first := range rows {
			later := rows[i+1:]
			if together != nil {
				later = only(later, func(r *row) bool { return together(first, r) })
			}
			for rest := range choose(later, size-1, nil) {
				if !yield(append([]*row{first}, rest...)) {
					return
				}
			}
		}
	}
}

// A suggestion is a deal that is not closed.
type suggestion struct {
	deal
	rank int
}

func (b *books) suggestions(p *pass) (all []suggestion) {
	breaks := func(side int) []*row { return only(b.cleaned[side].rows, (*row).isBreak) }
	if p.subset > 0 {
		many := p.manySide()
		for _, target := range breaks(1 - many) {
			if best, rivals := b.bestSubset(p, target, b.candidates(p, target, breaks(many))); best != nil && (!rivals || !p.skip) {
				s := suggestion{deal{pass: p}, 1}
				s.rows[many], s.rows[1-many] = best, []*row{target}
				all = append(all, s)
			}
		}
		return all
	}
	rights := b.units(p, 1, breaks(1))
	for _, left := range b.units(p, 0, breaks(0)) {
		links := b.links(p, p.where, []*row{left}, rights)
		slices.SortStableFunc(links, func(x, y link) int { return slices.CompareFunc(x.distances, y.distances, (*big.Rat).Cmp) })
		for i, l := range links[:min(len(links), 5)] {
			all = append(all, suggestion{deal{pass: p, rows: [2][]*row{left.members, rights[l.right].members}}, i + 1})
		}
	}
	return all
}
