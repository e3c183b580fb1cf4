package schedule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// awaited is a flow, or flow.task.
type awaited struct {
	environment task.Environment
	name        string
}

// awaitUpstream sets an instance waiting if another flow has yet to do what it needs.
func (r *round) awaitUpstream(run *Run, g *graph, i *Instance) (waits bool, err error) {
	if run.Alone || i.underway {
		return false, nil
	}
	n := g.named[i.Task]
	await := func(other spec.After, anyDate bool) {
		if waits || err != nil {
			return
		}
		var met bool
		if met, err = hasSucceeded(r.Tx, run, other, anyDate); !met && err == nil {
			name := strings.TrimSuffix(other.Flow+"."+other.Task, ".")
			why := fmt.Sprintf("waiting for %s to succeed for %s", name, run.Date)
			news := why != i.Why
			if waits, i.State, i.awaits, i.Why, i.Due = true, Waiting, name, why, 0; news {
				r.tell(run, i)
			}
			err = i.save(r.Tx)
		}
	}
	for _, other := range n.After {
		await(other, false)
	}
	for _, read := range n.Footprint.Reads {
		if read.Files != "" || waits || err != nil {
			continue
		}
		writers, err := version.Users(r.Tx, run.Environment, read.Thing, true)
		if err != nil {
			return false, err
		}
		for _, writer := range slices.DeleteFunc(writers, func(w spec.After) bool { return w.Flow == run.Flow }) {
			daily, err := r.writesFor(run, writer, read.Thing)
			if err != nil {
				return false, err
			}
			await(writer, !daily)
		}
	}
	return waits, err
}

// writesFor reports whether a task is expected to write a thing for a run's own date.
// One that fills a weekly table is not, nor one that replaces a whole table only when it is asked to.
func (r *round) writesFor(run *Run, writer spec.After, thing task.Thing) (bool, error) {
	head, err := version.HeadOf(r.Tx, run.Environment, writer.Flow)
	switch {
	case head == nil:
		return false, err
	case len(head.Timing.Triggers) > 0:
		return true, nil
	case head.Timing.Cron != "":
		return head.Timing.HasSlot(run.Date), nil
	}
	g, err := r.graphs.get(r.Tx, head.Flow, head.Version)
	if err != nil {
		return false, err
	}
	return thing.Plan != "" || slices.ContainsFunc(g.named[writer.Task].Footprint.Writes, func(w task.Use) bool { return w.Thing == thing && len(w.Partition) > 0 }), nil
}

// hasSucceeded goes by the other flow's latest run for the date. With anyDate it falls back on the nearest earlier date, and then on the nearest later one.
func hasSucceeded(tx *books.Tx, run *Run, other spec.After, anyDate bool) (bool, error) {
	choices := []string{`date = $4 ORDER BY run DESC`}
	if anyDate {
		choices = []string{`date <= $4 ORDER BY date DESC, run DESC`, `date > $4 ORDER BY date, run DESC`}
	}
	for _, choice := range choices {
		latest, err := runsWhere(tx, `flow = $2 AND environment = $3 AND (began <> 0 OR ended = 0) AND `+choice+` LIMIT 1`, other.Flow, string(run.Environment), run.Date)
		if err != nil {
			return false, err
		} else if len(latest) == 0 {
			continue
		}
		if latest[0].State == Succeeded || other.Task == "" {
			return latest[0].State == Succeeded, nil
		}
		var all, succeeded int
		_, err = tx.Get(`SELECT count(*), count(CASE WHEN state = 'succeeded' THEN 1 END) FROM flow_tasks WHERE workspace = $1 AND run = $2 AND task = $3`,
			[]any{tx.Workspace, latest[0].ID, other.Task}, &all, &succeeded)
		return all > 0 && succeeded == all, err
	}
	return false, nil
}

// wakeAwaiting queues the tasks that wait for what has just succeeded. They are looked at again before they start.
func (r *round) wakeAwaiting() error {
	if len(r.successes) == 0 {
		return nil
	}
	defer clear(r.successes)
	for a := range r.successes {
		if _, err := r.Exec(`UPDATE flow_tasks SET state = 'queued', awaits = '' WHERE workspace = $1 AND state = 'waiting' AND awaits = $2 AND environment = $3`,
			r.Workspace, a.name, string(a.environment)); err != nil {
			return err
		}
	}
	return nil
}

// wakeAll has every wait for another flow looked at again, after a change that may have ended some.
func wakeAll(tx *books.Tx) error {
	_, err := tx.Exec(`UPDATE flow_tasks SET state = 'queued', awaits = '' WHERE workspace = $1 AND state = 'waiting' AND awaits > ''`, tx.Workspace)
	return err
}
