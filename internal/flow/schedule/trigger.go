package schedule

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// mostBackfillDays is ten years.
const mostBackfillDays = 3660

// Request asks for runs of a flow.
type Request struct {
	// Environment is production if it is empty.
	Environment task.Environment  `json:"environment"`
	Flow        string            `json:"flow"`
	Params      map[string]string `json:"params,omitempty"`
	// Alone has the runs wait for no other flow.
	Alone bool `json:"alone,omitempty"`
}

// mayOperate lets developers, too, work the runs of development.
func mayOperate(tx *books.Tx, e task.Environment, toDo string) error {
	if e == task.Development {
		return workspace.Require(tx, toDo, workspace.Operator, workspace.Developer)
	}
	return workspace.Require(tx, toDo+" in production", workspace.Operator)
}

// headOf refuses a flow that is not in effect.
func headOf(tx *books.Tx, e task.Environment, flow string) (*version.Head, error) {
	head, err := version.HeadOf(tx, e, flow)
	if head != nil || err != nil {
		return head, err
	}
	flows, err := flowNames(tx)
	mend := cmp.Or(fault.DidYouMean(flow, flows), "give the name that follows flow: in its file, and release it or try it with tieout flow run")
	if other, _ := version.HeadOf(tx, task.Development, flow); other != nil { // it only words the error
		mend = "release it first, or add --env development"
	}
	return nil, cmp.Or[error](err, &fault.Error{Problem: fmt.Sprintf("there is no flow %s in %s", fault.Quote(flow), e), Mend: mend})
}

func flowNames(tx *books.Tx) (flows []string, err error) {
	err = tx.Each(`SELECT DISTINCT flow FROM flow_heads WHERE workspace = $1`, []any{tx.Workspace}, func(scan books.Scan) error {
		flows = append(flows, "")
		return scan(&flows[len(flows)-1])
	})
	return flows, err
}

func (q Request) check(tx *books.Tx, toDo string) (*version.Head, *graph, error) {
	e := cmp.Or(q.Environment, task.Production)
	if err := mayOperate(tx, e, toDo); err != nil {
		return nil, nil, err
	}
	head, err := headOf(tx, e, q.Flow)
	if err != nil {
		return nil, nil, err
	}
	g, err := (*graphs)(nil).get(tx, q.Flow, head.Version)
	if err != nil {
		return nil, nil, err
	}
	return head, g, g.check(q.Params)
}

func (q Request) run(tx *books.Tx, head *version.Head, cause Cause, date string) *Run {
	run := newRun(tx, head, cause, date)
	run.Actor, run.Params, run.Alone = tx.Actor, q.Params, q.Alone
	return run
}

// Trigger queues a run for a date, or else for the business date of now. A key, if there is one, makes it safe to ask again:
// the same request then returns the same run, and another is refused.
func Trigger(ctx context.Context, s books.Session, q Request, date, key string) (run *Run, err error) {
	if err := figures.CheckDates(date); err != nil {
		return nil, err
	}
	if err := books.CheckName("the key", key); key != "" && err != nil {
		return nil, err
	}
	err = s.Write(ctx, "flow.trigger", func(tx *books.Tx) error {
		head, g, err := q.check(tx, "trigger a flow")
		if err != nil {
			return err
		}
		earlier, err := runsWhere(tx, `flow = $2 AND environment = $3 AND once = $4 AND once <> ''`, q.Flow, string(head.Environment), key)
		if err != nil {
			return err
		} else if len(earlier) > 0 {
			if run = earlier[0]; cmp.Or(date, run.Date) == run.Date && maps.Equal(run.Params, q.Params) && run.Alone == q.Alone {
				return explain(tx, run)
			}
			return &fault.Error{Problem: fmt.Sprintf("the key %s started run %d, which has another date or other values", fault.Quote(key), run.ID), Mend: "give each request its own key"}
		}
		run = q.run(tx, head, ByCall, cmp.Or(date, head.Timing.DateAt(tx.Now)))
		run.once, run.deadline = key, g.nextDeadline(run, 0)
		if err := insertRuns(tx, run); err != nil {
			return err
		}
		if err := explain(tx, run); err != nil {
			return err
		}
		_, err = tx.Log("flow.trigger", q.Flow, map[string]any{"run": run.ID, "environment": run.Environment, "date": run.Date, "params": q.Params, "alone": q.Alone})
		return err
	})
	return run, err
}

// Range is the dates of a backfill.
type Range struct {
	From    string `json:"from"`
	Through string `json:"through"`
	// Again takes in the dates that have succeeded. AtOnce, unless it is 0, stands in for the flow's own limit.
	Again  bool `json:"again,omitempty"`
	AtOnce int  `json:"at_once,omitempty"`
}

// Backfilled is the runs of a backfill.
type Backfilled struct {
	Runs []*Run `json:"runs"`
	// Standing are those that had succeeded or were not over, for whose dates none was made.
	Standing []*Run `json:"standing"`
}

// Backfill queues a run for each date of a range that the flow's schedule has, or for every date if it has none.
// Asking again makes runs only for the dates that have failed or been cancelled since.
func Backfill(ctx context.Context, s books.Session, q Request, dates Range) (*Backfilled, error) {
	days, err := dates.days()
	if err != nil {
		return nil, err
	}
	b := &Backfilled{Runs: []*Run{}, Standing: []*Run{}}
	return b, s.Write(ctx, "flow.backfill", func(tx *books.Tx) error {
		head, g, err := q.check(tx, "backfill a flow")
		if err != nil {
			return err
		}
		earlier, err := runsWhere(tx, `flow = $2 AND environment = $3 AND date >= $4 AND date <= $5 AND state <> 'skipped' ORDER BY run`, q.Flow, string(head.Environment), dates.From, dates.Through)
		if err != nil {
			return err
		}
		latest, values := map[string]*Run{}, g.values(&Run{Params: q.Params})
		for _, run := range earlier {
			if maps.Equal(g.values(run), values) {
				latest[run.Date] = run
			}
		}
		timing := head.Timing
		timing.From, timing.Through = "", ""
		for _, date := range days {
			if run := latest[date]; run != nil && (run.Ended == 0 && run.State != Cancelling || run.State == Succeeded && !dates.Again) {
				b.Standing = append(b.Standing, run)
			} else if timing.Cron == "" || timing.HasSlot(date) {
				run := q.run(tx, head, ByBackfill, date)
				run.atOnce, b.Runs = cmp.Or(dates.AtOnce, run.atOnce), append(b.Runs, run)
			}
		}
		if len(b.Runs)+len(b.Standing) == 0 {
			return &fault.Error{Problem: fmt.Sprintf("the schedule %s has no business date from %s through %s", fault.Quote(timing.Cron), dates.From, dates.Through), Mend: "widen the range, or use tieout flow trigger"}
		} else if len(b.Runs) == 0 {
			return nil
		}
		if err := insertRuns(tx, b.Runs...); err != nil {
			return err
		}
		_, err = tx.Log("flow.backfill", q.Flow, map[string]any{
			"first_run": b.Runs[0].ID, "runs": len(b.Runs), "environment": head.Environment, "from": dates.From, "through": dates.Through, "params": q.Params, "alone": q.Alone,
		})
		return err
	})
}

func (r Range) days() (days []string, err error) {
	if r.From == "" || r.Through == "" {
		return nil, &fault.Error{Problem: "a backfill needs its first and its last date", Mend: "give --from and --through"}
	}
	if r.AtOnce < 0 || r.AtOnce > spec.MostAtOnce {
		return nil, &fault.Error{Problem: fmt.Sprintf("%d runs cannot be under way at once", r.AtOnce), Mend: fmt.Sprintf("give from 1 to %d", spec.MostAtOnce)}
	}
	if err := figures.CheckRange(r.From, r.Through); err != nil {
		return nil, err
	}
	for day, _ := time.Parse(time.DateOnly, r.From); len(days) < mostBackfillDays; day = day.AddDate(0, 0, 1) {
		if days = append(days, day.Format(time.DateOnly)); days[len(days)-1] == r.Through {
			return days, nil
		}
	}
	return nil, &fault.Error{Problem: fmt.Sprintf("a backfill takes at most %d days", mostBackfillDays), Mend: "check the dates, or make several"}
}
