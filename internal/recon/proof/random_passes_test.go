package proof

import (
	"fmt"
	"slices"
	"strings"
)

// A passer writes random passes.
type passer struct {
	*dice
	left, right *side
	amounts     [2]term // or the field n, on a side without one
	opposite    bool    // the pass in hand may compare amounts with opposite signs
	didCompare  bool    // and it has
}

func (p *passer) both(name string) (l, r term) { return p.left.named(name), p.right.named(name) }

// comparable returns the fields that have one name and one kind on both sides.
func (p *passer) comparable() []string {
	return only(p.left.header(), func(name string) bool {
		f, ok := p.right.field(name)
		return ok && f.kind == p.left.own(name).kind
	})
}

// isMoney picks out the fields that only conditions on amounts may read, so
// that there is no doubt which passes compare the amounts and how.
func isMoney(name string) bool { return name == "n" || name == "f" || name == "total" }

func (p *passer) equality() (c condition) {
	l, r := p.both(pick(p.dice, "k", "k", "s", "q", pick(p.dice, only(p.comparable(), func(name string) bool { return !isMoney(name) })...)))
	switch roll := p.IntN(100); {
	case roll < 15:
		l, r = p.amounts[0], p.amounts[1]
		if p.didCompare = true; p.opposite {
			r = negative(r)
			defer func() { c.shown = equal(p.amounts[0], p.amounts[1]).shown }() // without the sign
		}
	case roll < 20:
		l, r = p.left.named("k"), p.right.named("s")
	case roll < 35 && l.kind == text:
		l, r = substr(l, 2, 2), substr(r, 2, 2)
	case roll < 35 && l.kind == date:
		l = plus(l, numeral("1"))
	}
	c = equal(l, r)
	if p.chance(20) {
		return notDistinct(l, r)
	} else if p.chance(20) {
		c.sql = r.sql + " = " + l.sql
	}
	return c
}

func (p *passer) tolerance() condition {
	l, r := p.amounts[0], p.amounts[1]
	bounds := []string{"0", "0.01", "0.015", "0.05", "0.5", "2", "100000000000000000000"}
	gap := minus(l, r)
	switch roll := p.IntN(100); {
	case roll < 10:
		return p.timeTolerance()
	case roll < 50:
		l, r = p.both(pick(p.dice, "d", "d", "q"))
		gap, bounds = pick(p.dice, minus(l, r), minus(r, l)), []string{"0", "1", "2", "3"}
	case p.opposite:
		gap, p.didCompare = plus(l, r), true
	case roll < 65:
		gap = minus(r, l)
	}
	var shown []term
	if l.bare && r.bare {
		shown = []term{l, r}
	}
	if p.chance(60) {
		return tolerance(compare(abs(gap), pick(p.dice, "<=", "<=", "<"), numeral(pick(p.dice, bounds[1:]...))), gap, shown...)
	}
	ends := some(p.dice, 2, append(each(bounds[1:], func(b string) string { return "-" + b }), bounds...)...)
	slices.SortFunc(ends, func(a, b string) int { return rat(a).Cmp(rat(b)) })
	return tolerance(between(gap, numeral(ends[0]), numeral(ends[1])), gap, shown...)
}

func (p *passer) timeTolerance() condition {
	l, r := p.both("t")
	seconds := pick(p.dice, 60, 90, 180)
	limit := constant(fmt.Sprintf("interval '%d seconds'", seconds), valueType{}, whole(seconds))
	return tolerance(compare(abs(minus(l, r)), "<=", limit), minus(l, r), l, r)
}

func (p *passer) filter() condition {
	s := pick(p.dice, p.left, p.right)
	return condition{filters: s.index + 1, term: pick(p.dice, compare(s.named("q"), pick(p.dice, "<>", ">="), numeral("1")),
		not(isNull(s.named("s"))), compare(s.named("d"), "<=", day(1)), compare(s.named("c"), "=", quoted("EUR")))}
}

func (p *passer) general() condition {
	ld, rd := p.both("d")
	lq, rq := p.both("q")
	ls, rs := p.both("s")
	either := or(compare(ld, "=", rd), compare(lq, "<", rq))
	either.sql = "coalesce(" + either.sql + ", false)" // so that it can be joined to others by and
	return condition{term: pick(p.dice, compare(ld, "<=", rd), compare(ls, "<>", rs), compare(times(lq, rq), "<", numeral("4")),
		between(ld, minus(rd, numeral("1")), plus(rd, numeral("2"))), either)}
}

func repeat(n int, f func() condition) (list []condition) {
	for range n {
		list = append(list, f())
	}
	return list
}

// distinct leaves out repeats, which a plan would count as one condition or two.
func distinct(list []condition, taken ...condition) (kept []condition) {
	for _, c := range list {
		if !slices.ContainsFunc(slices.Concat(taken, kept), func(k condition) bool { return k.sql == c.sql }) {
			kept = append(kept, c)
		}
	}
	return kept
}

// pass writes a pass that has at least the given conditions.
func (p *passer) pass(name string, given []condition) pass {
	p.opposite, p.didCompare = p.chance(20), false
	where := slices.Concat(given, repeat(pick(p.dice, 0, 0, 1, 1, 2), p.equality), repeat(pick(p.dice, 0, 0, 1, 1, 1, 2, 2, 3), p.tolerance),
		repeat(pick(p.dice, 0, 0, 0, 1), p.filter), repeat(pick(p.dice, 0, 0, 0, 1), p.general))
	if len(where) == 0 || !slices.ContainsFunc(where, func(c condition) bool {
		return strings.Contains(c.sql, p.left.name+".") && strings.Contains(c.sql, p.right.name+".")
	}) {
		where = append(where, p.equality())
	}
	if where = distinct(where); p.chance(50) {
		where = some(p.dice, len(where), where...)
	}
	out := pass{name: name, where: where, skip: p.chance(20), oneLine: p.chance(10)}
	if p.opposite = p.opposite && p.didCompare; p.chance(18) {
		out.agree = distinct(repeat(1+p.IntN(2), func() condition { return pick(p.dice, p.equality, p.equality, p.tolerance, p.filter, p.general)() }), where...)
	} else if p.chance(10) {
		out.agree, out.except = p.agreeAll()
	}
	out.opposite = p.opposite
	return out
}

func (p *passer) agreeAll() (agree []condition, except []string) {
	compared := append(some(p.dice, p.IntN(3), p.comparable()...), "c")
	for _, name := range p.left.header() {
		if _, shared := p.right.field(name); !shared {
			continue
		}
		if slices.Contains(compared, name) && (!p.opposite || !isMoney(name)) {
			agree = append(agree, notDistinct(p.both(name)))
		} else {
			except = append(except, name)
		}
	}
	return agree, except
}

// passes gives a job its passes and perhaps a key. With byID, every pass compares ids.
func (d *dice) passes(j *job, amounts [2]amount, byID bool) {
	p := &passer{dice: d, left: j.sides[0], right: j.sides[1]}
	for i, s := range j.sides {
		if p.amounts[i] = s.named("n"); amounts[i] != nil {
			p.amounts[i] = amounts[i](s.named)
		}
	}
	common := equal(p.both(d.key))
	count := 1 + d.IntN(4)
	if d.rich {
		count += 2
	}
	for i := range count {
		var given []condition
		if byID {
			given = append(given, equal(p.both("id")))
		} else if d.chance(60) {
			given = append(given, common)
		}
		write := p.pass
		if d.rich {
			write = p.richPass
		}
		j.passes = append(j.passes, write(fmt.Sprintf("p%d", i+1), given))
	}
	if slices.ContainsFunc(j.passes, pass.compares) && d.chance(25) {
		j.key = distinct(repeat(1+d.IntN(2), p.equality))
	}
}
