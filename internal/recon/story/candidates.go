package story

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/recon/report"
)

func (v *visit) tellOne(s *subject) {
	if v.candidates = -1; v.Offset != nil && v.Offset.Index != s.side {
		v.told.Status = NotApplicable
		return
	}
	own := v.rowOf(s)
	if v.Suggest && own.use == leftOver {
		v.told.Status = NotApplicable
		return
	}
	if !v.isFree(own.use) {
		v.told.Status, v.usedBy = AlreadyUsed, own.use
		return
	}
	if own.use.pass() == v.index {
		v.told.Status = pairedStatus(own.use)
		own, other := v.pairOf(s, own)
		v.noteGroups(own)
		v.told.Candidates = []*Candidate{v.candidate(other, v.compare(own, other, v.conditions()))}
		return
	}
	own = v.whole(own)
	v.noteGroups(own)
	if v.told.Conditions = failed(v.filters(own, v.Subset == nil)); len(v.told.Conditions) > 0 {
		v.told.Status = FilteredOut
		return
	}
	switch v.told.Status = NoFit; {
	case v.Subset == nil:
		v.tellCandidates(own)
	case v.Subset.Side == s.side:
		v.tellTargets(own)
	default:
		v.tellSubsets(own)
	}
	if s.Outcome.Reason == "ambiguous" && strings.HasPrefix(s.Outcome.Detail, report.PassLabel(v.Name)+": ") {
		v.told.Status = Ambiguous
	}
}

// settle takes in why the pass did not take something that fits. That it was still there says more than that another had gone.
func (v *visit) settle(status Status, gone ...*unit) {
	if status == Taken && v.gone == nil {
		for _, u := range gone {
			v.gone = append(v.gone, v.outcomes(u)...)
		}
	}
	if v.told.Status == NoFit || v.told.Status == Taken && status != NoFit {
		v.told.Status = status
	}
}

func (v *visit) tellCandidates(own *unit) {
	side, most := v.books[1-own.half], v.Candidates
	if v.Offset != nil {
		side = own.books
	}
	var s search
	if v.formsGroups(1 - own.half) {
		var free func()
		s.among, free = v.delegates(side)
		defer free()
	}
	if v.IsGrouped() {
		most += 16 // a group is ranked by one of its rows, and only then tested whole
	}
	var units []*unit
	for _, order := range v.nearest(own, side, most, s) {
		units = append(units, v.fetch(side, 1-own.half, order))
	}
	v.grow(units)
	checks := map[*unit][]Check{}
	for _, u := range units {
		checks[u] = v.compare(own, u, v.conditions())
	}
	slices.SortStableFunc(units, func(a, b *unit) int { return len(failed(checks[a])) - len(failed(checks[b])) })
	someFree, shown := false, map[string]bool{}
	for i, u := range units {
		if len(failed(checks[u])) == 0 && v.hasGone(u.use) {
			v.settle(Taken, u)
		} else if len(failed(checks[u])) == 0 {
			v.settle(v.passedOver())
		}
		hasRoom := len(v.told.Candidates) < v.Candidates || !someFree && v.isFree(u.use)
		if i == 0 || hasRoom && !shown[u.heads[0]] && isWorthShowing(checks[u], checks[units[0]]) {
			v.told.Candidates, someFree = append(v.told.Candidates, v.candidate(u, checks[u])), someFree || v.isFree(u.use)
			for _, out := range u.leftOut {
				shown[out.Record] = true
			}
		}
	}
}

// isWorthShowing leaves out a candidate that is far behind the nearest.
func isWorthShowing(checks, nearest []Check) bool {
	fails := len(failed(checks))
	return fails <= len(failed(nearest))+1 && (fails < 2 || hasInCommon(checks))
}

// hasInCommon reports whether a pair meets some condition on both its halves.
func hasInCommon(checks []Check) bool {
	return slices.ContainsFunc(checks, func(c Check) bool { return c.Met && len(c.Values) > 1 })
}

// tellSubsets shows a target its nearest subset, and the rows that just missed being candidates.
func (v *visit) tellSubsets(target *unit) {
	c, side := v.choose(target, nil), v.books[v.Subset.Side]
	v.candidates = c.count - c.gone
	if u, checks, status := v.fitting(c); u != nil {
		v.settle(status, u)
		v.told.Candidates = append(v.told.Candidates, v.candidate(u, checks))
	}
	for _, order := range v.nearest(target, side, v.Candidates, search{counted: ofRows, missesOnly: true}) {
		u := v.fetch(side, side.Index, order)
		if checks := v.compare(target, u, v.rowConditions()); len(v.told.Candidates) == 0 || len(v.told.Candidates) < v.Candidates && hasInCommon(checks) {
			v.told.Candidates = append(v.told.Candidates, v.candidate(u, checks))
		}
	}
}

// tellTargets shows a row the nearest targets, each with the nearest subset that the row could be in.
func (v *visit) tellTargets(member *unit) {
	side := v.books[1-member.half]
	for i, order := range v.nearest(member, side, v.Candidates, search{counted: ofRows}) {
		target := v.fetch(side, side.Index, order)
		if u, checks := v.join(target, member); i == 0 || hasInCommon(checks) || len(failed(checks)) == 0 {
			c := v.candidate(target, checks)
			if v.told.Candidates = append(v.told.Candidates, c); u.count > 1 {
				c.Subset = u.describe()
			}
		}
	}
	slices.SortStableFunc(v.told.Candidates, func(a, b *Candidate) int { return len(failed(a.Conditions)) - len(failed(b.Conditions)) })
}

// join tests a row as a candidate of a target, and if it is one, the nearest subset that holds it.
func (v *visit) join(target, member *unit) (*unit, []Check) {
	if checks := v.compare(target, member, v.rowConditions()); len(failed(checks)) > 0 {
		return member, checks
	}
	u, checks, status := v.fitting(v.choose(target, member))
	v.settle(status, target, u)
	return u, checks
}
