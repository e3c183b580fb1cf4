package propose

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
)

// reversals cancel rows of one side that have a label in common and opposite amounts.
func reversals(s *sample) []candidate {
	var found ranking
	for side, own := range s.sides {
		for _, l := range own.labels {
			plus, minus := s.bySign(side, l)
			if m := meet(plus, minus); m.standsOut(len(own.labels)) {
				reason := fmt.Sprintf("rows with the same %s cancel each other", s.spell(l.Expr))
				where := []string{s.spellIn(l.Expr, "plus") + " = " + s.spellIn(l.Expr, "minus")}
				found.add(len(m.pairs), candidate{pass{Name: "reversals", Offset: s.plan.Sides[side].Name, Ambiguous: skip, Where: where}, reason, !l.isKey})
			}
		}
	}
	return found.best()
}

// unreferencedReversals cancel rows of one side that have only opposite amounts and close dates.
func unreferencedReversals(s *sample) []candidate {
	var found ranking
	for side, own := range s.sides {
		plus, minus := s.bySign(side, nil)
		if m, w := meet(plus, minus).within(plus, minus); m.standsOut(5) {
			name, where := s.plan.Sides[side].Name, []string{w.spell(s.spellIn(own.date, "plus"), s.spellIn(own.date, "minus"))}
			reason := fmt.Sprintf("rows of %s with close dates cancel each other", name)
			found.add(len(m.pairs), candidate{pass{Name: "reversals", Offset: name, Ambiguous: skip, Where: where}, reason, true})
		}
	}
	return found.best()
}

func (s *sample) spellIn(e *expr.Expr, side string) string {
	return s.spellAs(e, [2]string{side, side})
}

// bySign returns the rows of positive amount, and those of negative amount without the sign.
func (s *sample) bySign(side int, l *label) (plus, minus []item) {
	if s.plan.Sides[side].Amount == nil {
		return nil, nil
	}
	for _, it := range s.sides[side].labelled(l, nil) {
		if it.amount > 0 {
			plus = append(plus, it)
		} else if it.amount < 0 {
			it.amount = -it.amount
			minus = append(minus, it)
		}
	}
	if len(plus) > 0 && s.amounts[side].Op == expr.Neg && s.amounts[side] != s.plan.Sides[side].Amount {
		return minus, plus
	}
	return plus, minus
}

// equalAmounts pair rows that have nothing in common but the amount, and close dates or a label.
func equalAmounts(s *sample) []candidate {
	if s.amounts[0] == nil {
		return nil
	}
	var found ranking
	shared := s.sharedLabels()
	for _, labels := range append(shared, [2]*label{}) {
		left, right := s.sides[plan.Left].labelled(labels[0], nil), s.sides[plan.Right].labelled(labels[1], nil)
		m, where := meet(left, right), slices.Concat(s.sameLabel(labels), s.sameAmount(-1))
		reason := "each amount occurs just once on each side"
		if dates := s.dates(); dates[0] != "" {
			var w window
			m, w = m.within(left, right)
			where, reason = append(where, w.spell(dates[0], dates[1])), "the amounts are equal, and the dates close"
		}
		if labels[0] != nil {
			reason += fmt.Sprintf(", among rows with one %s", s.spell(labels[0].Expr))
		}
		if m.standsOut(5 * (1 + len(shared))) {
			// A label is worth a few pairs fewer: some of those without it are chance.
			found.add(len(m.pairs)-int(3*m.expected), s.beside(candidate{pass{Name: "same amount", Where: where}, reason, true}, false)...)
		}
	}
	return found.best()
}

// dates spells each side's date, or neither.
func (s *sample) dates() (both [2]string) {
	if left, right := s.sides[plan.Left].date, s.sides[plan.Right].date; left != nil && right != nil {
		return [2]string{s.spell(left), s.spell(right)}
	}
	return both
}

// sharedLabels returns the pairs of labels that have a value in common, and more than one value.
func (s *sample) sharedLabels() (shared [][2]*label) {
	for _, l := range s.sides[plan.Left].labels {
		values := map[string]bool{}
		for _, value := range l.values {
			values[value] = value != ""
		}
		for _, r := range s.sides[plan.Right].labels {
			if slices.ContainsFunc(r.values, func(value string) bool { return values[value] }) {
				shared = append(shared, [2]*label{l, r})
			}
		}
	}
	return shared
}

func (s *sample) sameLabel(labels [2]*label) []string {
	switch {
	case labels[0] == nil:
		return nil
	case labels[0].isKey && labels[1].isKey:
		return []string{s.key.Text}
	case labels[0].Type.Kind == labels[1].Type.Kind:
		return []string{s.spell(labels[0].Expr) + " = " + s.spell(labels[1].Expr)}
	}
	return []string{s.text(labels[0]) + " = " + s.text(labels[1])}
}
