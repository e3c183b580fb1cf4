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

func meets(conditions []condition, p pair) bool {
	return !slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(p) })
}

func failing(conditions []condition, p pair) []condition {
	return only(conditions, func(c condition) bool { return !c.holds(p) })
}

func (b *books) match() {
	for i := range b.passes {
		p := &b.passes[i]
		if p.agree != nil {
			b.pairOn(p, p.conditions(), true)
		}
		candidates := b.pairOn(p, p.where, p.agree == nil)
		if !p.skip {
			continue
		}
		for _, c := range candidates {
			for i, r := range c {
				if other := c[1-i]; r.partner == nil && (r.skipped == nil || inFileOrder(other, r.skipped) < 0) {
					r.skipped = other
				}
			}
		}
	}
}

// pairOn uses up the rows that pair on some conditions, and returns all the candidates.
func (b *books) pairOn(p *pass, conditions []condition, agrees bool) (candidates []pair) {
	unused := func(r *row) bool { return r.partner == nil }
	lefts, rights := only(b.cleaned[0].rows, unused), only(b.cleaned[1].rows, unused)
	tolerances := only(conditions, func(c condition) bool { return c.distance != nil })
	var links []link
	for i, l := range lefts {
		for j, r := range rights {
			if both := (pair{l, r}); meets(conditions, both) {
				candidates = append(candidates, both)
				links = append(links, link{i, j, each(tolerances, func(c condition) *big.Rat { return c.distance.eval(both).(*big.Rat) })})
			}
		}
	}
	if p.skip {
		links = solePairing(links)
	} else {
		links = bestPairing(links, len(lefts), len(rights))
	}
	for _, link := range links {
		l, r := lefts[link.left], rights[link.right]
		l.partner, l.pass, l.agrees = r, p, agrees
		r.partner, r.pass, r.agrees = l, p, agrees
	}
	return candidates
}

func (r *row) isMatched() bool { return r.agrees }
func (r *row) isLetGo() bool   { return r.partner == nil && r.optional != "" }
func (r *row) isBreak() bool   { return !r.isMatched() && !r.isLetGo() }

// with puts a row of one side and a row of the other in their places.
func with(side int, r, other *row) (p pair) {
	p[side], p[1-side] = r, other
	return p
}

// explain gives a break's reason, its counterpart, and for differs the pass to compare them under.
func (b *books) explain(side int, r *row) (reason string, counterpart *row, under *pass) {
	if r.partner != nil {
		return "differs", r.partner, r.pass
	}
	if r.skipped != nil {
		return "ambiguous", r.skipped, nil
	}
	others := b.cleaned[1-side].rows
	for _, other := range others {
		if other.partner != nil && slices.ContainsFunc(b.passes, func(p pass) bool { return meets(p.where, with(side, r, other)) }) {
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
	return slices.ContainsFunc(b.passes, func(p pass) bool {
		first := slices.IndexFunc(p.where, func(c condition) bool { return c.equality })
		return first >= 0 && p.where[first].holds(both)
	})
}

func (b *books) nearestPass(both pair) *pass {
	return new(slices.MinFunc(b.passes, func(p, q pass) int {
		return len(failing(p.conditions(), both)) - len(failing(q.conditions(), both))
	}))
}
