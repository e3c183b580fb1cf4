package proof

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"slices"
	"strings"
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
