package schedule

import (
	"cmp"
	"context"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// Try stores a flow as a version, puts that in effect in development, and runs it there with no scheduler.
// The run waits for no other flow. If ctx ends, it is cancelled, and still reported.
func Try(ctx context.Context, s books.Session, f *spec.Flow, date string, params map[string]string, o Options) (*Report, error) {
	ready, err := prepareTrial(ctx, s, f, date, params)
	if err != nil {
		return nil, err
	}
	return foreground(ctx, s, "flow.try", o, ready)
}

// prepareTrial stores the version, and returns what begins its run.
func prepareTrial(ctx context.Context, s books.Session, f *spec.Flow, date string, params map[string]string) (func(*books.Tx) (*Run, error), error) {
	mayTry := func(tx *books.Tx) error { return workspace.Require(tx, "try a flow", workspace.Developer) }
	unstored := newGraph(&version.Version{Flow: f.Name, Outline: version.OutlineOf(f)})
	if err := cmp.Or(figures.CheckDates(date), unstored.check(params), s.Read(ctx, "flow.try", mayTry)); err != nil {
		return nil, err
	}
	v, err := version.Store(ctx, s, f)
	if err != nil {
		return nil, err
	}
	return func(tx *books.Tx) (*Run, error) {
		if err := mayTry(tx); err != nil {
			return nil, err
		}
		if err := version.SetHead(tx, task.Development, f.Name, v, tx.Actor); err != nil {
			return nil, err
		}
		g, head := newGraph(v), &version.Head{Environment: task.Development, Flow: f.Name, Version: v.Number, Principal: tx.Actor, Timing: f.Timing}
		run := newRun(tx, head, ByTrial, cmp.Or(date, f.Timing.DateAt(tx.Now)))
		run.Actor, run.Params, run.Alone, run.deadline = tx.Actor, params, true, g.nextDeadline(run, 0)
		if err := insertRuns(tx, run); err != nil {
			return nil, err
		}
		if _, err := tx.Log("flow.try", f.Name, map[string]any{"run": run.ID, "version": v.Number, "date": run.Date, "params": params}); err != nil {
			return nil, err
		}
		return run, run.begin(tx, g)
	}, nil
}

// foreground attends the run that a transaction readies, to its end.
func foreground(ctx context.Context, s books.Session, operation string, o Options, ready func(*books.Tx) (*Run, error)) (*Report, error) {
	o.Scope, o.UntilIdle = s.Workspace, true
	attendant, err := join(ctx, s.Books, o)
	if err != nil {
		return nil, err
	}
	var run *Run
	if err := s.Write(ctx, operation, func(tx *books.Tx) (err error) {
		if run, err = ready(tx); err != nil {
			return err
		}
		run.State, run.attendant = Running, attendant.presence.ID
		return run.save(tx)
	}); err != nil {
		attendant.presence.Leave()
		return nil, err
	}
	if o.Events != nil {
		o.Events(Event{Workspace: s.Workspace, Run: *run})
	}
	if err := attendant.attend(ctx, s, run.ID); err != nil && ctx.Err() == nil {
		return nil, err
	}
	return Show(context.WithoutCancel(ctx), s, run.ID)
}

// Tried reports whether a version of a flow has had a successful run.
func Tried(tx *books.Tx, flow string, version int64) (bool, error) {
	return tx.Get(`SELECT 1 FROM flow_runs WHERE workspace = $1 AND flow = $2 AND version = $3 AND state = 'succeeded' LIMIT 1`,
		[]any{tx.Workspace, flow, version}, new(int))
}
