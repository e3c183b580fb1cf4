package flowruns

import (
	"net/http"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/server/api"
)

func order(id, path, summary string) api.Route {
	return api.Route{ID: id, Method: http.MethodPost, Path: path, Area: api.Flows, Needs: steering, Summary: summary}
}

// FlowName names a flow in an environment.
type FlowName struct {
	Flow        string `json:"flow"`
	Environment string `json:"environment,omitempty" doc:"development, or by default production"`
}

// FlowInput is a FlowName.
type FlowInput struct{ Body FlowName }

// These are tieout flow pause and resume, for a flow and for a run.
var (
	PauseFlow  = api.Define(order("pause-flow", "/flow-runs/pause-flow", "Stop a flow from beginning runs"), pausingFlow(true))
	ResumeFlow = api.Define(order("resume-flow", "/flow-runs/resume-flow", "Let a paused flow begin runs again"), pausingFlow(false))
	Pause      = api.Define(order("pause-flow-run", "/flow-runs/{run}/pause", "Stop a run from starting tasks"), pausingRun(true))
	Resume     = api.Define(order("resume-flow-run", "/flow-runs/{run}/resume", "Let a paused run go on"), pausingRun(false))
)

func pausingFlow(paused bool) func(*api.Call, *FlowInput) (*schedule.Pause, error) {
	return func(c *api.Call, in *FlowInput) (*schedule.Pause, error) {
		e, err := environment(in.Body.Environment)
		if err != nil {
			return nil, err
		}
		defer c.Bell.Ring()
		return schedule.PauseFlow(c, c.Session, schedule.Pause{Environment: e, Flow: in.Body.Flow, Paused: paused})
	}
}

func pausingRun(paused bool) func(*api.Call, *RunInput) (*schedule.Run, error) {
	return func(c *api.Call, in *RunInput) (*schedule.Run, error) {
		defer c.Bell.Ring()
		return schedule.PauseRun(c, c.Session, in.Run, paused)
	}
}

// RunNumbers names some runs.
type RunNumbers struct {
	Runs []int64 `json:"runs" minItems:"1" maxItems:"10000" nullable:"false"`
}

// CancelInput is some RunNumbers.
type CancelInput struct{ Body RunNumbers }

// Cancel is tieout flow cancel RUN.
var Cancel = api.Define(order("cancel-flow-runs", "/flow-runs/cancel", "Cancel some runs, or none if one of them cannot be"),
	func(c *api.Call, in *CancelInput) (*schedule.Listing, error) {
		defer c.Bell.Ring()
		return schedule.Cancel(c, c.Session, in.Body.Runs...)
	})

// CancelFlow is tieout flow cancel FLOW.
var CancelFlow = api.Define(order("cancel-flow", "/flow-runs/cancel-flow", "Cancel all of a flow's runs that are not over"),
	func(c *api.Call, in *FlowInput) (*schedule.Listing, error) {
		e, err := environment(in.Body.Environment)
		if err != nil {
			return nil, err
		}
		defer c.Bell.Ring()
		return schedule.CancelFlow(c, c.Session, e, in.Body.Flow)
	})

// RerunOrder says where a rerun starts.
type RerunOrder struct {
	Task       string `json:"task,omitempty" doc:"The task to start from; by default all that have failed"`
	Partition  string `json:"partition,omitempty" doc:"Start only from this partition"`
	Downstream bool   `json:"downstream,omitempty" doc:"Also rerun the tasks of other flows that followed these for the same date"`
}

// RerunInput is a RerunOrder for a run.
type RerunInput struct {
	RunInput
	Body *RerunOrder
}

// Rerun is tieout flow rerun.
var Rerun = api.Define(order("rerun-flow-run", "/flow-runs/{run}/rerun", "Run a task again, or those that failed, with all that follow"),
	func(c *api.Call, in *RerunInput) (*schedule.Report, error) {
		var from schedule.From
		if in.Body != nil {
			from = schedule.From(*in.Body)
		}
		followers, err := schedule.Rerun(c, c.Session, in.Run, from)
		if err != nil {
			return nil, err
		}
		c.Bell.Ring()
		report, err := show(c, &in.RunInput)
		if err == nil {
			report.Followers = followers
		}
		return report, err
	})
