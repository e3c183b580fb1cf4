// Package flowruns is the API for the runs of flows: to start them, to steer them, and to see how they do.
package flowruns

import (
	"cmp"
	"strconv"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server/api"
)

// All are its endpoints.
var All = []api.Endpoint{
	Trigger, Backfill, PreviewBackfill, PauseFlow, ResumeFlow, CancelFlow, Cancel, Pause, Resume, Rerun,
	List, Grid, Get, Progress, Tasks, Attempts, FollowLog,
}

// steering is who may give orders. The scheduler holds a developer to development.
const steering = api.Operator | api.Developer

// RunInput names a run.
type RunInput struct {
	Run int64 `path:"run" doc:"The run's number"`
}

func environment(name string) (task.Environment, error) {
	return workspace.ParseEnvironment(cmp.Or(name, string(task.Production)))
}

// position reads a cursor that is a number, and cursor writes one.
func position(p api.Paging) (int64, error) {
	at, err := strconv.ParseInt(cmp.Or(p.After, "0"), 10, 64)
	if err != nil {
		return 0, &fault.Error{Problem: "after cannot be " + fault.Quote(p.After), Mend: "give the next of the page before"}
	}
	return at, nil
}

func cursor(at int64) string {
	if at == 0 {
		return ""
	}
	return strconv.FormatInt(at, 10)
}
