package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/server/api"
	"github.com/tieout/tieout/internal/server/client"
	"github.com/tieout/tieout/internal/server/routes/flowruns"
	"github.com/tieout/tieout/internal/server/routes/flows"
)

// until asks until something is over, at first quickly and in the end each second.
func (r *remote) until(over func() (bool, error)) error {
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		if done, err := over(); done || err != nil {
			return err
		}
		if err := client.Pause(r, pause); err != nil {
			return err
		}
	}
}

// afterStop returns one for the request that undoes what Ctrl-C has interrupted.
func (r *remote) afterStop() (*remote, context.CancelFunc) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(r), 30*time.Second)
	return &remote{Context: ctx, Client: r.Client, cmd: r.cmd}, stop
}

func (r *remote) awaitRun(id int64) (run *schedule.Run, err error) {
	err = r.until(func() (bool, error) {
		p, err := call(r, flowruns.Progress, &flowruns.RunInput{Run: id})
		if err != nil {
			return false, err
		}
		run = p.Run
		return run.Ended != 0, nil
	})
	r.finding = r.finding || err == nil && run.State != schedule.Succeeded
	return run, err
}

func (r *remote) awaitRuns(ids []int64) (worded, error) {
	fmt.Fprintln(r.cmd.ErrOrStderr(), "Waiting for the server to finish the runs.")
	l := &schedule.Listing{Runs: []*schedule.Run{}}
	for _, id := range ids {
		run, err := r.awaitRun(id)
		if err != nil {
			return nil, err
		}
		l.Runs = append(l.Runs, run)
		_ = run.WriteText(r.cmd.ErrOrStderr()) // progress has nowhere to report a failure
	}
	return l, nil
}

// showRun does so after its end if it is to wait.
func (r *remote) showRun(id int64, wait bool) (*schedule.Report, error) {
	in := &flowruns.RunInput{Run: id}
	report, err := judged(r, flowruns.Get, in, func(report *schedule.Report) bool {
		return wait && report.Ended != 0 && report.State != schedule.Succeeded
	})
	if err != nil || !wait || report.Ended != 0 {
		return report, err
	}
	fmt.Fprintf(r.cmd.ErrOrStderr(), "Waiting for the server to finish run %d.\n", id)
	if _, err := r.awaitRun(id); err != nil {
		return nil, err
	}
	return call(r, flowruns.Get, in)
}

// tryFlow follows a trial to its end, and cancels it if it is not the trial that was meant or on Ctrl-C.
func (r *remote) tryFlow(date string, params map[string]string) (worded, error) {
	f, err := readFlow(r.args[0])
	if err == nil {
		err = f.put(r)
	}
	if err != nil {
		return nil, err
	}
	in := &flows.TryInput{Named: f.Named}
	in.Body.Date, in.Body.Params = date, params
	run, err := call(r, flows.Try, in)
	if err != nil {
		return nil, err
	}
	checked, err := f.check(r)
	meant := err != nil || checked.Version == run.Version
	var report *schedule.Report
	if !meant {
		err = errors.New("someone changed the working copy just as the trial began; run it again")
	} else if err == nil {
		report, err = r.followTrial(run)
	}
	if !meant || err != nil && r.Err() != nil {
		after, stop := r.afterStop()
		defer stop()
		if _, failed := call(after, flowruns.Cancel, &flowruns.CancelInput{Body: flowruns.RunNumbers{Runs: []int64{run.ID}}}); failed != nil {
			fmt.Fprintf(r.cmd.ErrOrStderr(), "Run %d was not cancelled; see tieout flow show %[1]d\n", run.ID)
		}
	}
	return report, err
}

func (r *remote) followTrial(run *schedule.Run) (report *schedule.Report, err error) {
	stderr, told := r.cmd.ErrOrStderr(), map[string]schedule.State{}
	_ = run.WriteText(stderr) // progress has nowhere to report a failure
	err = r.until(func() (_ bool, err error) {
		if report, err = judged(r, flowruns.Get, &flowruns.RunInput{Run: run.ID}, func(now *schedule.Report) bool { return now.State != schedule.Succeeded }); err != nil {
			return false, err
		}
		for _, i := range report.Tasks {
			if i.Attempt > 0 && told[i.Name()] != i.State {
				told[i.Name()] = i.State
				_ = schedule.Event{Task: i}.WriteText(stderr)
			}
		}
		return report.Ended != 0, nil
	})
	return report, err
}

func (f *runsFlags) order(r *remote, q schedule.Request) flowruns.Order {
	return flowruns.Order{Flow: r.args[0], Environment: string(f.environment), Params: q.Params, Alone: q.Alone}
}

func (f *runsFlags) remoteTrigger(r *remote, q schedule.Request, date, key string) (worded, error) {
	run, err := call(r, flowruns.Trigger, &flowruns.TriggerInput{Body: flowruns.TriggerOrder{Order: f.order(r, q), Date: date, Key: key}})
	if err != nil || !f.wait {
		return run, err
	}
	return r.showRun(run.ID, true)
}

func (f *runsFlags) remoteBackfill(r *remote, q schedule.Request, d schedule.Range) (worded, error) {
	order := flowruns.BackfillOrder{Order: f.order(r, q), From: d.From, Through: d.Through, Again: d.Again, AtOnce: d.AtOnce}
	b, err := call(r, flowruns.Backfill, &flowruns.BackfillInput{Body: order})
	if err != nil || !f.wait {
		return b, err
	}
	return r.awaitRuns(backfilledRuns(b))
}

func (r *remote) listRuns(f schedule.Filter) (worded, error) {
	if f.Limit < 1 {
		return nil, fmt.Errorf("the limit cannot be %d; give one from 1 up", f.Limit)
	}
	in := &flowruns.ListInput{Flow: f.Flow, Environment: string(f.Environment), State: string(f.State), From: f.From, Through: f.Through}
	in.Paging = api.Paging{After: cursor(f.Before), Limit: f.Limit}
	last, all, err := gather(r, flowruns.List, in, &in.Paging, func(p *flowruns.Runs) ([]*schedule.Run, string) { return p.Runs, p.Next })
	if err != nil {
		return nil, err
	}
	last.Runs = all
	return last.Listing, nil
}

// onRemoteRun is onRun on a server.
func onRemoteRun(partition *string, work func(r *remote, run flowruns.RunInput, task string) (worded, error)) remoteWork {
	return func(r *remote) (worded, error) {
		id, err := flowRunNumber(r.args[0])
		if err != nil {
			return nil, err
		}
		task, err := splitInstance(r.arg(1), partition)
		if err != nil {
			return nil, err
		}
		return work(r, flowruns.RunInput{Run: id}, task)
	}
}

func (f *runsFlags) flowInput(r *remote) *flowruns.FlowInput {
	return &flowruns.FlowInput{Body: flowruns.FlowName{Flow: r.args[0], Environment: string(f.environment)}}
}

func (f *runsFlags) remotePause(r *remote, paused bool) (worded, error) {
	ofRun, ofFlow := flowruns.Resume, flowruns.ResumeFlow
	if paused {
		ofRun, ofFlow = flowruns.Pause, flowruns.PauseFlow
	}
	if id, err := flowRunNumber(r.args[0]); err == nil && f.environment == "" {
		return relay(r, ofRun, &flowruns.RunInput{Run: id})
	}
	return relay(r, ofFlow, f.flowInput(r))
}

func (f *runsFlags) remoteCancel(r *remote) (worded, error) {
	in := new(flowruns.CancelInput)
	for _, arg := range r.args {
		id, err := flowRunNumber(arg)
		if len(r.args) == 1 && err != nil {
			return relay(r, flowruns.CancelFlow, f.flowInput(r))
		} else if err != nil {
			return nil, err
		}
		in.Body.Runs = append(in.Body.Runs, id)
	}
	return relay(r, flowruns.Cancel, in)
}

func (f *runsFlags) remoteRerun(r *remote, run flowruns.RunInput, from schedule.From) (worded, error) {
	begun, err := call(r, flowruns.Rerun, &flowruns.RerunInput{RunInput: run, Body: new(flowruns.RerunOrder(from))})
	switch {
	case err != nil || !f.wait:
		return begun, err
	case from.Downstream:
		return r.awaitRuns(rerunRuns(run.Run, begun.Followers))
	}
	report, err := r.showRun(run.Run, true)
	if err == nil {
		report.Followers = slices.Clone(begun.Followers)
	}
	return report, err
}
