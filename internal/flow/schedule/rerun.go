package schedule

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
)

// From says where a rerun starts: at a task, or else at all that have failed. A partition narrows either to its own.
type From struct {
	Task      string `json:"task,omitempty"`
	Partition string `json:"partition,omitempty"`
}

// Rerun runs some tasks of a run again, with all that follow them and all that never got to finish. The run keeps its version.
func Rerun(ctx context.Context, s books.Session, id int64, from From) (run *Run, err error) {
	err = s.Write(ctx, "flow.rerun", func(tx *books.Tx) (err error) {
		run, err = rerun(tx, id, from)
		return err
	})
	return run, err
}

// RerunHere is Rerun for a run in development that is over. Like Try, it needs no scheduler.
func RerunHere(ctx context.Context, s books.Session, id int64, from From, o Options) (*Report, error) {
	return foreground(ctx, s, "flow.rerun", o, func(tx *books.Tx) (*Run, error) {
		run, err := rerun(tx, id, from)
		if err == nil && (run.Environment != task.Development || run.State != Queued || run.Began == 0) {
			err = &fault.Error{Problem: fmt.Sprintf("run %d is for a scheduler, since it is in production, under way or has never begun", id), Mend: "leave out --here"}
		}
		return run, err
	})
}

func rerun(tx *books.Tx, id int64, from From) (*Run, error) {
	run, err := operate(tx, id, "rerun")
	switch {
	case err != nil:
		return nil, err
	case run.State == Cancelling:
		return nil, &fault.Error{Problem: fmt.Sprintf("the tasks of run %d are still stopping", id), Mend: "try again when it is cancelled"}
	case run.Began == 0 && run.Ended == 0:
		return nil, &fault.Error{Problem: fmt.Sprintf("run %d has not begun yet", id), Mend: "wait for it"}
	case run.Began != 0:
		if err := run.reset(tx, from); err != nil {
			return nil, err
		}
	}
	if run.Ended != 0 {
		run.State, run.Why, run.Ended = Queued, "", 0
	}
	if err := run.save(tx); err != nil {
		return nil, err
	}
	return run, ordered(tx, "rerun", run.Flow, map[string]any{"run": id, "task": from.Task, "partition": from.Partition})
}

// reset readies the instances that are to run again, and counts anew what each waits for.
func (r *Run) reset(tx *books.Tx, from From) error {
	g, err := (*graphs)(nil).get(tx, r.Flow, r.Version)
	if err != nil {
		return err
	}
	if err := g.checkNames(from.Task, from.Partition); err != nil {
		return err
	}
	all, err := instancesWhere(tx, `run = $2 ORDER BY seq`, r.ID)
	if err != nil {
		return err
	}
	// These count, for each prefix of the instances, those that are rerun and those that have yet to succeed.
	rerun, unmet := make([]int, len(all)+1), make([]int, len(all)+1)
	var changed, ready bool
	for seq, i := range all {
		n, waits := g.named[i.Task], 0
		again := (i.Task == from.Task || from.Task == "" && i.State == Failed) && (from.Partition == "" || from.Partition == i.Partition)
		for _, needed := range n.needs {
			s := n.facing(i.seq, needed)
			again, waits = again || rerun[s.end] > rerun[s.first], waits+unmet[s.end]-unmet[s.first]
		}
		if again && i.State == Running {
			return &fault.Error{Problem: i.Name() + " is running, and would be rerun", Mend: "wait for it, or cancel the run first"}
		}
		if again || i.State == Cancelled || i.State == Blocked {
			if err := i.closeAttempt(tx, Cancelled, "it was rerun", momentOf(tx.Now)); err != nil {
				return err
			}
			i.State, i.waits, i.reruns, i.failures, i.losses = Pending, waits, i.reruns+1, 0, 0
			i.Began, i.Ended, i.Due, i.Why, i.awaits, i.note, i.Result = 0, 0, 0, "", "", "", task.Result{}
			if changed = true; waits == 0 {
				i.State, ready = Queued, true
			}
			if err := i.save(tx); err != nil {
				return err
			}
		}
		rerun[seq+1], unmet[seq+1] = rerun[seq]+bit(again), unmet[seq]+bit(i.State != Succeeded)
	}
	switch {
	case !changed:
		return &fault.Error{Problem: fmt.Sprintf("no task of run %d has failed", r.ID), Mend: "name the task to rerun from"}
	case !ready && r.Ended != 0:
		return &fault.Error{Problem: fmt.Sprintf("that would start no task of run %d, since earlier ones have failed", r.ID), Mend: "name one of those, or none to rerun them all"}
	}
	return nil
}

// checkNames refuses a task or a partition that the version lacks. Either may be "".
func (g *graph) checkNames(name, partition string) error {
	n := g.named[name]
	switch {
	case name != "" && n == nil:
		return &fault.Error{
			Problem: fmt.Sprintf("version %d of %s has no task %s", g.Number, g.Flow, fault.Quote(name)),
			Mend:    cmp.Or(fault.DidYouMean(name, slices.Sorted(maps.Keys(g.named))), "see tieout flow show"),
		}
	case partition != "" && n != nil && !n.Each:
		return &fault.Error{Problem: "the task " + name + " does not run for each partition", Mend: "leave out --partition"}
	case partition != "" && !slices.Contains(g.Outline.Partitions, partition):
		return &fault.Error{
			Problem: fmt.Sprintf("version %d of %s has no partition %s", g.Number, g.Flow, fault.Quote(partition)),
			Mend:    cmp.Or(fault.DidYouMean(partition, g.Outline.Partitions), "see tieout flow show"),
		}
	}
	return nil
}
