package proof

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// expected is what the reference says of a job.
type expected struct {
	stop    stop // why the run must fail, if it must
	tables  map[string][][]string
	figures figures
	dropped figures // amounts by rule, which the summary gives only where it can
}

// mentions is an expected cell whose wording is free, as long as it has these
// parts in this order.
func mentions(parts ...string) string { return "\x00" + strings.Join(parts, "\x00") }

func reconcile(j *job) (e *expected) {
	defer func() {
		if r := recover(); r != nil {
			reason, ok := r.(stop)
			if !ok {
				panic(r)
			}
			e = &expected{stop: reason}
		}
	}()
	b := &books{j, [2]*cleaned{clean(j.sides[0]), clean(j.sides[1])}}
	for _, c := range b.cleaned {
		if count(c.rejected) > c.maxRejects {
			return &expected{stop: "max_rejects"}
		}
	}
	b.match()

	e = &expected{tables: map[string][][]string{}, figures: figures{}, dropped: figures{}}
	e.addMatches(b)
	e.addBreaks(b)
	e.addSuggestions(b)
	for _, c := range b.cleaned {
		for _, r := range only(c.rows, (*row).isLetGo) {
			c.drop([]*row{r}, r.optional)
		}
		e.addDropped(c)
		e.addRejects(c)
		e.addTotals(c)
	}
	return e
}

func (e *expected) add(table string, cells ...string) {
	e.tables[table+".csv"] = append(e.tables[table+".csv"], cells)
}

func count(rows []*row) (records int) {
	for _, r := range rows {
		records += len(r.records)
	}
	return records
}

func (s *side) lines(r *row) string {
	return guard(strings.Join(each(r.records, func(i int) string { return s.records[i].name }), " "))
}

// asCounterpart keeps a huge sum from being repeated on every break that names it.
func (s *side) asCounterpart(r *row) string {
	switch {
	case r == nil:
		return ""
	case len(r.records) > 2_000:
		return s.lines(&row{records: r.records[:1]})
	}
	return s.lines(r)
}

func (s *side) header(first ...string) []string {
	return append(first, each(s.fields, func(f field) string { return f.name })...)
}

func (s *side) cells(r *row, first ...string) []string {
	return append(first, each(s.fields, func(f field) string { return f.cell(r.cells[f.name]) })...)
}

func (s *side) linesOf(rows []*row) string {
	if rows == nil {
		return ""
	}
	return s.lines(unit(rows...))
}

func (e *expected) addMatches(b *books) {
	left, right := b.sides[0], b.sides[1]
	e.add("matches", "pass", left.name, right.name, "difference")
	numbers := map[*deal]int{}
	for _, r := range only(slices.Concat(b.cleaned[0].rows, b.cleaned[1].rows), (*row).isMatched) {
		d := r.deal
		if numbers[d] > 0 {
			continue
		}
		numbers[d] = len(numbers) + 1
		currency, difference, mixed := b.difference(d)
		e.add("matches", d.pass.name, left.linesOf(d.rows[0]), right.linesOf(d.rows[1]), difference)
		e.figures.count(1, d.pass.name, "matches")
		if mixed {
			e.figures[label(d.pass.name, "pairs two currencies")] = whole(1)
		} else if difference != "" {
			e.figures.add(rat(difference), d.pass.name, "difference", currency)
		}
	}
	for _, c := range b.cleaned {
		if !b.matched {
			break
		}
		e.add("matched-"+c.name, c.header("match", "pass", "lines")...)
		for _, r := range only(c.rows, (*row).isMatched) {
			e.add("matched-"+c.name, c.cells(r, strconv.Itoa(numbers[r.deal]), r.deal.pass.name, c.lines(r))...)
		}
	}
}

func (b *books) difference(d *deal) (currency, difference string, mixed bool) {
	var currencies []string
	for i, rows := range d.rows {
		if rows != nil {
			currencies = append(currencies, b.sides[i].currencyOf(rows[0]))
		}
	}
	left, right := b.sides[0], b.sides[1]
	if mixed = len(slices.Compact(slices.Clone(currencies))) > 1; mixed || left.amount == nil || right.amount == nil {
		return "", "", mixed
	}
	total := whole(0)
	for i, rows := range d.rows {
		for _, r := range rows {
			if i == 0 || d.pass.opposite {
				total = add(total, b.sides[i].amountOf(r))
			} else {
				total = sub(total, right.amountOf(r))
			}
		}
	}
	return currencies[0], wider(left.amount.valueType, right.amount.valueType).spell(total), false
}

func (e *expected) addSuggestions(b *books) {
	if !slices.ContainsFunc(b.passes, func(p pass) bool { return p.suggest }) {
		return
	}
	left, right := b.sides[0], b.sides[1]
	e.add("suggestions", "pass", left.name, right.name, "rank", "difference", "evidence")
	var all []suggestion
	for i, p := range b.passes {
		if p.suggest {
			all = append(all, b.suggestions(&b.passes[i])...)
		}
	}
	slices.SortStableFunc(all, func(x, y suggestion) int { return inFileOrder(x.rows[0][0], y.rows[0][0]) })
	for _, s := range all {
		_, difference, _ := b.difference(&s.deal)
		e.add("suggestions", s.pass.name, left.linesOf(s.rows[0]), right.linesOf(s.rows[1]), strconv.Itoa(s.rank), difference, mentions())
		e.figures.count(1, s.pass.name, "suggestions")
	}
}

func (e *expected) addBreaks(b *books) {
	differing := map[pair]*pass{}
	for i, c := range b.cleaned {
		e.add("breaks-"+c.name, c.header("lines", "reason", "counterpart", "detail")...)
		for _, r := range only(c.rows, (*row).isBreak) {
			reason, other, under := b.explain(i, r)
			var detail []string
			if under != nil {
				differing[with(i, r, other)] = under
				detail = each(b.fails(under, with(i, r, other)), func(c condition) string { return c.sql })
			}
			e.add("breaks-"+c.name, c.cells(r, c.lines(r), reason, b.sides[1-i].asCounterpart(other), mentions(detail...))...)
			e.figures.count(1, c.name, "breaks")
			e.figures.count(1, c.name, reason)
			if c.amount != nil {
				e.figures.add(c.amountOf(r), c.name, reason, "amount", c.currencyOf(r))
			}
			if r.deal != nil && r == r.deal.rows[0][0] {
				e.figures.count(1, r.deal.pass.name, "disagreeing")
			}
		}
	}

	left, right := b.sides[0], b.sides[1]
	e.add("differences", left.name, right.name, "condition", "left_value", "right_value")
	for _, both := range slices.SortedFunc(maps.Keys(differing), func(p, q pair) int {
		return cmp.Or(inFileOrder(p[0], q[0]), inFileOrder(p[1], q[1]))
	}) {
		for _, c := range b.fails(differing[both], both) {
			values := []string{mentions(), mentions()}
			for i, t := range c.shown {
				values[i] = t.cell(t.eval(differing[both].view(both)))
			}
			e.add("differences", left.asCounterpart(both[0]), right.asCounterpart(both[1]), cmp.Or(guard(c.sql), mentions()), values[0], values[1])
		}
	}
}

func (e *expected) addDropped(c *cleaned) {
	e.add("dropped-"+c.name, "lines", "rule")
	for _, r := range slices.SortedFunc(slices.Values(c.dropped), inFileOrder) {
		e.add("dropped-"+c.name, c.lines(r), r.droppedBy)
		e.figures.count(len(r.records), c.name, "dropped by", r.droppedBy)
		if c.amount != nil && c.amount.of(r) != nil {
			e.dropped.add(c.amountOf(r), c.name, r.droppedBy, c.currencyOf(r))
		}
	}
}

func (e *expected) addRejects(c *cleaned) {
	if c.maxRejects == 0 {
		return
	}
	e.add("rejects-"+c.name, "lines", "column", "value", "problem", "record")
	for _, r := range c.rejected {
		rest := c.records[r.records[0]].bad
		if rest == nil {
			rest = []string{mentions(), "", mentions("amount"), mentions()}
		}
		e.add("rejects-"+c.name, append([]string{c.lines(r)}, rest...)...)
	}
}

func (e *expected) addTotals(c *cleaned) {
	matched, breaks := only(c.rows, (*row).isMatched), only(c.rows, (*row).isBreak)
	e.figures.count(len(c.records), c.name, "read")
	e.figures.count(count(c.rejected), c.name, "rejected")
	e.figures.count(count(c.dropped), c.name, "dropped")
	e.figures.count(count(matched), c.name, "matched")
	e.figures.count(count(breaks), c.name, "unmatched")
	if c.amount == nil {
		return
	}
	tally := func(r *row, name ...string) {
		e.figures.add(c.amountOf(r), append(name, c.currencyOf(r))...)
	}
	for _, r := range matched {
		tally(r, c.name, "matched amount")
		tally(r, c.name, "total amount")
		tally(r, r.deal.pass.name, c.name, "amount")
	}
	for _, r := range breaks {
		tally(r, c.name, "unmatched amount")
		tally(r, c.name, "total amount")
	}
}
