package verify

import (
	"math/big"
	"path/filepath"
	"slices"

	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/summary"
)

// figures makes the summary that the checked rows call for.
type figures struct {
	*audit
	books
}

// expected returns the result's summary, with every figure that can be worked out again replaced.
func (a *audit) expected() *summary.Summary {
	f := figures{a, books{}}
	for _, c := range a.checkers {
		f.merge(c.books)
	}
	s := *a.Summary
	if filepath.Base(a.Plan.File) == filepath.Base(s.Plan.File) {
		s.Name = a.Plan.Name // which may be that of its file, so a renamed plan cannot tell
	}
	s.TimeZone, s.Tables, s.Partition = a.Plan.TimeZone, a.Plan.Tables, a.Plan.Keeping.Partition
	s.Left, s.Right = a.sides[plan.Left].Name, a.sides[plan.Right].Name
	s.Sides, s.Passes, s.Bridges = map[string]*summary.Side{}, nil, f.bridges()
	for _, side := range a.sides {
		s.Sides[side.Name] = f.side(side)
	}
	for i := range a.Plan.Passes {
		s.Passes = append(s.Passes, f.pass(i))
	}
	return &s
}

func (f figures) money(a account, amount, currency *expr.Expr) (m summary.Money) {
	if amount == nil {
		return m
	}
	var plain string
	plain, m.ByCurrency = perCurrency(f.currencies(a), currency != nil, func(in string) string { return *f.sum(a, in, amount).text() })
	if plain != "" {
		m.Amount = &plain
	}
	return m
}

func (s *side) account(k kind) account { return account{ofTable, s.Index, int(k)} }

func (f figures) side(s *side) *summary.Side {
	count := func(k kind) int64 { return f.balance(s.account(k)).count }
	out := &summary.Side{Rejected: count(rejected), Dropped: count(dropped), Matched: count(matched), Unmatched: count(unmatched), Inputs: s.Inputs}
	out.Read, out.Carried, out.Held = s.Names.Carried, s.Names.Carried, f.balance(account{ofHeld, s.Index, 0}).count
	for _, in := range s.Inputs {
		out.Read += in.Records
	}
	for i, reason := range reasons {
		a := account{ofReason, s.Index, i}
		if n := f.balance(a).count; n > 0 {
			out.Breaks += n
			out.Reasons = append(out.Reasons, summary.Reason{Reason: reason, Breaks: n, Money: f.money(a, s.Amount, s.Currency)})
		}
	}
	for i, rule := range s.Program.Droppers {
		a := account{ofRule, s.Index, i}
		amount, currency := s.DroppedAmount(i)
		if f.balance(account{ofUnknown, s.Index, i}).count > 0 || len(f.currencies(a)) > mostCurrencies {
			amount = nil
		}
		out.DroppedBy = append(out.DroppedBy, summary.Drop{Rule: rule.Text, Line: rule.Place.Line, Records: f.balance(a).count, Money: f.money(a, amount, currency)})
	}
	out.Largest = f.largest(s)
	if s.Amount != nil {
		out.Totals, out.ByCurrency = perCurrency(f.currencies(s.account(matched), s.account(unmatched)), s.Currency != nil, func(in string) summary.Totals {
			m, u := f.sum(s.account(matched), in, s.Amount), f.sum(s.account(unmatched), in, s.Amount)
			return summary.Totals{MatchedAmount: m.text(), UnmatchedAmount: u.text(), TotalAmount: m.plus(u).text()}
		})
	}
	return out
}

func (f figures) largest(s *side) (breaks []summary.Break) {
	var all []large
	for _, c := range f.checkers {
		all = append(all, c.largest[s.Index]...)
	}
	slices.SortFunc(all, compareLarge)
	for i, l := range all[:min(len(all), mostLargest)] {
		if said := f.Summary.Sides[s.Name].Largest; i < len(said) {
			l.Counterpart, l.Detail, l.Key = said[i].Counterpart, said[i].Detail, said[i].Key // shortened words, which are taken as they are
		}
		breaks = append(breaks, l.Break)
	}
	return breaks
}

func (f figures) pass(i int) (out summary.Pass) {
	if i < len(f.Summary.Passes) {
		out = f.Summary.Passes[i] // only the search itself could count what it skipped or gave up
	}
	pass, left, right := f.Plan.Passes[i], f.sides[plan.Left], f.sides[plan.Right]
	out.Name, out.Suggest, out.Offset = pass.Name, pass.Suggest, ""
	if pass.Offset != nil {
		out.Offset = pass.Offset.Name
	}
	accounts := []account{{ofAlike, plan.Left, i}, {ofCrossed, plan.Left, i}, {ofAlike, plan.Right, i}, {ofCrossed, plan.Right, i}}
	out.Matches, out.Unequal = f.balance(accounts[0]).count+f.balance(accounts[1]).count, f.balance(account{ofUnequal, 0, i}).count
	out.PassTotals, out.ByCurrency = perCurrency(f.currencies(accounts...), left.Currency != nil || right.Currency != nil, func(in string) (t summary.PassTotals) {
		if left.Amount != nil {
			t.LeftAmount = f.ofPass(ofAlike, left, i, in).plus(f.ofPass(ofCrossed, left, i, in)).text()
		}
		if right.Amount != nil {
			t.RightAmount = f.ofPass(ofAlike, right, i, in).plus(f.ofPass(ofCrossed, right, i, in)).text()
		}
		if left.Amount != nil && right.Amount != nil {
			t.Difference = f.differences(i, in).text()
		}
		return t
	})
	return out
}

func (f figures) ofPass(t topic, s *side, pass int, currency string) money {
	return f.sum(account{t, s.Index, pass}, currency, s.Amount)
}

func (f figures) differences(pass int, currency string) money {
	left, right := f.ofPass(ofAlike, f.sides[plan.Left], pass, currency), f.ofPass(ofAlike, f.sides[plan.Right], pass, currency)
	if f.Plan.Passes[pass].Opposite {
		return left.plus(right)
	}
	return left.plus(right.negated())
}

func (f figures) bridges() (bridges []summary.Bridge) {
	left, right := f.sides[plan.Left], f.sides[plan.Right]
	var accounts []account
	for _, s := range f.sides {
		if s.Currency != nil {
			accounts = append(accounts, s.account(matched), s.account(unmatched))
		}
	}
	currencies := f.currencies(accounts...)
	switch {
	case left.Amount == nil || right.Amount == nil, len(currencies) > 1 && (left.Currency == nil || right.Currency == nil):
		return nil
	case len(currencies) == 0:
		currencies = []string{""}
	}
	for _, currency := range currencies {
		bridges = append(bridges, f.bridge(currency))
	}
	return bridges
}

// bridge takes the totals from the rows of each side, and the steps from the matches, so it also proves the one by the other.
func (f figures) bridge(currency string) summary.Bridge {
	left, right := f.sides[plan.Left], f.sides[plan.Right]
	zero := money{new(big.Rat), int(max(left.Amount.Type.Scale, right.Amount.Type.Scale))}
	of := func(s *side, k kind) money {
		if s.Currency == nil {
			return zero.plus(f.sum(s.account(k), "", s.Amount))
		}
		return zero.plus(f.sum(s.account(k), currency, s.Amount))
	}
	reached, to := of(left, matched).plus(of(left, unmatched)), of(right, matched).plus(of(right, unmatched))
	b := summary.Bridge{Currency: currency, From: *reached.text(), To: *to.text()}
	step := func(kind, name string, amount money) {
		if reached = reached.plus(amount); amount.Sign() != 0 || kind == summary.StepBreaks || kind == summary.StepDifference {
			b.Steps = append(b.Steps, summary.Step{Kind: kind, Name: name, Amount: *zero.plus(amount).text()})
		}
	}
	step(summary.StepBreaks, left.Name, of(left, unmatched).negated())
	for i, pass := range f.Plan.Passes {
		if !pass.Compares() {
			continue
		}
		if amount := f.ofPass(ofAlike, left, i, currency); pass.Opposite {
			step(summary.StepSign, pass.Name, amount.plus(amount).negated())
			step(summary.StepDifference, pass.Name, f.differences(i, currency))
		} else {
			step(summary.StepDifference, pass.Name, f.differences(i, currency).negated())
		}
		step(summary.StepCurrency, pass.Name, f.ofPass(ofCrossed, right, i, currency).plus(f.ofPass(ofCrossed, left, i, currency).negated()))
	}
	step(summary.StepBreaks, right.Name, of(right, unmatched))
	if reached.Cmp(to.Rat) != 0 {
		f.findings.note(inSummary, f.at(summary.FileName, 0), "the bridge from %s leads to %s, and not to %s %s", b.From, *reached.text(), b.To, currency)
	}
	return b
}
