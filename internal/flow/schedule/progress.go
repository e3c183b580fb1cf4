package schedule

import (
	"context"
	"fmt"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
)

// Tally is a task of a run, over all its partitions.
type Tally struct {
	// State is the one that most needs to be seen, and Counts has the partitions in each.
	State  State         `json:"state"`
	Counts map[State]int `json:"counts"`
	// Began is the first start, and Ended the last end.
	Began Moment `json:"began,omitzero"`
	Ended Moment `json:"ended,omitzero"`
	// Warned counts the partitions that have warnings.
	Warned int `json:"warned,omitempty"`
}

// Urgency lists the states of tasks, from the one that most needs to be seen.
var Urgency = []State{Failed, Running, Waiting, Queued, Cancelled, Blocked, Pending, Succeeded}

// talliesOf returns those of a run by task, which are none until it has begun.
func talliesOf(tx *books.Tx, run int64) (map[string]*Tally, error) {
	all := map[string]*Tally{}
	err := tx.Each(`SELECT task, state, count(*), coalesce(min(nullif(began, 0)), 0), max(ended), count(CASE WHEN result LIKE '%"warnings":[%' THEN 1 END)
		FROM flow_tasks WHERE workspace = $1 AND run = $2 GROUP BY task, state`, []any{tx.Workspace, run}, func(scan books.Scan) error {
		name, count, part := "", 0, Tally{}
		err := scan(&name, &part.State, &count, &part.Began, &part.Ended, &part.Warned)
		if all[name] == nil {
			all[name] = &Tally{Counts: map[State]int{}}
		}
		t := all[name]
		t.Counts[part.State], t.Began, t.Ended, t.Warned = count, sooner(t.Began, part.Began), max(t.Ended, part.Ended), t.Warned+part.Warned
		return err
	})
	for _, t := range all {
		for _, state := range Urgency {
			if t.Counts[state] > 0 {
				t.State = state
				break
			}
		}
	}
	return all, err
}

// Progress is a run with its graph. Unlike a Report, it does not grow with the partitions.
type Progress struct {
	*Run
	Steps  []Step  `json:"steps"`
	Alerts []Alert `json:"alerts,omitempty"`
}

// Step is a task in a run's graph.
type Step struct {
	Task   string       `json:"task"`
	Kind   string       `json:"kind"`
	Needs  []string     `json:"needs,omitempty"`
	After  []spec.After `json:"after,omitempty"`
	Each   bool         `json:"each,omitempty"`
	Writes []task.Thing `json:"writes,omitempty"`
	Tally
}

// ShowProgress returns how far a run has come. The tasks of one that has not begun are all pending.
func ShowProgress(ctx context.Context, s books.Session, id int64) (*Progress, error) {
	p := &Progress{Steps: []Step{}}
	return p, view(ctx, s, "flow.show", func(tx *books.Tx) (err error) {
		if p.Run, err = getRun(tx, id); err != nil {
			return err
		}
		if err := explain(tx, p.Run); err != nil {
			return err
		}
		if p.Alerts, err = alertsOf(tx, id); err != nil || p.Version == 0 {
			return err
		}
		g, err := (*graphs)(nil).get(tx, p.Flow, p.Version)
		if err != nil {
			return err
		}
		tallies, err := talliesOf(tx, id)
		for _, n := range g.nodes {
			step := Step{Task: n.Name, Kind: n.Kind, Needs: n.Needs, After: n.After, Each: n.Each, Tally: Tally{State: Pending, Counts: map[State]int{Pending: int(n.end - n.first)}}}
			if t := tallies[n.Name]; t != nil {
				step.Tally = *t
			}
			for _, w := range n.Footprint.Writes {
				step.Writes = append(step.Writes, w.Thing)
			}
			p.Steps = append(p.Steps, step)
		}
		return err
	})
}

// TaskFilter picks tasks of a run. What is zero picks all, except Limit.
type TaskFilter struct {
	Task, Partition string
	State           State
	// From is the position that the page before gave.
	From  int64
	Limit int
}

// ListTasks returns some in the flow's order, and the position of the next, or 0.
func ListTasks(ctx context.Context, s books.Session, id int64, f TaskFilter) (tasks []*Instance, next int64, err error) {
	err = view(ctx, s, "flow.show", func(tx *books.Tx) error {
		run, err := getRun(tx, id)
		if err != nil || run.Began == 0 {
			return err
		}
		g, err := (*graphs)(nil).get(tx, run.Flow, run.Version)
		if err != nil {
			return err
		}
		if err := g.checkNames(f.Task, f.Partition); err != nil {
			return err
		}
		within := span{0, g.size}
		if f.Task != "" {
			within = g.named[f.Task].span
		}
		tasks, err = instancesWhere(tx, fmt.Sprint(`run = $2 AND seq >= $3 AND seq < $4 AND $5 IN ('', part) AND $6 IN ('', state) ORDER BY seq LIMIT `, f.Limit+1),
			id, max(within.first, f.From), within.end, f.Partition, string(f.State))
		return err
	})
	if len(tasks) > f.Limit {
		return tasks[:f.Limit], tasks[f.Limit].seq, err
	}
	return append([]*Instance{}, tasks...), 0, err
}
