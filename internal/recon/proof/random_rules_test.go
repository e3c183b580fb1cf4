package proof

import "slices"

// A ruler writes random rules for one side, keeping within what a plan may say.
type ruler struct {
	*dice
	*side
	money  []string // the fields that the amount reads, which every sum must include
	summed bool
	budget int // of rules still to write
}

func (r *ruler) ofKind(k kind) term {
	return pick(r.dice, only(r.side.fields, func(f field) bool { return f.kind == k })...).term()
}

func (r *ruler) constant(k kind) term {
	switch k {
	case text:
		return quoted(pick(r.dice, r.words...))
	case date:
		return day(r.IntN(6) - 2)
	}
	return numeral(pick(r.dice, "0", "1", "2", "3", "1.0", "1.010", pick(r.dice, r.numbers...)))
}

func (r *ruler) condition() term {
	k := pick(r.dice, text, text, number, number, date)
	switch r.IntN(12) {
	case 0:
		return and(r.condition(), r.condition())
	case 1:
		return or(r.condition(), r.condition())
	case 2:
		return not(r.condition())
	case 3:
		return isNull(pick(r.dice, r.side.fields...).term())
	case 4:
		return startsWith(r.ofKind(text), pick(r.dice, "a", "ab", "0"))
	case 5:
		return in(r.ofKind(k), r.constant(k), r.constant(k))
	case 6:
		return compare(r.ofKind(k), pick(r.dice, "=", "<", "<>"), r.ofKind(k))
	}
	return compare(r.ofKind(k), pick(r.dice, "=", "=", "<>", "<", ">="), r.constant(k))
}

// rarely is a condition that few rows meet, so that drops leave something to match.
func (r *ruler) rarely() term {
	return and(r.condition(), compare(r.ofKind(number), "=", r.constant(number)))
}

func (r *ruler) expression(k kind) term {
	switch k {
	case boolean:
		return r.condition()
	case date:
		return pick(r.dice, r.constant(date), plus(r.ofKind(date), numeral("1")), coalesce(r.ofKind(date), r.constant(date)))
	case text:
		a := r.ofKind(text)
		return pick(r.dice, a, r.constant(text), r.constant(text), upper(a), substr(a, 1+r.IntN(2), 1+r.IntN(2)), replace(a, "a", pick(r.dice, "", " ")),
			joined(a, r.constant(text)), coalesce(a, r.constant(text)), asText(r.ofKind(number)), either(r.condition(), a, quoted("")))
	}
	a, b := r.ofKind(number), r.ofKind(number)
	quotient := round(over(a, b), r.IntN(5))
	t := pick(r.dice, a, r.constant(number), r.constant(number), plus(a, b), minus(a, numeral("0.001")), negative(a), abs(a),
		times(a, r.own("q")), times(a, numeral("0.5")), round(a, r.IntN(3)), coalesce(a, r.constant(number)), either(r.condition(), a, b),
		over(a, numeral("3")), either(compare(b, "<>", numeral("0")), quotient, a))
	if r.chance(2) {
		t = quotient
	}
	if t.digits > 24 || t.scale > 8 || a.digits+a.scale+b.scale > 31 {
		return r.constant(number)
	}
	return t
}

// target picks a field to set, which may be a new one.
func (r *ruler) target() (string, kind) {
	f := pick(r.dice, append(slices.Clone(r.side.fields), field{"x", valueType{}}, field{"y", valueType{kind: number}}, field{"z", truth})...)
	if known, ok := r.field(f.name); ok {
		f = known
	}
	// After a sum, a change of currency could hide that two were merged.
	if f.name == "id" || f.kind == timestamp || f.name == "c" && r.summed {
		return r.target()
	}
	return f.name, f.kind
}

func (r *ruler) assign(name string, v term, when *term) rule {
	money := slices.Contains(r.money, name)
	// If a later rule replaced a summed field outright, a null in it would be no null amount.
	if money && r.summed && when == nil {
		v = plus(r.own(name), v)
	}
	if money && r.maxRejects == 0 && r.chance(90) {
		v = coalesce(v, numeral("1"))
	}
	return r.set(name, v, when)
}

func (r *ruler) rules(most, depth int) (rules []rule) {
	for range 1 + r.IntN(most) {
		r.budget--
		switch roll := r.IntN(100); {
		case roll < 20 && r.budget > 0:
			rules = append(rules, r.runOnOneKey(depth)...)
		case roll < 32 && depth < 3 && r.budget > 0:
			rules = append(rules, r.gate(r.condition(), depth))
		case roll < 44:
			rules = append(rules, r.sum())
		case roll < 50:
			rules = append(rules, rule{verb: "dedupe", by: r.keys(nil)})
		case roll < 55:
			rules = append(rules, rule{verb: "drop", when: new(r.rarely())})
		case roll < 58:
			rules = append(rules, rule{verb: "keep", when: new(or(not(r.rarely()), r.condition()))})
		case roll < 68:
			rules = append(rules, rule{verb: "optional", when: new(r.condition())})
		case roll < 71 && depth == 0:
			rules = append(rules, r.set("m", asText(r.own("m")), nil))
		default:
			var when *term
			if r.chance(60) {
				when = new(r.condition())
			}
			name, k := r.target()
			rules = append(rules, r.assign(name, r.expression(k), when))
		}
	}
	return rules
}

func (r *ruler) gate(when term, depth int) rule {
	return rule{verb: "when", when: &when, then: r.rules(3, depth+1)}
}

func (r *ruler) keys(except []string) []string {
	names := only(r.header(), func(name string) bool { return !slices.Contains(except, name) })
	if r.chance(50) {
		names = []string{"k", "s", "d"} // few values, so that rows do merge
	}
	return some(r.dice, pick(r.dice, 1, 1, 2, 3), names...)
}

func (r *ruler) sum() rule {
	summed := slices.Clone(r.money)
	for i, f := range r.side.fields {
		if f.kind == number && f.name != "id" && !slices.Contains(summed, f.name) && (r.chance(30) || len(summed) == 0) {
			summed = append(summed, f.name)
		}
		if slices.Contains(summed, f.name) {
			r.side.fields[i].digits++
		}
	}
	r.summed = true
	return rule{verb: "sum", summed: summed, by: r.keys(summed), money: r.money != nil}
}

// An amount is written once for the side's own rules and once for passes.
type amount func(field func(name string) term) term

// cleaning gives a side its rules and its amount, which may be nil.
func (d *dice) cleaning(s *side, most int) (a amount) {
	r := &ruler{dice: d, side: s, budget: 40}
	late := false
	switch roll := d.IntN(100); {
	case roll < 55:
		a, r.money = func(f func(string) term) term { return f("n") }, []string{"n"}
	case roll < 75:
		a, r.money = func(f func(string) term) term { return minus(f("n"), f("f")) }, []string{"n", "f"}
	case roll < 90:
		a, late = func(f func(string) term) term { return f("total") }, true
	}
	if most > 0 {
		s.rules = r.rules(most, 0)
	}
	if late {
		total := s.own("n")
		if s.maxRejects == 0 {
			total = coalesce(total, numeral("0"))
		}
		s.rules = append(s.rules, s.set("total", total, nil))
	}
	if a != nil {
		s.amount = new(a(s.own))
	}
	return a
}
