package proof

import "strconv"

// runOnOneKey writes what the rule compiler folds into a lookup, with all that
// could make the lookup mean something other than the rules in order.
func (r *ruler) runOnOneKey(depth int) (rules []rule) {
	name := pick(r.dice, "k", "s", "s", "q", "n", "d")
	k, derived := r.own(name).kind, r.chance(15)
	usual, usualKind := r.target()
	renames := r.chance(20)
	// The percent of rules that do more than store a constant, and that test more than the key.
	variety, conjuncts := pick(r.dice, 0, 0, 30, 100), pick(r.dice, 0, 30)
	for range 4 + r.IntN(9) {
		r.budget--
		key := r.own(name)
		if derived && k == text {
			key = substr(key, 1, 1)
		}
		when := r.keyTest(key)
		if r.chance(conjuncts) {
			when = pick(r.dice, and(when, r.condition()), and(r.condition(), when), and(when, r.keyTest(key)), or(when, r.condition()))
		}
		if renames || usualKind == boolean || usual == "c" && r.summed {
			usual, usualKind = name, k
		}
		if r.chance(variety) {
			rules = append(rules, r.anyRule(name, when, depth))
		} else {
			rules = append(rules, r.assign(usual, r.constant(usualKind), &when))
		}
	}
	return rules
}

// keyTest tests a key against constants. Some are in no row, so that even a
// key of few values has enough branches to be folded.
func (r *ruler) keyTest(key term) term {
	a, b := r.constant(key.kind), r.constant(key.kind)
	absent := map[kind]term{
		text: quoted("none" + strconv.Itoa(r.IntN(9))), number: numeral(strconv.Itoa(10 + r.IntN(9))), date: day(10 + r.IntN(9)),
	}[key.kind]
	is := compare(key, "=", a)
	return pick(r.dice, is, is, compare(a, "=", key), compare(key, "=", absent),
		in(key, a, absent, b), in(key, a, absent, a), or(is, compare(key, "=", b)))
}

func (r *ruler) anyRule(key string, when term, depth int) rule {
	switch roll := r.IntN(100); {
	case roll < 12:
		return r.assign(key, r.constant(r.own(key).kind), &when)
	case roll < 17:
		return rule{verb: "drop", when: &when}
	case roll < 25:
		return rule{verb: "optional", when: &when}
	case roll < 35 && depth < 3:
		return r.gate(when, depth)
	case roll < 50:
		stores := []rule{r.assign(pick(r.dice, "k", "s"), r.constant(text), nil), r.assign("d", r.constant(date), nil)}
		return rule{verb: "when", when: &when, then: stores}
	case roll < 70:
		// Applying this one twice would show.
		return r.assign("d", plus(r.own("d"), numeral("1")), &when)
	}
	name, k := r.target()
	return r.assign(name, r.expression(k), &when)
}
