package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

func view(ctx context.Context, s books.Session, operation string, do func(*books.Tx) error) error {
	return s.Read(ctx, operation, func(tx *books.Tx) error {
		if err := workspace.Require(tx, "see runs", workspace.Viewer); err != nil {
			return err
		}
		return do(tx)
	})
}

// Filter picks runs. What is zero picks all.
type Filter struct {
	Environment   task.Environment
	Flow          string
	State         State
	From, Through string
	// Before is a run's number. Limit is 50 by default.
	Before int64
	Limit  int
}

// Listing is some runs.
type Listing struct {
	Runs []*Run `json:"runs"`
	// Before, unless it is 0, gives the next page.
	Before int64   `json:"before,omitempty"`
	Paused []Pause `json:"paused_flows,omitempty"`
}

// List returns runs, the newest first.
func List(ctx context.Context, s books.Session, f Filter) (*Listing, error) {
	if err := figures.CheckRange(f.From, f.Through); err != nil {
		return nil, err
	}
	if !slices.Contains([]State{"", Queued, Running, Cancelling, Succeeded, Failed, Cancelled, Skipped}, f.State) {
		return nil, &fault.Error{Problem: "a run cannot be " + fault.Quote(string(f.State)), Mend: "write queued, running, cancelling, succeeded, failed, cancelled or skipped"}
	}
	if f.Limit = cmp.Or(f.Limit, 50); f.Limit < 0 || f.Limit > 100_000 {
		return nil, &fault.Error{Problem: fmt.Sprintf("the limit cannot be %d", f.Limit), Mend: "give from 1 to 100000"}
	}
	number := `run`
	if f.From != "" && f.Through != "" {
		number = `run + 0` // so that the index of dates is taken, and no run outside them is read
	}
	where, args := number+` < $2`, []any{cmp.Or(f.Before, math.MaxInt64)}
	if f.Environment == "" {
		where += ` AND environment IN ('production', 'development')` // which comes before the date in a flow's index
	}
	for _, c := range [][2]string{{"environment =", string(f.Environment)}, {"flow =", f.Flow}, {"state =", string(f.State)}, {"date >=", f.From}, {"date <=", f.Through}} {
		if c[1] != "" {
			where, args = fmt.Sprintf("%s AND %s $%d", where, c[0], len(args)+2), append(args, c[1])
		}
	}
	l := &Listing{Runs: []*Run{}}
	return l, view(ctx, s, "flow.runs", func(tx *books.Tx) error {
		runs, err := runsWhere(tx, fmt.Sprintf("%s ORDER BY %s DESC LIMIT %d", where, number, f.Limit+1), args...)
		if err != nil {
			return err
		}
		if l.Runs = append(l.Runs, runs...); len(runs) > f.Limit {
			l.Runs, l.Before = runs[:f.Limit], runs[f.Limit-1].ID
		}
		if err := explain(tx, l.Runs...); err != nil {
			return err
		}
		if len(runs) == 0 && f.Flow != "" {
			if flows, err := flowNames(tx); err != nil || !slices.Contains(flows, f.Flow) {
				return cmp.Or[error](err, &fault.Error{Problem: "there is no flow " + fault.Quote(f.Flow), Mend: cmp.Or(fault.DidYouMean(f.Flow, flows), "give the name that follows flow: in its file"), Cause: fault.ErrMissing})
			}
		}
		return tx.Each(`SELECT environment, flow FROM flow_pauses WHERE workspace = $1 AND $2 IN ('', flow) AND $3 IN ('', environment) ORDER BY flow, environment`,
			[]any{tx.Workspace, f.Flow, string(f.Environment)}, func(scan books.Scan) error {
				l.Paused = append(l.Paused, Pause{Paused: true})
				return scan(&l.Paused[len(l.Paused)-1].Environment, &l.Paused[len(l.Paused)-1].Flow)
			})
	})
}

// Report is a run with its tasks.
type Report struct {
	*Run
	Tasks  []*Instance `json:"tasks"`
	Alerts []Alert     `json:"alerts,omitempty"`
	// Followers are set only after a rerun.
	Followers []Follower `json:"followers,omitempty"`
}

// Alert is one that a run has raised. It has no channel if its task names none.
type Alert struct {
	ID      string `json:"id"`
	Event   string `json:"event"`
	Title   string `json:"title"`
	Channel string `json:"channel,omitempty"`
	Raised  Moment `json:"raised"`
	Sent    Moment `json:"sent,omitzero"`
	// Why is the error of its last try.
	Why string `json:"why,omitempty"`
}

// Show returns a run as it stands.
func Show(ctx context.Context, s books.Session, id int64) (*Report, error) {
	r := &Report{Tasks: []*Instance{}}
	return r, view(ctx, s, "flow.show", func(tx *books.Tx) (err error) {
		if r.Run, err = getRun(tx, id); err != nil {
			return err
		}
		if err := explain(tx, r.Run); err != nil {
			return err
		}
		tasks, err := instancesWhere(tx, `run = $2 ORDER BY seq`, id)
		if r.Tasks = append(r.Tasks, tasks...); err != nil {
			return err
		}
		r.Alerts, err = alertsOf(tx, id)
		return err
	})
}

func alertsOf(tx *books.Tx, run int64) (all []Alert, err error) {
	err = tx.Each(`SELECT channel, message, raised, sent, why FROM flow_alerts WHERE workspace = $1 AND run = $2 ORDER BY raised, id, channel`, []any{tx.Workspace, run}, func(scan books.Scan) error {
		a, text, m := Alert{}, "", notice.Message{}
		if err := cmp.Or(scan(&a.Channel, &text, &a.Raised, &a.Sent, &a.Why), json.Unmarshal([]byte(text), &m)); err != nil {
			return err
		}
		a.ID, a.Event, a.Title = m.ID, m.Event, m.Title
		all = append(all, a)
		return nil
	})
	return all, err
}

// Await returns runs once they are all over. It tells ended, unless that is nil, of each in the order given.
func Await(ctx context.Context, s books.Session, ids []int64, ended func(*Run)) (*Listing, error) {
	l := &Listing{Runs: []*Run{}}
	for len(l.Runs) < len(ids) {
		var run *Run
		if err := view(ctx, s, "flow.show", func(tx *books.Tx) (err error) {
			run, err = getRun(tx, ids[len(l.Runs)])
			return err
		}); err != nil {
			return nil, err
		}
		if run.Ended != 0 {
			if l.Runs = append(l.Runs, run); ended != nil {
				ended(run)
			}
			continue
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
	return l, nil
}
