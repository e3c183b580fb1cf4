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

func (e *expected) addMatches(b *books) {
	left, right := b.sides[0], b.sides[1]
	e.add("matches", "pass", left.name, right.name, "difference")
	numbers := map[*row]int{}
	for i, l := range only(b.cleaned[0].rows, (*row).isMatched) {
		numbers[l], numbers[l.partner] = i+1, i+1
		e.add("matches", l.pass.name, left.lines(l), right.lines(l.partner), e.difference(b, l))
		e.figures.count(1, l.pass.name, "matches")
	}
	for _, c := range b.cleaned {
		if !b.matched {
			break
		}
		e.add("matched-"+c.name, c.header("match", "pass", "lines")...)
		for _, r := range only(c.rows, (*row).isMatched) {
			e.add("matched-"+c.name, c.cells(r, strconv.Itoa(numbers[r]), r.pass.name, c.lines(r))...)
		}
	}
}

func (e *expected) difference(b *books, l *row) string {
	left, right, r := b.sides[0], b.sides[1], l.partner
	if left.currencyOf(l) != right.currencyOf(r) {
		e.figures[label(l.pass.name, "pairs two currencies")] = whole(1)
		return ""
	}
	if left.amount == nil || right.amount == nil {
		return ""
	}
	d := sub(left.amountOf(l), right.amountOf(r))
	if l.pass.opposite {
		d = add(left.amountOf(l), right.amountOf(r))
	}
	e.figures.add(d, l.pass.name, "difference", left.currencyOf(l))
	return wider(left.amount.valueType, right.amount.valueType).spell(d)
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
				detail = each(failing(under.conditions(), with(i, r, other)), func(c condition) string { return c.sql })
			}
			e.add("breaks-"+c.name, c.cells(r, c.lines(r), reason, b.sides[1-i].asCounterpart(other), mentions(detail...))...)
			e.figures.count(1, c.name, "breaks")
			e.figures.count(1, c.name, reason)
			if c.amount != nil {
				e.figures.add(c.amountOf(r), c.name, reason, "amount", c.currencyOf(r))
			}
			if r.partner != nil && i == 0 {
				e.figures.count(1, r.pass.name, "disagreeing")
			}
		}
	}

	left, right := b.sides[0], b.sides[1]
	e.add("differences", left.name, right.name, "condition", "left_value", "right_value")
	for _, both := range slices.SortedFunc(maps.Keys(differing), func(p, q pair) int {
		return cmp.Or(inFileOrder(p[0], q[0]), inFileOrder(p[1], q[1]))
	}) {
		for _, c := range failing(differing[both].conditions(), both) {
			values := []string{mentions(), mentions()}
			for i, t := range c.shown {
				values[i] = t.cell(t.eval(both))
			}
			e.add("differences", left.asCounterpart(both[0]), right.asCounterpart(both[1]), guard(c.sql), values[0], values[1])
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
		tally(r, r.pass.name, c.name, "amount")
	}
	for _, r := range breaks {
		tally(r, c.name, "unmatched amount")
		tally(r, c.name, "total amount")
	}
}
