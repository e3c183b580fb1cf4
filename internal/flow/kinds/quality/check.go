package quality

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
)

// Strength says what the failure of a rule does.
type Strength string

// The strengths. A strong rule stops its task, and a weak one warns.
const (
	Strong Strength = "strong"
	Weak   Strength = "weak"
)

// Outcome is that of a rule, or the worst of a check's.
type Outcome string

// The outcomes. A rule is skipped after a strong one has failed.
const (
	Passed  Outcome = "passed"
	Warned  Outcome = "warned"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// Rule is what the history keeps of one.
type Rule struct {
	Name      string   `json:"rule"`
	Template  string   `json:"template"`
	Dimension string   `json:"dimension"`
	Strength  Strength `json:"strength"`
	Allow     string   `json:"allow,omitempty"`
}

// Result is what one rule found.
type Result struct {
	Rule
	Outcome Outcome `json:"outcome"`
	// Found is for people. Value is its figure: the rows that fail, or the count, the total or the newest time.
	Found   string   `json:"found,omitempty"`
	Value   string   `json:"value,omitempty"`
	Samples *Samples `json:"samples,omitempty"`
	// From are the columns whose values the figure tells of.
	From []task.Column `json:"from,omitempty"`
}

// Check is one run of a table's rules.
type Check struct {
	ID          int64             `json:"id"`
	At          string            `json:"at"`
	Environment task.Environment  `json:"environment"`
	Table       string            `json:"table"`
	Part        map[string]string `json:"table_partition,omitempty"`
	Date        string            `json:"date"`
	Flow        string            `json:"flow"`
	Task        string            `json:"task"`
	Partition   string            `json:"partition,omitempty"`
	Run         int64             `json:"run"`
	Attempt     int               `json:"attempt"`
	// BeforePublishing says that a failure kept the rows from the table.
	BeforePublishing bool    `json:"before_publishing"`
	Outcome          Outcome `json:"outcome"`
	// Rows is nil if no rule needed them counted.
	Rows    *int64   `json:"rows,omitempty"`
	Results []Result `json:"results"`

	// series is the same for the checks of one partition on all dates.
	series      string
	sampleBytes int
}

func newCheck(v *engine.View) *Check {
	r := v.Run
	c := &Check{
		Environment: r.Environment, Table: v.Target.Table.String(), Part: map[string]string{}, Date: r.Date, Flow: r.Flow, Task: r.Task, Partition: r.Partition,
		Run: r.RunID, Attempt: r.Attempt, BeforePublishing: v.Pending, Outcome: Passed,
	}
	var series []string
	for _, p := range v.Target.Partition {
		if c.Part[p.Column] = engine.Value(r, p.Value); p.Value != task.DateValue {
			series = append(series, strings.ToLower(p.Column)+"="+strconv.Quote(c.Part[p.Column]))
		} else {
			series = append(series, strings.ToLower(p.Column))
		}
	}
	slices.Sort(series)
	c.series = strings.Join(series, ",")
	return c
}

// check judges the rules in their order, and records what they found. The check is nil if a rule could not be judged.
func (r *Rules) check(ctx context.Context, v *engine.View) (*Check, error) {
	c := newCheck(v)
	c.Results = make([]Result, len(r.rules))
	s := &scanner{View: v, privacy: privacy{}, record: c, alias: v.Quote(v.Target.Table.Name)}
	s.all = s.ask(constant("count(*)"))
	for _, use := range append([]task.Use{readOf(r.target)}, r.reads...) {
		if err := s.learn(ctx, v.Run.Guard, use.Table); err != nil {
			return nil, err
		}
		v.Discreet = v.Discreet || len(s.privacy[use.Table]) > 0
	}
	judges := make([]judge, len(r.rules))
	for i, one := range r.rules {
		c.Results[i], s.written = Result{Rule: one.Rule, Outcome: Skipped}, append(s.written, one.where)
		var err error
		if judges[i], err = one.plan(ctx, &trial{scanner: s, rule: one, result: &c.Results[i]}); err != nil {
			return nil, err
		}
	}
	for _, q := range r.conditions {
		if err := q.CheckEncrypted(ctx, s.protection); err != nil {
			return nil, err
		}
	}
	var failure error
	for i := 0; i < len(judges) && failure == nil; i++ {
		passed, err := judges[i](ctx)
		if err != nil {
			return nil, err
		}
		s.conceal(&c.Results[i])
		failure = c.settle(v, &c.Results[i], passed, r.rules[i].at)
	}
	if err := c.keep(ctx, v.Run); err != nil {
		return nil, err
	}
	if v.Run.Result.Figures == nil {
		v.Run.Result.Figures = map[string]string{}
	}
	v.Run.Result.Figures["quality"] = c.tally()
	return c, failure
}

// settle gives a result its outcome, and returns the error of a strong rule that failed.
func (c *Check) settle(v *engine.View, r *Result, passed bool, at fault.Place) (failure error) {
	finding := fmt.Sprintf("the %s rule %s failed on %s: %s", r.Strength, fault.Quote(r.Name), v.Target.Describe(v.Run), r.Found)
	if r.Allow != "" {
		finding += ", where the allowance is " + r.Allow
	}
	switch {
	case passed:
		r.Outcome = Passed
	case r.Strength == Weak:
		r.Outcome, c.Outcome = Warned, Warned
		v.Run.Result.Warnings = append(v.Run.Result.Warnings, finding)
	default:
		mend := "see tieout quality " + c.Table
		if r.Outcome, c.Outcome = Failed, Failed; c.Environment == task.Development {
			mend += " --env development"
		}
		if v.Pending {
			mend = "nothing was published; " + mend
		}
		failure = refusal(at, finding, mend)
	}
	v.Run.Log.Info("quality rule "+string(r.Outcome), "rule", r.Name, "found", r.Found)
	return failure
}

// tally is as in "3 passed, 1 warned".
func (c *Check) tally() string {
	counts := map[Outcome]int{}
	for _, r := range c.Results {
		counts[r.Outcome]++
	}
	var parts []string
	for _, o := range []Outcome{Passed, Warned, Failed, Skipped} {
		if counts[o] > 0 {
			parts = append(parts, fmt.Sprint(counts[o], " ", o))
		}
	}
	return strings.Join(parts, ", ")
}
