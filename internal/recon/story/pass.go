package story

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
	"github.com/tieout/tieout/internal/recon/report"
)

var errMismatch = &fault.Error{Problem: "the result names a row that its inputs do not give", Mend: "check it with tieout verify"}

// visit is a look at one pass.
type visit struct {
	*teller
	*plan.Pass
	index int
	told  *Pass

	usedBy     use        // the subject, if it was used before
	gone       []*Outcome // of the rows that would have fitted, but went elsewhere
	candidates int64      // of a subset's target, or -1
}

func (v *visit) conditions() []*plan.Condition { return slices.Concat(v.Where, v.Agree) }

// isFree reports whether a row reached the pass.
func (v *visit) isFree(u use) bool {
	if v.Suggest {
		return u == 0 || u&asBreak != 0
	}
	return u.pass() < 0 || u.pass() >= v.index
}

// hasGone reports whether a row was used by the end of the pass.
func (v *visit) hasGone(u use) bool { return !v.isFree(u) || u.pass() == v.index }

// passedOver says why a pass left rows that fit each other.
func (v *visit) passedOver() Status {
	if v.SkipAmbiguous && v.summary.Passes[v.index].Ambiguous > 0 {
		return Ambiguous
	}
	return CutShort
}

// filters tests the conditions that read only a unit: those on its rows, and if asked also those on its sums.
func (v *visit) filters(u *unit, summed bool) []Check {
	other := &unit{half: 1 - u.half, batch: column.Batch{Len: 1}}
	return v.compare(u, other, slices.DeleteFunc(slices.Clone(v.Where), func(c *plan.Condition) bool {
		return c.Kind != plan.Filter || c.Side != u.half || c.Summed && !summed
	}))
}

// rowOf returns a subject's row. In an offset pass, the sign of its amount says which half it is.
func (v *visit) rowOf(s *subject) *unit {
	u := v.fetch(v.books[s.side], s.side, s.order)
	if v.Offset != nil {
		if u.half = plan.Left; v.eval.Eval(v.Offset.Amount, replay.Both(&u.batch), onlyRow).Number(0).Hi < 0 {
			u.half = plan.Right
		}
	}
	return u
}

func (v *visit) whole(u *unit) *unit {
	units := []*unit{u}
	v.grow(units)
	return units[0]
}

// listed returns the rows that a subject's outcome lists on one side.
func (v *visit) listed(s *subject, side, half int, except int64) *unit {
	var orders []int64
	for name := range strings.SplitSeq(s.Outcome.cells[side], " ") {
		if order, ok := v.books[side].Names.Order(name); ok && order != except {
			orders = append(orders, order)
		}
	}
	return v.fetch(v.books[side], half, orders...)
}

// pairOf returns both halves of the match or the disagreeing pair that a subject's row is in.
func (v *visit) pairOf(s *subject, own *unit) (_, other *unit) {
	switch {
	case v.Offset != nil:
		return own, v.listed(s, s.side, 1-own.half, own.first)
	case v.Subset != nil:
		return v.listed(s, s.side, s.side, 0), v.listed(s, 1-s.side, 1-s.side, 0)
	}
	first, _, _ := strings.Cut(s.Outcome.cells[1-s.side], " ")
	order, _ := v.books[1-s.side].Names.Order(first)
	return v.whole(own), v.whole(v.fetch(v.books[1-s.side], 1-s.side, order))
}

func (v *visit) noteGroups(units ...*unit) {
	for _, u := range units {
		if u.count > 1 || u.leftOut != nil {
			v.told.Groups = append(v.told.Groups, u.describe())
		}
	}
}

func (v *visit) outcomes(u *unit) (outcomes []*Outcome) {
	heads := u.heads
	if v.Subset == nil {
		heads = heads[:1]
	}
	for _, name := range heads {
		outcomes = append(outcomes, v.want(u.books.Index, name))
	}
	return outcomes
}

func (v *visit) candidate(u *unit, checks []Check) *Candidate {
	return &Candidate{Rows: u.describe(), Conditions: checks, Outcomes: v.outcomes(u)}
}

func pairedStatus(u use) Status {
	if u&asBreak != 0 {
		return Disagreed
	}
	return Matched
}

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

func (v *visit) tellTwo(a, b *subject) {
	v.candidates = -1
	if sameSide := a.side == b.side; sameSide != (v.Offset != nil) || sameSide && (v.Offset.Index != a.side || a.order == b.order) {
		v.told.Status = NotApplicable
		return
	}
	x, y := v.rowOf(a), v.rowOf(b)
	y.half, v.told.Status = 1-x.half, NoFit
	if x.use.pass() == v.index && x.use == y.use {
		own, other := v.pairOf(a, x)
		if a.Outcome.row == b.Outcome.row || x.use&asBreak != 0 && other.first == v.whole(y).first {
			v.told.Status, v.told.Conditions = pairedStatus(x.use), v.compare(own, other, v.conditions())
			v.noteGroups(own, other)
			return
		}
	}
	if v.Subset != nil {
		if x.half == v.Subset.Side {
			x, y = y, x
		}
		y, v.told.Conditions = v.join(x, y)
		v.noteGroups(y)
		return
	}
	x, y = v.whole(x), v.whole(y)
	v.noteGroups(x, y)
	switch v.told.Conditions = v.compare(x, y, v.conditions()); {
	case len(failed(v.told.Conditions)) > 0:
	case v.hasGone(x.use) || v.hasGone(y.use):
		v.settle(Taken, x, y)
	default:
		v.settle(v.passedOver())
	}
}
