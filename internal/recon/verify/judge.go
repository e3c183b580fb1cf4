package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/row"
)

// judged are pairs of rows that must each meet every condition of their match's pass.
type judged struct {
	pairs
	lines  []int64
	passes []int
	totals []column.Value // for each pair in turn, its pass's Totals
	chosen []int32
}

// checkConditions has as many pairs of a match's rows judged as it takes to show that all would meet the pass.
func (c *checker) checkConditions(m *match) {
	j := &c.judged[2]
	if offset := m.pass.Offset; offset != nil {
		j = &c.judged[offset.Index]
		plus, minus := m.from[offset.Index], m.from[offset.Index]+1
		if m.member(offset.Index, 0).amount.Number.Less(column.Int128{}) {
			plus, minus = minus, plus
		}
		m.from, m.rows = [2]int{plus, minus}, [2]int{1, 1}
	}
	j.sides = c.sidesOf(m.pass)
	var totals []column.Value
	var extremes [2][]int
	for side, many := range m.pass.Many {
		if many {
			totals, extremes[side] = c.checkGroup(m, side, totals)
		}
	}
	add := func(left, right int) {
		for side, i := range [2]int{left, right} {
			j.records[side].Add(m.member(side, i).record, m.Paged())
		}
		j.lines, j.passes, j.totals = append(j.lines, m.line), append(j.passes, m.index), append(j.totals, totals...)
		if j.full() {
			c.judge(j)
		}
	}
	lefts, rights := m.rows[plan.Left], m.rows[plan.Right]
	for right := range rights {
		add(0, right)
	}
	for left := 1; left < lefts; left++ {
		add(left, 0)
	}
	// Those settle the filters and equalities. A tolerance holds for all if it does for the extremes.
	switch {
	case lefts == 1 || rights == 1:
	case !slices.ContainsFunc(conditionsOf(m.pass), needsEveryPair):
		for _, left := range extremes[plan.Left] {
			for _, right := range extremes[plan.Right] {
				add(left, right)
			}
		}
	case int64(lefts)*int64(rights) > m.pass.MaxSteps:
		c.wrong(matchesName, m.line, "these groups make more pairs of rows than max_steps lets the pass %s compare", fault.Quote(m.pass.Name))
	default:
		for left := 1; left < lefts && c.Store.Err() == nil; left++ {
			for right := 1; right < rights; right++ {
				add(left, right)
			}
		}
	}
}

func needsEveryPair(c *plan.Condition) bool {
	return !c.Summed && c.Kind != plan.Filter && c.Kind != plan.Equality && c.Kind != plan.Tolerance
}

// judge works out the conditions for the pairs that are waiting.
func (c *checker) judge(j *judged) {
	if len(j.lines) == 0 {
		return
	}
	in, _ := j.unpack()
	totals := j.totals
	for r, index := range j.passes {
		for side, of := range c.Plan.Passes[index].Totals {
			for _, t := range of {
				in[side].Cols[t.Slot].Set(r, totals[0])
				totals = totals[1:]
			}
		}
	}
	for index, pass := range c.Plan.Passes {
		j.chosen = j.chosen[:0]
		for r, its := range j.passes {
			if its == index {
				j.chosen = append(j.chosen, int32(r))
			}
		}
		if len(j.chosen) == 0 {
			continue
		}
		for _, condition := range conditionsOf(pass) {
			failed := c.failing(condition, in, j.chosen)
			for i, values := range c.show(condition, in, failed) {
				c.wrong(matchesName, j.lines[failed[i]], "this match does not meet the pass %s: %s (%s)",
					fault.Quote(pass.Name), condition.Text, j.describe(condition, int(failed[i]), values))
			}
			c.eval.Reset()
		}
	}
	j.reset()
	j.lines, j.passes, j.totals = j.lines[:0], j.passes[:0], j.totals[:0]
}

// describe tells what a condition saw of a pair.
func (j *judged) describe(condition *plan.Condition, r int, values [2]shown) string {
	var parts []string
	for half, s := range j.sides {
		who := s.Name
		if !condition.Summed {
			who += " " + s.Names.Name(row.Order(j.records[half].Records[r]))
		}
		if len(condition.Shown[half]) > 0 {
			parts = append(parts, fmt.Sprintf("%s has %s", who, fault.Quote(values[half].text)))
		}
	}
	return strings.Join(parts, ", and ")
}
