package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// rules checks a list of cleaning rules in order, each against the fields that
// those before it have left.
func (s *sideScope) rules(items []*node, in *gate) (rules []*Rule) {
	for _, n := range items {
		var rule *Rule
		switch {
		case n.kind == brokenNode:
			s.open = true
		case n.kind == mappingNode:
			rule = s.gate(n, in)
		case n.kind == listNode: // the alias of a list of rules
			rules = append(rules, s.rules(n.items, in)...)
		case n.empty():
			s.fail(s.place(n), "this rule is empty", "write a rule after the dash, or remove the dash")
		default:
			rule = s.rule(n, in)
		}
		if rule != nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (s *sideScope) gate(n *node, in *gate) *Rule {
	if len(n.entries) > 0 {
		key := n.entries[0].key
		if word, _, _ := strings.Cut(strings.ToLower(key.text), " "); slices.Contains(ruleWords, word) {
			s.fail(s.place(key), "YAML reads the colon after "+excerpt(key.text)+" as the end of a key",
				"write the rule on one line without the colon, as in "+excerpt(ruleExamples[word]))
			s.open = s.open || word == "set"
			return nil
		}
	}
	m := s.mapping(n, "a group of rules", "when", "then")
	s.open = s.open || m.hides
	rule := &Rule{Kind: Gate, Origin: Origin{Place: s.place(n)}}
	when := s.need(m, "when", "add when: with the condition, in line with then:")
	if text := s.text(when, "when"); text != "" {
		rule.Text = "when " + oneLine(text)
		if parsed, err := expr.Parse(text); s.report(when, err) {
			rule.When = s.condition(when, parsed)
		}
	}
	then := s.need(m, "then", "add then: with the rules, in line with when:")
	s.open = s.open || then != nil && absent(then)
	g := &gate{outer: in, sums: len(s.sums), decides: fieldsRead(rule.When)}
	rule.Then = s.rules(s.filledList(then, "then", maxValues, "list the rules to apply"), g)
	return rule
}

// condition returns nil if it is wrong.
func (s *sideScope) condition(n *node, parsed *expr.Expr) *expr.Expr {
	s.warnOfSlips(n, parsed)
	e, errs := checkCondition(parsed, s)
	s.report(n, errs...)
	s.warnOfPlaceholders(n, e)
	return e
}

func (s *sideScope) rule(n *node, in *gate) *Rule {
	w, err := parseRule(n.text)
	rule := &Rule{Kind: w.kind, Origin: s.origin(n)}
	if !s.report(n, err) {
		// Whatever it was meant to set is there for later rules, with no type.
		if w.target != nil {
			if slot, ok := s.target(n, w.target); ok {
				rule.Slot = slot
				s.retype(slot, column.Type{})
				s.sets = append(s.sets, assignment{rule: rule, gate: in})
			}
		}
		s.open = s.open || w.kind == Set && w.target == nil && strings.Contains(n.text, "=")
		return nil
	}
	if w.when != nil {
		rule.When = s.condition(n, w.when)
	}
	if w.kind == Sum || w.kind == Dedupe {
		s.readTime(true)
	}
	switch w.kind {
	case Set:
		s.set(n, w, rule, in)
	case Sum:
		s.sum(n, w, rule)
	case Dedupe:
		rule.By, _ = s.fieldList(n, w.by)
	}
	if w.kind == Drop || w.kind == Keep || w.kind == Dedupe {
		rule.Amount, rule.Currency = s.amount.asItStands(s.checkAmount), s.currency.asItStands(s.checkCurrency)
		s.dropping = append(s.dropping, rule)
	}
	return rule
}

// target returns the slot that a set writes, creating the field if it is new.
func (s *sideScope) target(n *node, field *expr.Expr) (int, bool) {
	if field.Qualifier != "" && field.Qualifier != s.side.Name {
		_, _, _, err := s.Field(field.Qualifier, field.Name)
		s.failIn(n, field.Start, err.Problem, err.Mend)
	}
	if slot, ok := s.slots[field.Name]; ok {
		return slot, true
	}
	if twin, ok := s.folded[strings.ToLower(field.Name)]; ok {
		s.warnIn(n, field.Start, fmt.Sprintf("this creates a new field beside %s, because names are case-sensitive", s.spell(twin)),
			fmt.Sprintf("did you mean %q?", s.names[twin]))
	}
	slot := s.create(field.Name, s.src.within(n, field.Start))
	return slot, slot >= 0
}

func (s *sideScope) retype(slot int, t column.Type) {
	f := &s.side.Fields[slot]
	if f.Type != t || t.Kind == column.None {
		f.Type = t
		s.amount.fieldChanged(f.Name)
		s.currency.fieldChanged(f.Name)
	}
}

func (s *sideScope) set(n *node, w written, rule *Rule, in *gate) {
	s.warnOfSlips(n, w.value)
	var had column.Type
	slot, exists := s.slots[w.target.Name]
	if exists {
		had = s.side.Fields[slot].Type
	}
	// The value is checked first, so that it cannot read the field it creates.
	s.unsure = false
	value, errs := expr.CheckAs(w.value, s, had)
	checked := s.report(n, errs...)
	s.warnOfPlaceholders(n, value)
	slot, ok := s.target(n, w.target)
	if !ok {
		return
	}
	rule.Slot = slot
	a := assignment{rule: rule, gate: in, decides: fieldsRead(rule.When)}
	replaces := w.when == nil && in == nil
	var t column.Type
	switch {
	case !checked, value.Type.Kind == column.None && s.unsure:
		if !replaces {
			t = had
		}
	case exists && had.Kind == column.None && !replaces, !exists && s.open && !replaces:
		// An error has hidden the field's type.
	default:
		if t = s.typeAfterSet(n, w, had, value.Type, replaces); t.Kind != column.None {
			rule.Value = expr.Widen(value, t)
		}
	}
	if checked {
		a.value, a.terms = fieldsRead(value), fieldsAdded(value)
	}
	s.retype(slot, t)
	s.sets = append(s.sets, a)
}

// typeAfterSet returns kind None after an error.
func (s *sideScope) typeAfterSet(n *node, w written, had, value column.Type, replaces bool) column.Type {
	name := w.target.String()
	switch {
	case value.Kind == column.None && had.Kind == column.None:
		if !s.open {
			s.failIn(n, w.value.Start, "null does not say what type the new field "+name+" has", "write cast(null as text), or another type; a new field is null anyway wherever no rule sets it")
		}
		return had
	case value.Kind == column.None:
		return had
	case had.IsNumber() && value.IsNumber():
		t, _ := expr.Common(had, value)
		return t
	case had.Kind == column.None, had.Kind == value.Kind, replaces:
		return value
	case had.Kind == column.Timestamp && value.Kind == column.Date:
		return had
	}
	s.failIn(n, w.value.Start, fmt.Sprintf("%s is %s, and cannot be %s on only some rows", name, had, value),
		fmt.Sprintf("write cast(… as %s), or set a new field", had))
	return column.Type{}
}

// fieldList resolves the names of a sum or a dedupe.
func (s *sideScope) fieldList(n *node, names []*expr.Expr) (fields []*expr.Expr, ok bool) {
	ok = true
	seen := slots{}
	for _, name := range names {
		e, errs := expr.Check(name, s)
		switch {
		case !s.report(n, errs...), e.Op != expr.Field, e.Slot == noSlot:
			ok = false
		case seen[e.Slot]:
			s.failIn(n, name.Start, s.spell(e.Slot)+" is listed twice", "remove one")
		default:
			seen[e.Slot] = true
			fields = append(fields, e)
		}
	}
	return fields, ok
}

func (s *sideScope) sum(n *node, w written, rule *Rule) {
	site := &sumSite{rule: rule, number: len(s.sums), sets: len(s.sets), fields: len(s.names), by: slots{}, summed: slots{}}
	summed, summedOK := s.fieldList(n, w.summed)
	by, byOK := s.fieldList(n, w.by)
	errorsBefore := s.errors.count
	for _, f := range summed {
		if f.Type.Kind != column.None && !f.Type.IsNumber() {
			s.failIn(n, f.Start, fmt.Sprintf("%s is %s, and only numbers can be summed", s.spell(f.Slot), f.Type),
				"leave it out, and the merged row takes the first row's; or declare it as a number")
		}
		rule.Summed, site.summed[f.Slot] = append(rule.Summed, f.Slot), true
	}
	for _, f := range by {
		if site.summed[f.Slot] {
			s.failIn(n, f.Start, s.spell(f.Slot)+" is both summed and a key", "remove it from one of the lists")
		}
		site.by[f.Slot] = true
	}
	rule.By = by
	if len(s.sums) == maxSums {
		s.failIn(n, 0, fmt.Sprintf("%s has more than %d sum rules", s.side.Name, maxSums), "join them, with more fields after by")
	}
	if summedOK && byOK && s.errors.count == errorsBefore {
		site.currency = s.currency.asItStands(s.checkCurrency)
		s.sums = append(s.sums, site)
	}
}
