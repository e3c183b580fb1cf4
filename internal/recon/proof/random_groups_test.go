package proof

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/likeness"
)

// newRichDice makes small jobs with every kind of pass, whose amounts often add up and whose texts are akin.
func newRichDice(seed uint64) *dice {
	d := newDice(seed)
	d.rich, d.nulls = true, pick(d, 0, 0, 3, 3, 15)
	if d.chance(85) {
		d.numbers = some(d, pick(d, 3, 5, 9), "0", "1", "1", "2", "2", "3", "4", "5", "1.01", "2.02", "0.99", "-1", "-1", "-2", "-2", "-3", "-1.01")
		d.numbers = append(d.numbers, some(d, d.IntN(3), "1", "-1")...)
	}
	if d.chance(60) {
		d.words = pick(d,
			[]string{"John Smith", "SMITH, JOHN", "Jon Smith", "Jhon Smyth", "Smith", "John Smith Ltd", "Joan Smart", "-"},
			[]string{"北京华信科技有限公司", "华信科技", "北京华兴科技", "上海华信科技公司", "华信"},
			[]string{"INV-1", "INV-12", "paid INV-1/INV-2", "付款INV-12号", "INV-2", "1", "a"})
	}
	return d
}

// payout returns, for most rows of a rich job's second side, cells that some of the first side's rows add up to.
func (d *dice) payout() map[string]value {
	if d.sales == nil || len(d.sales.records) == 0 || d.chance(25) {
		return nil
	}
	model := pick(d, d.sales.records...).cells
	sales := only(d.sales.records, func(r record) bool {
		return r.cells["n"] != nil && fmt.Sprint(r.cells[d.key]) == fmt.Sprint(model[d.key]) && (d.chance(50) || r.cells["c"] == model["c"])
	})
	sum := whole(0)
	for _, r := range some(d, pick(d, 1, 2, 3, 99, 99), sales...) {
		sum = add(sum, r.cells["n"].(*big.Rat))
	}
	return map[string]value{"n": sum, d.key: model[d.key], "c": model["c"], "d": model["d"]}
}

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
	name := pick(p.dice, "contains", "contains", "contains_word", "starts_with", "ends_with", "strpos")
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

func (p *passer) likeness() condition {
	names := some(p.dice, 2, p.left.named(pick(p.dice, "k", "s")), p.right.named(pick(p.dice, "k", "s")))
	var scorer likeness.Scorer
	score := strict("similarity("+names[0].sql+", "+names[1].sql+")", valueType{number, likeness.Places, 1}, true, func(v []value) value {
		if score, ok := scorer.Score(v[0].(string), v[1].(string)); ok {
			return big.NewRat(int64(score), likeness.Same)
		}
		return nil
	}, names...)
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

func (p *passer) richPass(name string, given []condition) (out pass) {
	p.opposite, p.didCompare = p.chance(15), false
	s := pick(p.dice, p.left, p.right)
	if len(p.sides()[1-s.index].records) > len(s.records) && p.chance(80) {
		s = p.sides()[1-s.index]
	}
	many := [2]bool{s.index == 0, s.index == 1}
	switch roll := p.IntN(100); {
	case roll < 42:
		out = p.groupPass(given, pick(p.dice, many, many, many, [2]bool{true, true}, [2]bool{true, true}), 0)
	case roll < 64:
		most := pick(p.dice, 2, 3, 3, 4)
		if len(s.records) <= 8 {
			most = pick(p.dice, 2, 3, 5, 8)
		}
		out = p.groupPass(given, many, most)
	case roll < 76 && s.amount != nil:
		out = p.offsetPass(s)
	case roll < 96:
		byShare := func() condition { return p.percentage(p.amounts[0], p.amounts[1]) }
		out.where = p.ofRows(slices.Concat(some(p.dice, p.IntN(2), given...), repeat(1+p.IntN(2), func() condition {
			return pick(p.dice, byShare, byShare, p.mention, p.mention, p.likeness, p.likeness, p.tolerance)()
		})))
		if !p.opposite && p.chance(15) {
			out.where = slices.Concat(given, p.ratio())
		}
		if p.chance(15) {
			out.agree = repeat(1, pick(p.dice, p.mention, p.likeness, p.general))
		}
	default:
		return p.pass(name, given)
	}
	out.name, out.opposite, out.skip = name, p.opposite && p.didCompare, p.chance(25)
	out.where = distinct(some(p.dice, len(out.where), out.where...))
	if out.agree = distinct(out.agree, out.where...); out.offset == nil && p.chance(18) {
		out.suggest, out.agree, out.skip = true, nil, false
	}
	return out
}

func (p *passer) groupPass(given []condition, many [2]bool, subset int) pass {
	out := pass{many: many, subset: subset, where: p.ofRows(given)}
	counts := [2]term{p.left.named("q"), p.right.named("q")}
	onMoney := func() condition { return p.aboutSums(many, p.amounts, true, subset > 0) }
	onCounts := func() condition { return p.aboutSums(many, counts, false, false) }
	if p.chance(40) {
		out.where = []condition{equal(p.both(p.key))}
	}
	keyAlone := subset == 0 && given != nil && p.chance(10)
	switch {
	case keyAlone:
	case p.chance(88):
		out.where = slices.Concat(out.where, []condition{onMoney()}, repeat(pick(p.dice, 0, 0, 0, 0, 1), onCounts))
		out.converts = p.left.amount == nil || p.right.amount == nil
	default:
		out.where, out.converts = append(out.where, p.aboutSums(many, counts, false, subset > 0)), true
	}
	for i, s := range p.sides() {
		if !many[i] {
			continue
		}
		if p.chance(25) {
			out.groupBy[i] = each(some(p.dice, pick(p.dice, 1, 1, 2), "d", "s", "q"), s.named)
		}
		if !keyAlone && p.chance(8) {
			out.where = append(out.where, condition{term: compare(total(i, counts[i]), ">", numeral("1")), summed: true})
		}
	}
	if subset == 0 && p.chance(20) {
		out.agree = p.ofRows(repeat(1, pick(p.dice, p.general, p.timeTolerance)))
		if !keyAlone && p.chance(40) {
			out.agree = repeat(1, onCounts)
		}
	}
	return out
}

func (p *passer) offsetPass(s *side) pass {
	within := &passer{dice: p.dice, left: new(*s), right: new(*s)}
	within.left.name, within.left.index = "plus", 0
	within.right.name, within.right.index = "minus", 1
	first := pick(p.dice, equal(within.both("k")), notDistinct(within.both("s")), within.timeTolerance(), within.general(), within.likeness())
	return pass{offset: s, where: within.ofRows([]condition{first})}
}

func richEvents(j *job, o outcome) map[string]bool {
	f := figuresOf(o.summary)
	// in reports whether a pass of some kind has any of a figure.
	in := func(figure string, is func(pass) bool) bool {
		return slices.ContainsFunc(j.passes, func(p pass) bool { return is(p) && f.get(p.name, figure).Sign() > 0 })
	}
	using := func(words ...string) func(pass) bool {
		return func(p pass) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(conditionsYAML(p.where), word) })
		}
	}
	matches, _ := csv.NewReader(strings.NewReader(o.tables["matches.csv"])).ReadAll() // it has been checked
	// several reports whether such a pass matched more than one record on each of its many sides.
	several := func(is func(pass) bool) bool {
		return slices.ContainsFunc(j.passes, func(p pass) bool {
			return is(p) && slices.ContainsFunc(matches, func(cells []string) bool {
				return cells[0] == p.name && (!p.many[0] || strings.Contains(cells[1], " ")) && (!p.many[1] || strings.Contains(cells[2], " "))
			})
		})
	}
	shaped := func(left, right bool) func(pass) bool {
		return func(p pass) bool { return p.subset == 0 && p.many == [2]bool{left, right} }
	}
	isGrouped := func(p pass) bool { return p.many != [2]bool{} }
	skipped := func(is func(pass) bool) bool {
		return slices.ContainsFunc(j.passes, func(p pass) bool {
			return is(p) && o.summary.Passes[slices.IndexFunc(j.passes, func(q pass) bool { return q.name == p.name })].Ambiguous > 0
		})
	}
	return map[string]bool{
		"a match":             in("matches", pass.compares),
		"many to one":         several(shaped(true, false)),
		"one to many":         several(shaped(false, true)),
		"many to many":        several(shaped(true, true)),
		"a group by":          in("matches", func(p pass) bool { return len(p.groupBy[0])+len(p.groupBy[1]) > 0 }),
		"disagreeing groups":  in("disagreeing", isGrouped),
		"an ambiguous group":  skipped(func(p pass) bool { return isGrouped(p) && p.subset == 0 }),
		"a subset":            several(func(p pass) bool { return p.subset > 0 }),
		"an ambiguous subset": skipped(func(p pass) bool { return p.subset > 0 }),
		"an offset":           in("matches", func(p pass) bool { return p.offset != nil }),
		"a suggestion":        in("suggestions", func(p pass) bool { return !isGrouped(p) }),
		"a suggested group":   in("suggestions", isGrouped),
		"a percentage":        in("matches", using(" * 0.")),
		"a mention":           in("matches", using("contains", "_with", "strpos")),
		"a likeness":          in("matches", using("similarity")),
		"a sum that differs":  strings.Contains(o.tables["differences.csv"], "sum("),
	}
}
