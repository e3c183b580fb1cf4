package story

import (
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/replay"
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
	if u == held {
		return false
	} else if v.Suggest {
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
