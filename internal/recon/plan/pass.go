package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
)

const defaultMaxCandidates, mostCandidates = 1000, 1 << 16

var passKeys = []string{"name", "where", "agree", "except", "ambiguous", "max_candidates", "shape", "group_by", "subset", "max_steps", "offset", "suggest"}

func (l *loader) amounts() (amounts [2]signs) {
	for i, s := range l.sides {
		if s.side.Amount != nil {
			amounts[i] = signs{}.add(s.side.Amount, 1)
		}
	}
	return amounts
}

func (l *loader) passes(n *node) (passes []*Pass) {
	amounts, named := l.amounts(), map[string]*Pass{}
	for i, item := range l.filledList(n, "match", maxPasses, "add a pass, with its where: conditions") {
		if item.kind == scalarNode && !item.empty() {
			l.fail(l.place(item), "a pass must be a mapping, but this is "+item.describe(), "put its conditions under where:")
			continue
		}
		m := l.mapping(item, "a pass", passKeys...)
		if m == nil {
			continue
		}
		pass := l.pass(m, i)
		if first := named[pass.Name]; first != nil {
			l.fail(pass.Place, fmt.Sprintf("the pass on line %d is called %s too", first.Place.Line, fault.Quote(pass.Name)), "give each pass its own name")
		} else {
			named[pass.Name] = pass
		}
		if pass.Offset == nil {
			pass.Opposite = opposite(pass, amounts)
			l.keepToOneCurrency(pass, amounts)
		}
		passes = append(passes, pass)
	}
	return passes
}

func (l *loader) pass(m *settings, index int) *Pass {
	pass := &Pass{Name: l.label(m.get("name"), "the pass's name"), Place: l.src.place(m.at)}
	if pass.Name == "" {
		pass.Name = fmt.Sprintf("pass %d", index+1)
	}
	pass.SkipAmbiguous = l.choice(m.get("ambiguous"), "ambiguous", "skip", "pair") == "skip"
	pass.MaxCandidates = int(l.count(m.get("max_candidates"), "max_candidates", 1, mostCandidates, defaultMaxCandidates))
	pass.Capped = m.get("max_candidates") != nil
	pass.Suggest = slices.Contains([]string{"true", "yes"}, l.choice(m.get("suggest"), "suggest", "true", "false", "yes", "no"))
	if pass.Suggest {
		l.refuseKeys(m, "a pass that only suggests", "agree", "ambiguous", "offset")
	}
	if m.get("offset") != nil {
		l.offsetPass(pass, m)
		return pass
	}
	if !l.readShape(pass, m) {
		return pass // its conditions may use sum(), which would only add to the errors
	}
	scope := func() conditionScope { return &groupScope{pairScope: &pairScope{loader: l}, pass: pass} }
	where := l.need(m, "where", "add where: with the conditions that a pair must meet")
	var complete bool
	pass.Where, complete = l.conditionList(where, "where", scope)
	if complete && !slices.ContainsFunc(pass.Where, (*Condition).isLookedUp) && !pass.IsGrouped() && !pass.Suggest {
		l.warn(pass.Place, fmt.Sprintf("the pass %s has no equality between the sides, so any row is a candidate for any other, which is slow and may pair unrelated rows", fault.Quote(pass.Name)),
			"add one to its where:, such as on a reference, an account or a date")
	}
	agree, except := m.get("agree"), m.get("except")
	if items := l.list(agree); len(items) == 1 && strings.EqualFold(strings.TrimSpace(items[0].text), "all") {
		pass.Agree = l.agreeOnAll(items[0], except)
	} else {
		pass.Agree, _ = l.conditionList(agree, "agree", scope)
		if except != nil && !m.unknown && (agree == nil || !absent(agree)) {
			l.fail(l.place(except), "except goes only with agree: all", "write agree: all, or remove it")
		}
	}
	if complete && pass.IsGrouped() {
		l.checkGroups(pass)
	}
	return pass
}

func (c *Condition) isLookedUp() bool {
	return c.Kind == Equality || c.Kind == Contains || c.Kind == Similar
}

// refuseKeys reports those of the keys that a pass gives.
func (l *loader) refuseKeys(m *settings, kind string, keys ...string) {
	for _, key := range keys {
		if n := m.get(key); !absent(n) {
			l.fail(l.place(n), fmt.Sprintf("%s has no use for %s", kind, key), "remove it")
		}
	}
}

// conditionList reads a list of conditions, and reports whether it got them all.
func (l *loader) conditionList(n *node, key string, scope func() conditionScope) (all []*Condition, complete bool) {
	items := l.filledList(n, key, maxConditions, "add a condition, such as left.ref = right.ref")
	complete = len(items) > 0
	for _, item := range items {
		found, ok := l.conditions(item, scope)
		all, complete = append(all, found...), complete && ok
	}
	return all, complete
}

// agreeOnAll spells out agree: all, in the order of the left side's fields.
func (l *loader) agreeOnAll(all, except *node) (conditions []*Condition) {
	left, right := l.sides[Left], l.sides[Right]
	if left.open || right.open {
		return nil
	}
	shared := slices.DeleteFunc(slices.Clone(left.names), func(name string) bool {
		_, ok := right.slots[name]
		return !ok
	})
	if len(shared) == 0 {
		l.fail(l.place(all), "agree: all compares the fields that both sides call by one name, and there are none", "rename the fields to match, or list the conditions")
	}
	if !l.roomFor(len(shared), all) {
		return nil
	}
	excepted := map[string]bool{}
	for _, item := range l.list(except) {
		name := l.text(item, "a field under except")
		_, inLeft := left.slots[name]
		_, inRight := right.slots[name]
		if name != "" && !inLeft && !inRight {
			l.fail(l.place(item), "neither side has a field "+fault.Quote(name), l.suggest(name, shared, "name a field that both sides have, without its side"))
			if !l.errors.full() {
				name = nearest(name, shared)
			}
		}
		excepted[name] = true
	}
	l.warnOfNearNames(all, excepted)
	for _, name := range shared {
		a, b := left.ref(left.slots[name], left.side.Name), right.ref(right.slots[name], right.side.Name)
		if excepted[name] || a.Type.Kind == column.None || b.Type.Kind == column.None {
			continue
		}
		e, err := expr.Build(expr.NotDistinct, a, b)
		if err != nil {
			l.fail(l.place(all), fmt.Sprintf("agree: all cannot compare %s, which is %s, with %s, which is %s", a, a.Type, b, b.Type),
				fmt.Sprintf("give them one type, or add %s to except:", name))
			continue
		}
		c := &Condition{Origin: Origin{Text: e.String(), Place: l.place(all)}, Expr: e}
		l.classify(c)
		conditions = append(conditions, c)
	}
	return conditions
}

// warnOfNearNames finds fields that agree: all skips though they look like a pair.
func (l *loader) warnOfNearNames(all *node, excepted map[string]bool) {
	left, right := l.sides[Left], l.sides[Right]
	gaps := strings.NewReplacer("_", "", "-", "", " ", "")
	fold := func(name string) string { return gaps.Replace(strings.ToLower(name)) }
	unpaired := map[string]int{}
	for slot, name := range right.names {
		if _, shared := left.slots[name]; !shared && !excepted[name] {
			unpaired[fold(name)] = slot
		}
	}
	for slot, name := range left.names {
		twin, near := unpaired[fold(name)]
		if _, shared := right.slots[name]; near && !shared && !excepted[name] {
			l.warn(l.place(all), fmt.Sprintf("agree: all does not compare %s with %s, because their names differ", left.ref(slot, left.side.Name), right.ref(twin, right.side.Name)),
				"give them one name, with column: for the heading, or add either to except:")
		}
	}
}

func firstEquality(pass *Pass) *Condition {
	for _, c := range pass.Where {
		if c.Kind == Equality && !c.Summed && !c.Implied {
			return c
		}
	}
	return nil
}

// keys returns the ways in which two breaks may be about the same thing.
func (l *loader) keys(n *node, passes []*Pass) (keys [][]*Condition) {
	seen := map[string]bool{}
	isNew := func(c *Condition) bool {
		id := fmt.Sprint(fingerprint(c.Operands[Left]), c.NullsEqual, fingerprint(c.Operands[Right]))
		defer func() { seen[id] = true }()
		return !seen[id]
	}
	if n == nil {
		for _, pass := range passes {
			if c := firstEquality(pass); c != nil && pass.Compares() && isNew(c) {
				keys = append(keys, []*Condition{c})
			}
		}
		return keys
	}
	var key []*Condition
	conditions, _ := l.conditionList(n, "key", func() conditionScope { return &pairScope{loader: l} })
	for _, c := range conditions {
		if c.unsure {
			continue
		}
		if c.Kind != Equality {
			l.fail(c.Place, "a key is an equality between the two sides, and "+excerpt(c.Text)+" is not",
				fmt.Sprintf("write it as %s.FIELD = %s.FIELD", l.sides[Left].side.Name, l.sides[Right].side.Name))
		} else if isNew(c) {
			key = append(key, c)
		}
	}
	if key == nil {
		return nil
	}
	return [][]*Condition{key}
}
