package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
)

// A sum keeps the first row's value of every field that it does not add up.
// This file makes sure that no such value passes for the money of the whole
// group, and that no group can hold two currencies.

// slots is a set of fields.
type slots map[int]bool

func (s slots) sorted() []int { return slices.Sorted(maps.Keys(s)) }

// assignment is a set rule, as far as following values through it needs.
type assignment struct {
	rule    *Rule
	gate    *gate // the innermost; nil outside every gate
	value   []int // the fields that its value reads
	terms   []int // those of them that it only adds or subtracts
	decides []int // the fields that its condition reads
}

// gate is an open when/then.
type gate struct {
	outer   *gate
	sums    int // how many came before it
	decides []int
}

// sumSite is a sum rule with what held where it stands.
type sumSite struct {
	rule     *Rule
	number   int // how many sums came before it
	sets     int // and how many sets
	fields   int // slots from here on do not exist yet
	by       slots
	summed   slots
	currency *expr.Expr
}

// trace says which of the values that a sum leaves behind reach a result.
type trace struct {
	reach    slots // these do
	added    slots // and these, through + and - alone
	replaced slots // on every row of the sum, a later rule sets these
	last     *Rule // the last rule that has a part in the result
}

// follow walks back from the end of cleaning to a sum. With conditions, a field
// also counts if it only decides which value is set.
func (s *sideScope) follow(site *sumSite, result []int, conditions bool) trace {
	t := trace{reach: slots{}, added: slots{}, replaced: slots{}}
	for _, slot := range result {
		t.reach[slot], t.added[slot] = true, true
	}
	reach := func(fields []int) {
		for _, slot := range fields {
			t.reach[slot] = true
		}
	}
	for _, a := range slices.Backward(s.sets[site.sets:]) {
		slot := a.rule.Slot
		if !t.reach[slot] {
			continue
		}
		if t.last == nil {
			t.last = a.rule
		}
		added := t.added[slot]
		// A gate that opened before the sum and is still open holds the sum too.
		if a.rule.When == nil && (a.gate == nil || a.gate.sums <= site.number) {
			t.replaced[slot] = true
			delete(t.reach, slot)
			delete(t.added, slot)
		}
		reach(a.value)
		for _, term := range a.terms {
			t.added[term] = t.added[term] || added
		}
		if conditions {
			reach(a.decides)
			for g := a.gate; g != nil && g.sums > site.number; g = g.outer {
				reach(g.decides)
			}
		}
	}
	// What does not exist yet is null on every row, and so hides nothing.
	maps.DeleteFunc(t.reach, func(slot int, _ bool) bool { return slot >= site.fields })
	return t
}

func (s *sideScope) checkSums() {
	for _, site := range s.sums {
		if s.side.Amount != nil {
			s.checkSummedAmount(site)
		}
		if s.side.Currency != nil {
			s.checkSummedCurrency(site)
		}
	}
}

func (s *sideScope) checkSummedAmount(site *sumSite) {
	rule, amount := site.rule, s.side.Amount
	fields := fieldsRead(amount)
	t := s.follow(site, fields, false)
	fail := func(problem, mend string) { s.fail(rule.Place, problem+", in "+excerpt(rule.Text), mend) }
	usesSummed := slices.ContainsFunc(rule.Summed, func(slot int) bool { return t.reach[slot] })

	standing := slots{} // summed, and in the amount as the sum leaves them
	for _, slot := range fields {
		name := s.spell(slot)
		switch {
		case slot >= site.fields:
		case site.summed[slot]:
			if t.reach[slot] {
				rule.Required = append(rule.Required, slot)
			}
			if !t.replaced[slot] {
				standing[slot] = true
			}
		case site.by[slot] && !t.replaced[slot]:
			fail(fmt.Sprintf("the amount reads %s, which would count once for all the rows that are merged", name),
				fmt.Sprintf("set a new field to %s before this rule, sum that field, and use it in the amount", name))
			return
		case !t.replaced[slot]:
			fail(fmt.Sprintf("the amount reads %s, which is neither summed nor set afterwards on every merged row, so only the first row's would count", name),
				s.mendUnsummed(slot))
			return
		case t.reach[slot] && !site.by[slot] && (t.added[slot] || !usesSummed):
			fail(fmt.Sprintf("the amount reads %s, which is set afterwards from the first row's %[1]s, so the other rows' would be lost", name),
				s.mendUnsummed(slot))
			return
		}
	}
	if len(fields) == 0 || len(standing) > 0 && !addsUp(amount, standing) {
		fail(fmt.Sprintf("the amount %s does more than add and subtract summed fields, so merging rows would change its total", excerpt(s.side.AmountAt.Text)),
			s.mendAmount())
		return
	}
	s.warnOfUnsummed(site, s.follow(site, fields, true))
}

// warnOfUnsummed finds the numbers of a group's first row that shape its amount.
func (s *sideScope) warnOfUnsummed(site *sumSite, t trace) {
	for _, slot := range t.reach.sorted() {
		if site.summed[slot] || site.by[slot] || !s.side.Fields[slot].Type.IsNumber() {
			continue
		}
		mend := "name it after by, or work out the amount before this rule and sum that"
		if t.added[slot] {
			mend = "add it to the summed fields, or name it after by if every row repeats it"
		}
		s.warn(site.rule.Place, fmt.Sprintf("%s goes into the amount later but is not summed, so only the first row's counts, in %s", s.spell(slot), excerpt(site.rule.Text)), mend)
	}
}

func (s *sideScope) mendUnsummed(slot int) string {
	if slices.Contains(fieldsAdded(s.side.Amount), slot) {
		return fmt.Sprintf("add %s to the summed fields", s.spell(slot))
	}
	return s.mendAmount()
}

func (s *sideScope) mendAmount() string {
	return fmt.Sprintf("set a new field to %s before this rule, sum that field, and make it the amount", excerpt(s.side.AmountAt.Text))
}

// addsUp reports whether the amount of a merged row is the sum of its rows'
// amounts, as far as the summed fields go. Other terms come from later rules.
func addsUp(amount *expr.Expr, summed slots) bool {
	for _, t := range addends(amount) {
		fields := fieldsRead(t.expr)
		if t.expr.Op != expr.Field && (len(fields) == 0 && !isZero(t.expr) || slices.ContainsFunc(fields, func(slot int) bool { return summed[slot] })) {
			return false
		}
	}
	return true
}

// checkSummedCurrency adds the currency to a sum's keys. That is enough if the
// currency at the end of cleaning follows from the keys alone.
func (s *sideScope) checkSummedCurrency(site *sumSite) {
	rule := site.rule
	fields := fieldsRead(s.side.Currency)
	if len(fields) == 0 {
		return
	}
	t := s.follow(site, fields, true)
	// The key stands for a field only if it is that field, give or take case.
	key := site.currency
	for key != nil && key.Op == expr.Call && (key.Name == "upper" || key.Name == "lower") {
		key = key.Args[0]
	}
	for _, slot := range t.reach.sorted() {
		switch {
		case site.summed[slot]:
			s.fail(rule.Place, fmt.Sprintf("the currency depends on %s, which is summed, in %s", s.spell(slot), excerpt(rule.Text)),
				"set a field to the currency before this rule, and make that the side's currency")
			return
		case t.last == nil, site.by[slot], key != nil && key.Op == expr.Field && key.Slot == slot:
		default:
			s.fail(rule.Place, fmt.Sprintf("the currency is worked out from %s only on line %d, so rows of two currencies could be merged, in %s",
				s.spell(slot), t.last.Place.Line, excerpt(rule.Text)),
				fmt.Sprintf("set the currency before this rule, or add %s after by", s.spell(slot)))
			return
		}
	}
	switch {
	case site.currency == nil:
	case t.last == nil:
		rule.By = append(rule.By, site.currency)
	default:
		// Rows that get their currency later have none yet, and a null key would
		// keep them apart. No upper-cased text equals the stand-in.
		standIn := expr.Constant(column.Value{Text: "none"}, column.Type{Kind: column.Text})
		filled, err := expr.BuildCall("coalesce", site.currency, standIn)
		if err != nil {
			s.fail(rule.Place, err.Problem+", in "+excerpt(rule.Text), err.Mend)
			return
		}
		rule.By = append(rule.By, filled)
	}
}

// fieldsRead lists the slots that an expression of one side reads, once each.
func fieldsRead(e *expr.Expr) []int {
	if e == nil {
		return nil
	}
	var found []int
	e.Walk(func(e *expr.Expr) {
		if e.Op == expr.Field {
			found = append(found, e.Slot)
		}
	})
	slices.Sort(found)
	return slices.Compact(found)
}

// fieldsAdded lists the slots that are terms of an expression.
func fieldsAdded(e *expr.Expr) (found []int) {
	for _, t := range addends(e) {
		if t.expr.Op == expr.Field {
			found = append(found, t.expr.Slot)
		}
	}
	return found
}
