// Package ruling applies a plan's rules for breaks, to those of runs and to live ones alike.
package ruling

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Judge is what the rules make of some breaks of one side.
type Judge struct {
	eval      expr.Evaluator
	facts     column.Batch
	writeOffs []bool
	assignees []string
}

// Reset makes room for n breaks, which no rule fits yet.
func (j *Judge) Reset(n int) {
	j.writeOffs, j.assignees = column.Sized(j.writeOffs, n), column.Sized(j.assignees, n)
	clear(j.writeOffs)
	clear(j.assignees)
	j.facts.Shape(n, len(plan.FactTypes))
	for i, t := range plan.FactTypes {
		j.facts.Cols[i].Reset(t, n)
	}
}

// Note gives the facts of a break.
func (j *Judge) Note(i int, age int64, reason string, pending bool) {
	facts := j.facts.Cols
	facts[plan.FactAge].Ints[i], facts[plan.FactReason].Texts[i], facts[plan.FactPending].Ints[i] = age, reason, 0
	if pending {
		facts[plan.FactPending].Ints[i] = 1
	}
}

// Verdict is for after Apply.
func (j *Judge) Verdict(i int) (writeOff bool, assignee string) {
	return j.writeOffs[i], j.assignees[i]
}

// Apply tries a side's rules on its breaks, whose keys are for messages.
func (j *Judge) Apply(rules []*plan.BreakRule, side int, fields *column.Batch, keys []string) error {
	var in expr.Input
	in[side], in[1-side] = fields, &j.facts
	all, unassigned := column.AllRows(nil, fields.Len), column.AllRows(nil, fields.Len)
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
					return faultOf(rule, keys[i], expr.Failure{Problem: "nobody can be called " + fault.Quote(j.assignees[i]), Mend: "assign to a short, plain name"})
				}
			}
			unassigned = column.Without(unassigned[:0], unassigned, named)
		}
		if len(j.eval.Failures) > 0 {
			return faultOf(rule, keys[j.eval.Failures[0].Row], j.eval.Failures[0])
		}
	}
	return nil
}

func faultOf(rule *plan.BreakRule, key string, f expr.Failure) error {
	return &fault.Error{Place: rule.Place, Problem: fmt.Sprintf("%s, in `%s`, for the break with the key %s", f.Problem, rule.Text, fault.Quote(key)), Mend: f.Mend}
}
