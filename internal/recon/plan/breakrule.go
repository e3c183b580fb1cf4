package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

// BreakRule assigns a side's open breaks, or writes off small ones.
type BreakRule struct {
	Origin
	// When reads the side's cleaned fields from Input[side], and the Facts from Input[1-side]. It is
	// never nil. For a write-off it includes the limit on the amount, and that the break is not pending.
	When *expr.Expr
	// Assign is who gets the break: text, which reads what When reads. Where it is null, the
	// rule does not apply. It is nil in a rule that writes off.
	Assign *expr.Expr
}

const maxBreakRules = 10_000

var breakActions = []string{"assign", "assign_by", "write_off"}

// writtenRule is an entry of breaks, before it is checked against a side.
type writtenRule struct {
	Origin
	when, assignBy ruleText
	assignee       string
	limit          *expr.Expr // of a write-off
	limitAt        fault.Place
}

// ruleText is an expression that has been parsed. Both are nil if there is none.
type ruleText struct {
	node   *node
	parsed *expr.Expr
}

func (l *loader) readBreakRules(n *node) (rules [2][]*BreakRule) {
	for _, item := range l.filledList(n, "breaks", maxBreakRules, "list rules such as {assign: alice} or {write_off: 0.05}, or remove it") {
		before := l.errors.count
		m := l.mapping(item, "a rule for breaks", slices.Concat(breakActions, []string{"side", "when"})...)
		if m == nil {
			continue
		}
		w, sides := l.readBreakRule(m), l.sidesNamed(m.get("side"))
		if l.errors.count > before || !l.sidesKnown {
			continue
		}
		if len(sides) > 1 {
			sides = l.sidesThatFit(w)
		}
		for _, s := range sides {
			if rule := (breakScope{s}).rule(w); rule != nil {
				rules[s.side.Index] = append(rules[s.side.Index], rule)
			}
		}
	}
	return rules
}

func (l *loader) readBreakRule(m *settings) *writtenRule {
	w := &writtenRule{Origin: Origin{Place: l.src.place(m.at)}, assignee: l.label(m.get("assign"), "assign")}
	w.when, w.assignBy = l.parse(m.get("when"), "when"), l.parse(m.get("assign_by"), "assign_by")
	if n := m.get("write_off"); n != nil {
		w.limit, w.limitAt = l.writeOffLimit(n), l.place(n)
	}
	actions := slices.DeleteFunc(slices.Clone(breakActions), func(key string) bool { return m.get(key) == nil })
	switch {
	case len(actions) > 1:
		l.fail(w.Place, "a rule for breaks does one thing, but this has "+series(actions, "and"), "give each a rule of its own")
	case len(actions) == 1:
		if w.Text = actions[0] + " " + oneLine(m.get(actions[0]).text); w.when.node != nil {
			w.Text += " when " + oneLine(w.when.node.text)
		}
	case !m.unknown:
		l.fail(w.Place, "this rule for breaks does nothing", "add assign: NAME, assign_by: EXPRESSION or write_off: AMOUNT")
	}
	return w
}

func (l *loader) parse(n *node, key string) ruleText {
	if l.text(n, key) != "" {
		if parsed, err := expr.Parse(n.text); l.report(n, err) {
			l.warnOfSlips(n, parsed)
			return ruleText{n, parsed}
		}
	}
	return ruleText{}
}

func (l *loader) writeOffLimit(n *node) *expr.Expr {
	text := strings.TrimSpace(l.text(n, "write_off"))
	if text == "" {
		return nil
	}
	if e, err := expr.Parse(text); err == nil && e.Op == expr.Const && e.Type.IsNumber() && !e.Value.Number.Less(column.Int128{}) {
		return expr.Constant(e.Value, e.Type)
	}
	l.fail(l.place(n), "write_off cannot be "+fault.Quote(text), "give the largest amount to write off, without a sign or a currency, as in write_off: 0.05")
	return nil
}

// sidesNamed returns both sides if none is named.
func (l *loader) sidesNamed(n *node) []*sideScope {
	name, names := l.text(n, "side"), []string{l.sides[Left].side.Name, l.sides[Right].side.Name}
	if name == "" || !l.sidesKnown {
		return l.sides[:]
	}
	if i := slices.Index(names, name); i >= 0 {
		return l.sides[i : i+1]
	}
	l.fail(l.place(n), "there is no side "+fault.Quote(name), l.suggest(name, names, "write "+series(names, "or")))
	return nil
}

// sidesThatFit returns the sides that have all that a rule reads.
func (l *loader) sidesThatFit(w *writtenRule) (fit []*sideScope) {
	var lacks [2]*lack
	for i, s := range l.sides {
		if lacks[i] = (breakScope{s}).firstLack(w); lacks[i] == nil && !s.open {
			fit = append(fit, s)
		}
	}
	if left, right := lacks[Left], lacks[Right]; left != nil && right != nil {
		nearer, mend := left, "write a rule for each side, from that side's own fields"
		if left.at == right.at {
			if strings.HasPrefix(right.Mend, "did you mean") {
				nearer = right
			}
			mend = nearer.Mend
		}
		problems := slices.Compact([]string{left.Problem, right.Problem})
		l.fail(nearer.at, "this rule fits neither side: "+strings.Join(problems, ", and "), mend)
	}
	return fit
}

// lack is something that a rule reads and a side does not have.
type lack struct {
	*expr.Error
	at fault.Place
}

func (s breakScope) firstLack(w *writtenRule) (first *lack) {
	if w.limit != nil && s.amount.node == nil && !s.open {
		return &lack{s.noMoney("amount"), w.limitAt}
	}
	for _, part := range []ruleText{w.assignBy, w.when} {
		if part.node == nil {
			continue
		}
		s.spellOut(part.parsed).Walk(func(e *expr.Expr) {
			if e.Op != expr.Field || first != nil {
				return
			}
			if _, _, _, err := s.Field(e.Qualifier, e.Name); err != nil {
				first = &lack{err, s.src.within(part.node, e.Start)}
			}
		})
	}
	return first
}

// rule returns nil if there are errors.
func (s breakScope) rule(w *writtenRule) *BreakRule {
	before := s.errors.count
	r := &BreakRule{Origin: w.Origin, When: expr.Constant(column.Value{Number: column.Int(1)}, booleanType)}
	if n := w.when.node; n != nil {
		when, errs := checkCondition(s.spellOut(w.when.parsed), s)
		s.report(n, errs...)
		r.When = when
	}
	switch n := w.assignBy.node; {
	case n != nil:
		who, errs := checkAs(s.spellOut(w.assignBy.parsed), s, textType, "a person's name must be text", "cast it, or look the name up in a table")
		s.report(n, errs...)
		r.Assign = who
	case w.limit == nil:
		r.Assign = expr.Constant(column.Value{Text: w.assignee}, textType)
	case s.amount.node == nil && !s.open:
		err := s.noMoney("amount")
		s.fail(w.limitAt, err.Problem+" to write off", err.Mend)
	case s.side.Amount == nil || r.When == nil:
		return nil // an error has been reported, or a value is missing
	default:
		r.When = s.withinLimit(w, r.When)
	}
	if s.errors.count > before {
		return nil
	}
	return r
}

// withinLimit narrows a condition to the breaks that may be written off.
func (s breakScope) withinLimit(w *writtenRule, when *expr.Expr) *expr.Expr {
	pending := expr.FieldRef(factQualifier, factNames[FactPending], 1-s.side.Index, FactPending, FactTypes[FactPending])
	overdue, err := expr.Build(expr.Not, pending)
	var size, small *expr.Expr
	if err == nil {
		size, err = expr.BuildCall("abs", s.side.Amount)
	}
	if err == nil {
		small, err = expr.Build(expr.Le, size, w.limit)
	}
	if err == nil {
		when, err = expr.Build(expr.And, overdue, small, when)
	}
	if err != nil {
		s.fail(w.limitAt, fmt.Sprintf("the amount of %s cannot be compared with this: %s", s.side.Name, err.Problem), err.Mend)
	}
	return when
}
