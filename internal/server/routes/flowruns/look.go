package flowruns

import (
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/server/api"
)

func reading(id, path, summary, about string) api.Route {
	return api.Route{ID: id, Path: path, Area: api.Flows, Needs: api.Viewer, Summary: summary, About: about}
}

// ListInput picks runs.
type ListInput struct {
	Flow        string `query:"flow"`
	Environment string `query:"environment" doc:"development or production; by default both"`
	State       string `query:"state" doc:"queued, running, cancelling, succeeded, failed, cancelled or skipped"`
	From        string `query:"from" doc:"The first business date"`
	Through     string `query:"through" doc:"The last business date"`
	api.Paging
}

// Runs is a page of them.
type Runs struct {
	*schedule.Listing
	Next string `json:"next,omitempty"`
}

// List is tieout flow runs.
var List = api.Define(reading("list-flow-runs", "/flow-runs", "List runs, the newest first", ""), func(c *api.Call, in *ListInput) (_ *Runs, err error) {
	f := schedule.Filter{Flow: in.Flow, State: schedule.State(in.State), From: in.From, Through: in.Through, Limit: in.Size()}
	if f.Before, err = position(in.Paging); err == nil && in.Environment != "" {
		f.Environment, err = environment(in.Environment)
	}
	if err != nil {
		return nil, err
	}
	listing, err := schedule.List(c, c.Session, f)
	if err != nil {
		return nil, err
	}
	return &Runs{listing, cursor(listing.Before)}, coverRuns(c, listing.Runs...)
})

// GridInput picks part of the grid.
type GridInput struct {
	Flow        string `query:"flow" doc:"Show this flow alone, with its tasks, and page through those"`
	Environment string `query:"environment" doc:"development, or by default production"`
	Through     string `query:"through" doc:"The last business date; by default today, or the latest with a run if that is far from it"`
	Days        int    `query:"days" doc:"How many dates, up to 92; 21 by default"`
	api.Paging
}

// Grid is flows by business dates.
var Grid = api.Define(reading("get-flow-run-grid", "/flow-runs/grid", "Show the latest run of each flow for each of some business dates", ""),
	func(c *api.Call, in *GridInput) (*schedule.Grid, error) {
		e, err := environment(in.Environment)
		if err != nil {
			return nil, err
		}
		return schedule.ShowGrid(c, c.Session, schedule.Window{Environment: e, Flow: in.Flow, Through: in.Through, Days: in.Days, After: in.After, Limit: in.Size()})
	})

const aboutMasks = "If a column of the flow is masked for the caller, so are the values in errors and warnings."

// Get is tieout flow show.
var Get = api.Define(reading("get-flow-run", "/flow-runs/{run}", "Show a run with all its tasks and alerts", aboutMasks), show)

func show(c *api.Call, in *RunInput) (*schedule.Report, error) {
	v, err := coverOf(c, in.Run)
	if err != nil {
		return nil, err
	}
	report, err := schedule.Show(c, c.Session, in.Run)
	if err != nil {
		return nil, err
	}
	v.run(report.Run)
	v.tasks(report.Tasks...)
	return report, nil
}

// Progress is a run's graph with its states.
var Progress = api.Define(reading("get-flow-run-progress", "/flow-runs/{run}/progress", "Show a run's graph, with each task's partitions counted by state",
	"This is the one to ask again and again. The run is over once it has ended."), func(c *api.Call, in *RunInput) (*schedule.Progress, error) {
	p, err := schedule.ShowProgress(c, c.Session, in.Run)
	if err != nil {
		return nil, err
	}
	return p, coverRuns(c, p.Run)
})

// TasksInput picks tasks of a run.
type TasksInput struct {
	RunInput
	Task      string `query:"task"`
	Partition string `query:"partition"`
	State     string `query:"state" enum:"pending,queued,running,waiting,succeeded,failed,blocked,cancelled"`
	api.Paging
}

// TaskPage is a page of a run's tasks.
type TaskPage struct {
	Tasks []*schedule.Instance `json:"tasks"`
	Next  string               `json:"next,omitempty"`
}

// Tasks lists a run's, once for each partition.
var Tasks = api.Define(reading("list-flow-run-tasks", "/flow-runs/{run}/tasks", "List a run's tasks, once for each partition", aboutMasks), func(c *api.Call, in *TasksInput) (*TaskPage, error) {
	from, err := position(in.Paging)
	if err != nil {
		return nil, err
	}
	v, err := coverOf(c, in.Run)
	if err != nil {
		return nil, err
	}
	tasks, next, err := schedule.ListTasks(c, c.Session, in.Run, schedule.TaskFilter{Task: in.Task, Partition: in.Partition, State: schedule.State(in.State), From: from, Limit: in.Size()})
	v.tasks(tasks...)
	return &TaskPage{tasks, cursor(next)}, err
})
