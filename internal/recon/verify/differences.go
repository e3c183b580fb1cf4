package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/recon/result"
	"github.com/tieout/tieout/summary"
)

// comparison is how far a couple bears out what the result says of it, under one pass or the best of several.
//
// A condition on a sum is taken on trust: its value is that of a group which no table lists.
type comparison struct {
	candidates bool // the rows meet the pass's where
	agreed     int  // so many lines of differences.csv are right
	wrong      func() (line int64, problem string)
}

// compareCouples checks that some pass bears out each couple.
func (c *checker) compareCouples(waiting *pairs, couples []couple) {
	in, all := waiting.unpack()
	best, now := make([]comparison, len(couples)), make([]comparison, len(couples))
	for i := range best {
		best[i] = comparison{agreed: -1, wrong: func() (int64, string) { return 0, "no pass compares the two sides" }}
	}
	for _, pass := range c.Plan.Passes {
		if !pass.Compares() {
			continue
		}
		for i := range now {
			now[i] = comparison{candidates: true}
		}
		for n, condition := range conditionsOf(pass) {
			if condition.Summed {
				for i, k := range couples {
					if at := now[i].agreed; at < len(k.differences) && result.Lists(k.differences[at].condition, condition.Text) {
						now[i].agreed++
					}
				}
				continue
			}
			failed := c.failing(condition, in, all)
			for _, r := range failed {
				now[r].candidates = now[r].candidates && n >= len(pass.Where)
			}
			failed = slices.DeleteFunc(failed, func(r int32) bool { return now[r].wrong != nil })
			for i, values := range c.show(condition, in, failed) {
				now[failed[i]].expect(couples[failed[i]].differences, condition, values)
			}
			c.eval.Reset()
		}
		for i, k := range couples {
			best[i].take(now[i], k.differences)
		}
	}
	for i, k := range couples {
		c.checkCouple(k, best[i])
	}
}

// expect holds the next line of differences to a condition that the rows fail.
func (m *comparison) expect(lines []difference, condition *plan.Condition, values [2]shown) {
	if m.agreed == len(lines) || !result.Lists(lines[m.agreed].condition, condition.Text) {
		m.wrong = func() (int64, string) {
			return 0, fmt.Sprintf("this row and its counterpart fail %s, which %s does not say", condition.Text, differencesName)
		}
		return
	}
	d := lines[m.agreed]
	m.agreed++
	for side, heading := range [2]string{"left_value", "right_value"} {
		if !spells(d.values[side], values[side].text, values[side].isText) {
			m.wrong = func() (int64, string) {
				return d.line, fmt.Sprintf("%s is %s, and should be %s", heading, fault.Quote(d.values[side]), fault.Quote(values[side].text))
			}
		}
	}
}

// take keeps a pass's comparison if it bears out more than those before.
func (m *comparison) take(now comparison, lines []difference) {
	if now.wrong == nil && now.agreed < len(lines) {
		d := lines[now.agreed]
		now.wrong = func() (int64, string) {
			return d.line, "these rows do not fail " + fault.Quote(d.condition) + " at this point of any pass"
		}
	}
	if m.wrong != nil && (now.wrong == nil || now.agreed > m.agreed) {
		m.agreed, m.wrong = now.agreed, now.wrong
	}
	m.candidates = m.candidates || now.candidates
}

func (c *checker) checkCouple(k couple, m comparison) {
	for side, e := range k.breaks {
		if e == nil {
			continue
		}
		table := c.table(c.sides[side], unmatched)
		switch {
		case !e.differs():
			if !m.candidates {
				c.wrong(table, e.line, "the reason is %s, but under no pass is the counterpart a candidate for this row", e.reason)
			}
		case m.wrong != nil:
			if line, problem := m.wrong(); line == 0 {
				c.wrong(table, e.line, "%s", problem)
			} else {
				c.wrong(differencesName, line, "%s", problem)
			}
		case len(k.differences) == 0 && !c.mayMissPairs():
			c.wrong(table, e.line, "this row and its counterpart meet a pass, and should have been matched")
		case !c.tells(e.detail, k.differences):
			c.wrong(table, e.line, "detail does not give the conditions and values that %s has for these rows", differencesName)
		}
	}
}

// mayMissPairs reports whether two rows that meet a pass may both be breaks.
func (a *audit) mayMissPairs() bool {
	return slices.ContainsFunc(a.Plan.Passes, (*plan.Pass).IsGrouped) ||
		slices.ContainsFunc(a.Summary.Passes, func(p summary.Pass) bool { return p.CutShort > 0 })
}

// tells reports whether a break's detail gives each condition and its values in turn, in whatever words, and no other condition.
func (a *audit) tells(detail string, differences []difference) bool {
	var rest strings.Builder
	for _, d := range differences {
		for _, part := range [...]string{d.condition, d.values[plan.Left], d.values[plan.Right]} {
			before, after, found := strings.Cut(detail, result.Unguarded(part))
			if !found {
				return false
			}
			rest.WriteString(before)
			detail = after
		}
	}
	rest.WriteString(detail)
	return !slices.ContainsFunc(a.Plan.Passes, func(pass *plan.Pass) bool {
		return slices.ContainsFunc(conditionsOf(pass), func(c *plan.Condition) bool {
			_, after, _ := strings.Cut(rest.String(), c.Text)
			return strings.HasPrefix(after, " (")
		})
	})
}
