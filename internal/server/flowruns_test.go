package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
	"github.com/tieout/tieout/internal/server"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/homes"
	"github.com/tieout/tieout/internal/server/routes/flowruns"
	"github.com/tieout/tieout/internal/server/servertest"
)

const flowRunsAPI = "/api/v1/workspaces/default/flow-runs"

func flowRunsEqual(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

func flowRunsSays(t *testing.T, a servertest.Answer, status int, parts ...string) {
	t.Helper()
	for _, part := range append(parts, "") {
		if a.StatusCode != status || !strings.Contains(a.Text, part) {
			t.Errorf("got %d %s, want %d with %q", a.StatusCode, a.Text, status, part)
			return
		}
	}
}

func TestFlowRunsAreOrderedOnceAndListed(t *testing.T) {
	s := servertest.Start(t, func(o *server.Options) { o.NoScheduler = true })
	for _, e := range []task.Environment{task.Production, task.Development} {
		s.PutTextInEffect(e, "flow: night\nschedule: 30 1 * * *\nparams: {region: south}\ntasks: {wait: {arrive: {files: in/a.csv}}}")
	}
	order := map[string]any{"flow": "night", "date": "2026-11-30", "params": map[string]string{"region": "north"}}
	// Another sender has no answer kept for the key, so only the scheduler's own record can refuse the repeat.
	for _, who := range []string{servertest.Operator, servertest.Operator, servertest.Administrator} {
		flowRunsSays(t, s.Send(who, "POST", flowRunsAPI, order, "Idempotency-Key", "batch-1"), http.StatusAccepted, `"run":1,`)
	}
	flowRunsSays(t, s.Send(servertest.Nobody, "POST", flowRunsAPI, order, "Idempotency-Key", "batch-1", "Authorization", "Bearer "+s.Token(servertest.Operator, "flows:write")), http.StatusAccepted, `"run":1,`)
	flowRunsSays(t, s.Send(servertest.Viewer, "GET", "/w/default/flow-runs?flow=night", nil), http.StatusOK, "Daily at 01:30")
	flowRunsSays(t, s.Send(servertest.Operator, "POST", flowRunsAPI, `{"flow": "night", "key": "batch-1"}`), http.StatusConflict, "started run 1")
	flowRunsSays(t, s.Send(servertest.Operator, "POST", flowRunsAPI, `{"flow": "nihgt"}`), http.StatusNotFound, "night")
	flowRunsSays(t, s.Send(servertest.Developer, "POST", flowRunsAPI, order), http.StatusForbidden, "operator")
	flowRunsSays(t, s.Send(servertest.Developer, "POST", flowRunsAPI, `{"flow": "night", "environment": "development"}`), http.StatusAccepted)

	dates := flowruns.BackfillOrder{Order: flowruns.Order{Flow: "night", Params: map[string]string{"region": "north"}}, From: "2026-11-28", Through: "2026-12-01"}
	for _, op := range []*api.Op[flowruns.BackfillInput, schedule.Backfilled]{flowruns.PreviewBackfill, flowruns.Backfill} {
		b := servertest.Call(s, servertest.Operator, op, nil, dates)
		flowRunsEqual(t, []int{len(b.Runs), len(b.Standing)}, "[3 1]")
	}
	servertest.Call(s, servertest.Operator, flowruns.Cancel, nil, flowruns.RunNumbers{Runs: []int64{3}})
	servertest.Call(s, servertest.Operator, flowruns.Pause, &flowruns.RunInput{Run: 4}, nil)
	servertest.Call(s, servertest.Operator, flowruns.PauseFlow, nil, flowruns.FlowName{Flow: "night"})
	servertest.Call(s, servertest.Operator, flowruns.Trigger, nil, order)
	flowRunsSays(t, s.Send(servertest.Operator, "POST", flowRunsAPI+"/3/pause", nil), http.StatusConflict, "is over")
	flowRunsSays(t, s.Send(servertest.Viewer, "GET", flowRunsAPI+"/99", nil), http.StatusNotFound)
	flowRunsSays(t, s.Send(servertest.Viewer, "GET", flowRunsAPI+"?environment=production", nil, "Accept", "text/plain"), http.StatusOK, "night is paused in production")

	var listed []int64
	for in := (flowruns.ListInput{Environment: "production", Paging: api.Paging{Limit: 2}}); ; {
		page := servertest.Call(s, servertest.Viewer, flowruns.List, &in, nil)
		for _, run := range page.Runs {
			listed = append(listed, run.ID)
		}
		if in.After = page.Next; page.Next == "" {
			break
		}
	}
	flowRunsEqual(t, listed, "[6 5 4 3 1]")
	grid := servertest.Call(s, servertest.Viewer, flowruns.Grid, &flowruns.GridInput{Through: "2026-11-30", Days: 4}, nil)
	row := grid.Flows[0]
	flowRunsEqual(t, []any{grid.Dates[0], row.Paused, row.Cells[0], *row.Cells[1], *row.Cells[2], *row.Cells[3]}, "[2026-11-27 true <nil> {3 cancelled false 1} {4 queued true 1} {6 queued false 2}]")
	flowRunsEqual(t, len(servertest.Call(s, servertest.Operator, flowruns.CancelFlow, nil, flowruns.FlowName{Flow: "night"}).Runs), "4")
}

func TestFlowRunsShowNoMaskedValueAndNoPath(t *testing.T) {
	if !duck.Linked {
		t.Skip("it needs DuckDB")
	}
	s := servertest.Start(t)
	s.PutTextInEffect(task.Production, `flow: night
partitions: [north, south]
tasks:
  wait: {each: partition, arrive: {files: "in/{partition}.csv", still: 0s}}
  load: {each: partition, needs: wait, load: {fields: {phone: integer}, into: ods.people, partition: {region: partition}}}`)
	s.Deliver("in/north.csv", "phone\n1\n")
	s.Deliver("in/south.csv", "phone\nsecret-138\n")
	run := servertest.Call(s, servertest.Operator, flowruns.Trigger, nil, `{"flow": "night"}`)
	flowRunsEqual(t, s.AwaitFlowRun(run.ID).State, "failed")
	named := flowruns.RunInput{Run: run.ID}
	load := servertest.Call(s, servertest.Viewer, flowruns.Progress, &named, nil).Steps[1]
	flowRunsEqual(t, []any{load.State, load.Counts}, "[failed map[failed:1 succeeded:1]]")
	first := servertest.Call(s, servertest.Viewer, flowruns.Tasks, &flowruns.TasksInput{RunInput: named, Task: "load", Paging: api.Paging{Limit: 1}}, nil)
	second := servertest.Call(s, servertest.Viewer, flowruns.Tasks, &flowruns.TasksInput{RunInput: named, Task: "load", Paging: api.Paging{After: first.Next}}, nil)
	flowRunsEqual(t, []any{first.Tasks[0].Partition, second.Tasks[0].Partition, len(second.Tasks), second.Next}, "[north south 1 ]")

	home, err := homes.Of(t.Context(), s.Session, task.Production)
	bookstest.Must(t, err)
	shows := func(who string, value bool) {
		t.Helper()
		for _, path := range []string{flowRunsAPI + "/1", flowRunsAPI + "/1/tasks", flowRunsAPI + "/1/attempts", "/w/default/flow-runs/1"} {
			if a := s.Send(who, "GET", path, nil); a.StatusCode != http.StatusOK || strings.Contains(a.Text, "secret-138") != value || strings.Contains(a.Text, home.Dir) {
				t.Errorf("%s gives %s: %s", path, who, a.Text)
			}
		}
	}
	const log = flowRunsAPI + "/1/log?task=load&partition=north&attempt=1"
	shows(servertest.Viewer, true)
	// The mark comes after the run, when the value is already in the books.
	_, err = workspace.Mark(t.Context(), s.Session, workspace.Marking{Columns: []string{"ods.people.phone"}, As: access.Masked})
	bookstest.Must(t, err)
	_, err = workspace.GrantTo(t.Context(), s.Session, workspace.Granting{To: []string{servertest.Approver}, Privileges: []string{"sensitive"}, Tables: []string{"ods.people"}})
	bookstest.Must(t, err)
	shows(servertest.Viewer, false)
	shows(servertest.Approver, true)
	flowRunsSays(t, s.Send(servertest.Viewer, "GET", log, nil), http.StatusForbidden, "ods.people.phone")
	flowRunsSays(t, s.Send(servertest.Approver, "GET", log, nil), http.StatusOK, "moved rows", `"done":true`)

	s.Deliver("in/south.csv", "phone\n2\n")
	servertest.Call(s, servertest.Operator, flowruns.Rerun, &flowruns.RerunInput{RunInput: named}, flowruns.RerunOrder{Task: "wait", Partition: "south"})
	flowRunsEqual(t, s.AwaitFlowRun(run.ID).State, "succeeded")
	flowRunsSays(t, s.Send(servertest.Operator, "POST", flowRunsAPI+"/1/rerun", nil), http.StatusConflict, "has failed")
}
