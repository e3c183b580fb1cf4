package daily

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

// judge is what the plan's rules make of some breaks.
type judge struct {
	eval      expr.Evaluator
	facts     column.Batch
	writeOffs []bool
	assignees []string
}

func (j *judge) verdict(i int) (writeOff bool, assignee string) {
	return j.writeOffs[i], j.assignees[i]
}

func (w *watcher) applyRules(side int, u *engine.Unmatched) error {
	j, n := &w.judge, u.Fields.Len
	j.writeOffs, j.assignees = column.Sized(j.writeOffs, n), column.Sized(j.assignees, n)
	clear(j.writeOffs)
	clear(j.assignees)
	rules := w.plan.Keeping.Rules[side]
	if len(rules) == 0 || u.Held {
		return nil
	}
	w.noteFacts(side, u)
	var in expr.Input
	in[side], in[1-side] = &u.Fields, &j.facts
	all, unassigned := column.AllRows(nil, n), column.AllRows(nil, n)
	for _, rule := range rules {
		if j.eval.Reset(); rule.Assign == nil {
			for _, i := range j.eval.Filter(rule.When, in, all) {
				j.writeOffs[i] = true
			}
		} else {
			meeting := j.eval.Filter(rule.When, in, unassigned)
			names, named := j.eval.Eval(rule.Assign, in, meeting), []int32(nil)
			for _, i := range meeting {
				if j.assignees[i] = strings.TrimSpace(string(names.Append(nil, int(i)))); j.assignees[i] == "" {
					continue
				}
				if named = append(named, i); books.CheckName("", j.assignees[i]) != nil {
					return w.ruleFault(rule, u, int(i), expr.Failure{Problem: "nobody can be called " + fault.Quote(j.assignees[i]), Mend: "assign to a short, plain name"})
				}
			}
			unassigned = column.Without(unassigned[:0], unassigned, named)
		}
		if len(j.eval.Failures) > 0 {
			return w.ruleFault(rule, u, int(j.eval.Failures[0].Row), j.eval.Failures[0])
		}
	}
	return nil
}

func (w *watcher) noteFacts(side int, u *engine.Unmatched) {
	facts := &w.judge.facts
	facts.Shape(u.Fields.Len, len(plan.FactTypes))
	for i, t := range plan.FactTypes {
		facts.Cols[i].Reset(t, facts.Len)
	}
	today, ownDay := int64(dayOf(w.run.Place.Date())), int64(dayOf(w.run.Date))
	ownDue := w.plan.Keeping.Due(ownDay)
	for i, order := range u.Order.Ints {
		day, due := ownDay, ownDue
		if order <= 0 {
			c := w.carriedAt(side, order)
			day, due = int64(c.day), int64(c.due)
		}
		facts.Cols[plan.FactAge].Ints[i], facts.Cols[plan.FactReason].Texts[i] = today-day, u.Reasons[i]
		if facts.Cols[plan.FactPending].Ints[i] = 0; today < due {
			facts.Cols[plan.FactPending].Ints[i] = 1
		}
	}
}

func (w *watcher) ruleFault(rule *plan.BreakRule, u *engine.Unmatched, i int, f expr.Failure) error {
	return &fault.Error{Place: rule.Place, Problem: fmt.Sprintf("%s, in `%s`, for the break with the key %s", f.Problem, rule.Text, fault.Quote(u.Keys[i])), Mend: f.Mend}
}
