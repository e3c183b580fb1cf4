package tally

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// Summarise puts a merged sheet's figures into s, whose Sides exist already.
func (sheet *Sheet) Summarise(p *plan.Plan, droppers [2][]*plan.Rule, s *summary.Summary) error {
	t := &totaller{plan: p, sheet: sheet}
	for i, side := range p.Sides {
		t.side(i, droppers[i], s.Sides[side.Name])
	}
	for i := range p.Passes {
		s.Passes = append(s.Passes, t.pass(i))
		s.Warnings = append(s.Warnings, passWarnings(p.Passes[i], &sheet.Passes[i])...)
	}
	if n := sheet.ExplanationsCutShort; n > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("max_candidates cut short the search for counterparts that went to another row "+
			"(searches: %d), so some breaks may name a later one or give another reason", n))
	}
	s.Bridges = t.bridges()
	s.Warnings = append(s.Warnings, t.warnings...)
	if t.overflowed {
		return &fault.Error{
			Place:   fault.Place{File: p.File},
			Problem: fmt.Sprintf("a total of the amounts has more than %d digits", column.MaxDigits),
			Mend:    "check the largest amounts, or give them fewer decimal places",
		}
	}
	return nil
}

// totaller does exact arithmetic on totals, and remembers an overflow.
type totaller struct {
	plan       *plan.Plan
	sheet      *Sheet
	overflowed bool
	warnings   []string
}

// money is an amount and its decimal places.
type money struct {
	units column.Int128
	scale int
}

func (m money) String() string { return string(column.AppendNumber(nil, m.units, m.scale)) }
func (m money) text() *string  { return new(m.String()) }
func (m money) negated() money { return money{m.units.Neg(), m.scale} }

func (t *totaller) value(s *Sums, currency string, amount *expr.Expr) money {
	units, fits := s.total(currency).Value()
	t.overflowed = t.overflowed || !fits
	return money{units, int(amount.Type.Scale)}
}

func (t *totaller) add(terms ...money) money {
	var scale int
	for _, m := range terms {
		scale = max(scale, m.scale)
	}
	var total column.Total
	for _, m := range terms {
		units, fits := m.units.Shift(scale - m.scale)
		total.Add(units)
		t.overflowed = t.overflowed || !fits
	}
	units, fits := total.Value()
	t.overflowed = t.overflowed || !fits
	return money{units, scale}
}

func currencies(sums ...*Sums) (names []string) {
	for _, s := range sums {
		names = slices.AppendSeq(names, maps.Keys(s.totals))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// sole returns the one currency among names, or "" if there is none.
func sole(names []string) (currency string, ok bool) {
	if len(names) == 0 {
		return "", true
	}
	return names[0], len(names) == 1
}

func (t *totaller) money(s *Sums, amount, currency *expr.Expr) (m summary.Money) {
	if amount == nil || s.Unknown {
		return m
	}
	names := currencies(s)
	if name, ok := sole(names); ok {
		m.Amount = t.value(s, name, amount).text()
	}
	if currency != nil {
		m.ByCurrency = map[string]string{}
		for _, name := range names {
			m.ByCurrency[name] = t.value(s, name, amount).String()
		}
	}
	return m
}

func (t *totaller) side(i int, droppers []*plan.Rule, out *summary.Side) {
	side, figures := t.plan.Sides[i], &t.sheet.Sides[i]
	out.Read, out.Rejected, out.Dropped = figures.Read.Records, figures.Rejected.Records, figures.Dropped.Records
	out.Matched, out.Unmatched = figures.Matched.Records, figures.Unmatched.Records
	out.Reasons, out.Largest, out.DroppedBy = []summary.Reason{}, []summary.Break{}, []summary.Drop{}
	for reason := range figures.Reasons {
		if c := &figures.Reasons[reason]; c.N > 0 {
			out.Breaks += c.N
			out.Reasons = append(out.Reasons, summary.Reason{
				Reason: Reason(reason).String(), Breaks: c.N, Money: t.money(&c.Sums, side.Amount, side.Currency),
			})
		}
	}
	for _, b := range figures.largest {
		out.Largest = append(out.Largest, b.Break)
	}
	for d, rule := range droppers {
		c := &figures.Drops[d]
		amount, currency := DroppedAmount(side, rule)
		out.DroppedBy = append(out.DroppedBy, summary.Drop{
			Rule: rule.Text, Line: rule.Place.Line, Records: c.N, Money: t.money(&c.Sums, amount, currency),
		})
	}
	if side.Amount == nil {
		return
	}
	matched, unmatched := t.sheet.matched(side), figures.unmatched()
	totals := func(currency string) summary.Totals {
		m, u := t.value(matched, currency, side.Amount), t.value(unmatched, currency, side.Amount)
		return summary.Totals{MatchedAmount: m.text(), UnmatchedAmount: u.text(), TotalAmount: t.add(m, u).text()}
	}
	names := currencies(matched, unmatched)
	if name, ok := sole(names); ok {
		out.Totals = totals(name)
	}
	if side.Currency != nil {
		out.ByCurrency = map[string]summary.Totals{}
		for _, name := range names {
			out.ByCurrency[name] = totals(name)
		}
	}
}

// DroppedAmount returns what the rows that a rule drops are counted in. The
// amount is nil if it or the currency cannot be worked out at that rule.
func DroppedAmount(side *plan.Side, rule *plan.Rule) (amount, currency *expr.Expr) {
	switch {
	case rule.Kind == plan.Optional:
		return side.Amount, side.Currency
	case side.Currency != nil && rule.Currency == nil:
		return nil, nil
	}
	return rule.Amount, rule.Currency
}

func (t *totaller) pass(i int) summary.Pass {
	pass, figures, sides := t.plan.Passes[i], &t.sheet.Passes[i], t.plan.Sides
	out := summary.Pass{
		Name: pass.Name, Matches: figures.Matches, Unequal: figures.Unequal, Disagreeing: figures.Disagreeing,
		Ambiguous: figures.Ambiguous, CutShort: figures.CutShort, Approximate: figures.Approximate,
		OutOfSteps: figures.OutOfSteps, Suggest: pass.Suggest, Suggestions: figures.Suggestions,
	}
	if pass.Offset != nil {
		out.Offset = pass.Offset.Name
	}
	left, right := figures.amounts(plan.Left), figures.amounts(plan.Right)
	totals := func(currency string) (p summary.PassTotals) {
		if sides[plan.Left].Amount != nil {
			p.LeftAmount = t.value(left, currency, sides[plan.Left].Amount).text()
		}
		if sides[plan.Right].Amount != nil {
			p.RightAmount = t.value(right, currency, sides[plan.Right].Amount).text()
		}
		if p.LeftAmount != nil && p.RightAmount != nil {
			p.Difference = t.difference(i, currency).text()
		}
		return p
	}
	names := currencies(left, right)
	if name, ok := sole(names); ok {
		out.PassTotals = totals(name)
	}
	if sides[plan.Left].Currency != nil || sides[plan.Right].Currency != nil {
		out.ByCurrency = map[string]summary.PassTotals{}
		for _, name := range names {
			out.ByCurrency[name] = totals(name)
		}
	}
	return out
}

// difference totals a pass's column of differences.
func (t *totaller) difference(pass int, currency string) money {
	alike := &t.sheet.Passes[pass].Alike
	left := t.value(&alike[plan.Left], currency, t.plan.Sides[plan.Left].Amount)
	right := t.value(&alike[plan.Right], currency, t.plan.Sides[plan.Right].Amount)
	if t.plan.Passes[pass].Opposite {
		return t.add(left, right)
	}
	return t.add(left, right.negated())
}

func passWarnings(pass *plan.Pass, figures *Pass) (warnings []string) {
	if n := figures.CrossedPairs; n > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: pass %q paired rows of two currencies (pairs: %d), which have no difference; "+
			"to prevent it, add an equality of the currencies", pass.Place, pass.Name, n))
	}
	if n := figures.OutOfSteps; n > 0 {
		what := "pairs of groups"
		if pass.Subset != nil {
			what = "targets"
		}
		warnings = append(warnings, fmt.Sprintf("%s: pass %q reached its step limit (%s: %d), and left those unmatched; "+
			"narrow the candidates with an equality or a date window, or raise max_steps from %d", pass.Place, pass.Name, what, n, pass.MaxSteps))
	}
	if n := figures.CutShort; n > 0 {
		risk := "missed pairs"
		if len(pass.Agree) > 0 {
			risk = "used up rows as differs breaks though they agree with another"
		}
		warnings = append(warnings, fmt.Sprintf("%s: pass %q cut short its search for candidates (rows: %d), and may have %s; "+
			"add an equality, or raise max_candidates from %d", pass.Place, pass.Name, n, risk, pass.MaxCandidates))
	}
	return warnings
}
