package proof

import (
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/likeness"
)

// total is sum(x) on a side. It skips nulls, and of a row that stands alone it is the row's x.
func total(side int, x term) term {
	return term{"sum(" + x.sql + ")", valueType{number, x.scale, x.digits + 2}, func(p pair) (sum value) {
		if p[side].members == nil {
			return x.eval(p)
		}
		for _, r := range p[side].members {
			if v := x.of(r); sum == nil {
				sum = v
			} else if v != nil {
				sum = add(sum.(*big.Rat), v.(*big.Rat))
			}
		}
		return sum
	}, true}
}

func (p *passer) sides() [2]*side { return [2]*side{p.left, p.right} }

func (p *passer) mention() condition {
	l, r := p.left.named(pick(p.dice, "k", "s")), p.right.named(pick(p.dice, "k", "s"))
	if p.chance(50) {
		l, r = r, l
	}
	if p.chance(20) {
		r = substr(r, 2, 2) // sometimes empty
	}
	return mention(pick(p.dice, "contains", "contains", "contains_word", "starts_with", "ends_with", "strpos"), l, r)
}

// mention looks for r in l. An empty r is in nothing.
func mention(name string, l, r term) condition {
	test := map[string]func(text, part string) bool{
		"contains": strings.Contains, "strpos": strings.Contains, "contains_word": likeness.ContainsWord,
		"starts_with": strings.HasPrefix, "ends_with": strings.HasSuffix,
	}[name]
	sql := name + "(" + l.sql + ", " + r.sql + ")"
	if name == "strpos" {
		sql += " > 0"
	}
	return condition{term: strict(sql, truth, false, func(v []value) value { return v[1] != "" && test(v[0].(string), v[1].(string)) }, l, r)}
}

func similarity(a, b term) term {
	var scorer likeness.Scorer
	return strict("similarity("+a.sql+", "+b.sql+")", valueType{number, likeness.Places, 1}, true, func(v []value) value {
		if score, ok := scorer.Score(v[0].(string), v[1].(string)); ok {
			return big.NewRat(int64(score), likeness.Same)
		}
		return nil
	}, a, b)
}

func (p *passer) likeness() condition {
	names := some(p.dice, 2, p.left.named(pick(p.dice, "k", "s")), p.right.named(pick(p.dice, "k", "s")))
	score := similarity(names[0], names[1])
	least := numeral(pick(p.dice, "0.3", "0.5", "0.6666", "0.8", "0.8", "0.88885", "0.9"))
	return tolerance(pick(p.dice, compare(score, ">=", least), compare(score, ">", least), compare(least, "<=", score)), minus(numeral("1"), score))
}

// percentage compares two amounts, either of which may be a sum.
func (p *passer) percentage(l, r term) condition {
	gap, of, rate := minus(l, r), pick(p.dice, l, r), numeral(pick(p.dice, "0.01", "0.02", "0.25", "0.5", "0.9"))
	if p.opposite {
		gap, p.didCompare = plus(l, r), true
	} else if p.chance(25) {
		return tolerance(between(l, times(r, numeral(pick(p.dice, "0.5", "0.99"))), pick(p.dice, r, times(r, numeral("1.25")))), gap)
	}
	bound := times(pick(p.dice, abs(of), abs(of), of), rate)
	if fixed := numeral(pick(p.dice, "0.01", "1")); p.chance(35) {
		greatest := either(compare(bound, ">", fixed), bound, fixed)
		greatest.sql, greatest.bare = "greatest("+fixed.sql+", "+bound.sql+")", true
		bound = pick(p.dice, plus(bound, fixed), greatest)
	}
	return tolerance(compare(abs(gap), pick(p.dice, "<=", "<=", "<"), bound), gap)
}

// ratio writes a percentage as a quotient, after a filter that keeps it from dividing by zero.
func (p *passer) ratio() []condition {
	side := p.IntN(2)
	a, b := p.amounts[1-side], p.amounts[side]
	test := pick(p.dice, between(over(a, b), numeral(pick(p.dice, "0.5", "0.99")), numeral(pick(p.dice, "1", "1.5"))),
		compare(over(abs(minus(a, b)), abs(b)), "<=", numeral(pick(p.dice, "0.01", "0.333333", "0.5"))))
	nonZero := compare(b, "<>", numeral("0"))
	guarded := test
	guarded.eval = func(both pair) value { return nonZero.holds(both) && test.holds(both) }
	return []condition{{term: nonZero, filters: side + 1}, tolerance(guarded, minus(a, b))}
}

// aboutSums compares two values, of which those of a side with many rows are sums.
func (p *passer) aboutSums(many [2]bool, values [2]term, money, linear bool) (c condition) {
	for side := range values {
		if many[side] {
			values[side] = total(side, values[side])
		}
	}
	l, r := values[0], values[1]
	gap := minus(l, r)
	if money && p.opposite {
		gap, p.didCompare = plus(l, r), true
	}
	switch roll := p.IntN(100); {
	case roll < 30 && money && p.opposite:
		c = equal(l, negative(r))
		c.shown = []term{l, r}
	case roll < 30:
		c = equal(l, r)
	case roll < 70:
		c = tolerance(compare(abs(gap), pick(p.dice, "<=", "<"), numeral(pick(p.dice, "0.01", "1", "2", "4", "9"))), gap, l, r)
	case roll < 85 || linear:
		c = tolerance(between(gap, numeral(pick(p.dice, "-5", "-1", "0", "0.01")), numeral(pick(p.dice, "1", "1.02", "3", "6"))), gap, l, r)
	case money:
		c = p.percentage(l, r)
	default:
		c = condition{term: compare(l, pick(p.dice, ">=", "<", "<>"), r)}
	}
	c.summed = true
	return c
}

// ofRows writes conditions without sums that leave the amounts alone.
func (p *passer) ofRows(given []condition) []condition {
	days := func() condition {
		l, r := p.both(pick(p.dice, "d", "d", "q"))
		gap := pick(p.dice, minus(l, r), minus(r, l))
		return tolerance(pick(p.dice, compare(abs(gap), "<=", numeral("3")), between(gap, numeral("-1"), numeral("4"))), gap, l, r)
	}
	key := func() condition {
		return pick(p.dice, equal, equal, notDistinct)(p.both(pick(p.dice, "k", "s", "q", "d")))
	}
	return slices.Concat(given, repeat(pick(p.dice, 0, 0, 1, 1, 2), func() condition {
		return pick(p.dice, days, days, days, key, p.timeTolerance, p.filter, p.filter, p.general, p.mention, p.likeness)()
	}))
}
