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

// awaited is a flow.task.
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
	await := func(u *unmet) (bool, error) {
		news := u.why != i.Why
		if i.State, i.awaits, i.awaitsRun, i.Why, i.Due = Waiting, u.name, 0, u.why, 0; news {
			r.tell(run, i)
		}
		if r.unsure[run.ID] = true; u.run != nil {
			if i.awaitsRun = u.run.ID; u.run.State == Queued {
				r.freed[u.run.flowKey()] = true
			}
		}
		return true, i.save(r.Tx)
	}
	for _, other := range n.After {
		if u, err := r.unmetAfter(run, other); err != nil {
			return false, err
		} else if u != nil {
			return await(u)
		}
	}
	for _, read := range n.Footprint.Reads {
		if read.Files != "" {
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
			if u, err := r.unmetWrite(run, i.Task, writer, read.Thing, !daily); err != nil {
				return false, err
			} else if u != nil {
				return await(u)
			}
		}
	}
	return false, nil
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

// unmet is a flow, or flow.task, that has yet to succeed.
type unmet struct {
	name, why string
	// run is the one that it is to succeed in, or nil.
	run *Run
}

func waitFor(run *Run, other spec.After, in *Run) *unmet {
	name, date := strings.TrimSuffix(other.Flow+"."+other.Task, "."), run.Date
	if in != nil {
		date = in.Date
	}
	return &unmet{name, fmt.Sprintf("waiting for %s to succeed for %s", name, date), in}
}

// These choose among another flow's runs, by the date of the run that waits.
const (
	sameDate       = `date = $4 ORDER BY run DESC`
	nearestEarlier = `date <= $4 ORDER BY date DESC, run DESC`
	nearestLater   = `date > $4 ORDER BY date, run DESC`
)

// upstreamRun returns nil if the flow has none. One that ended without beginning does not count.
func upstreamRun(tx *books.Tx, run *Run, flow, choice string) (*Run, error) {
	return runWhere(tx, `flow = $2 AND environment = $3 AND (began <> 0 OR ended = 0) AND `+choice+` LIMIT 1`, flow, string(run.Environment), run.Date)
}

// hasSucceeded reports whether a task of the run has for every partition, or with no name the run itself.
func (r *Run) hasSucceeded(tx *books.Tx, name string) (bool, error) {
	if name == "" {
		return r.State == Succeeded, nil
	}
	var all, succeeded int
	_, err := tx.Get(`SELECT count(*), count(CASE WHEN state = 'succeeded' THEN 1 END) FROM flow_tasks WHERE workspace = $1 AND run = $2 AND task = $3`,
		[]any{tx.Workspace, r.ID, name}, &all, &succeeded)
	return all > 0 && succeeded == all, err
}

// unmetAfter goes by the other flow's latest run for the date.
func (r *round) unmetAfter(run *Run, other spec.After) (*unmet, error) {
	latest, err := upstreamRun(r.Tx, run, other.Flow, sameDate)
	u := waitFor(run, other, latest)
	if latest == nil || latest.Began == 0 {
		return u, err
	}
	if met, err := latest.hasSucceeded(r.Tx, other.Task); met || err != nil {
		return nil, err
	}
	g, err := r.graphs.get(r.Tx, latest.Flow, latest.Version)
	if err == nil && other.Task != "" && g.named[other.Task] == nil {
		u.run, u.why = nil, fmt.Sprintf("%s in a new run, since run %d has version %d, which has no such task", u.why, latest.ID, latest.Version)
	}
	return u, err
}

// unmetWrite goes by the tasks that write a thing in the other run's own version, which need not be the one in effect.
// With anyDate it falls back on the nearest earlier date, and then on the nearest later one.
func (r *round) unmetWrite(run *Run, reader string, writer spec.After, thing task.Thing, anyDate bool) (*unmet, error) {
	u, choices := waitFor(run, writer, nil), []string{sameDate}
	if anyDate {
		choices = []string{nearestEarlier, nearestLater}
	}
	for _, choice := range choices {
		latest, err := upstreamRun(r.Tx, run, writer.Flow, choice)
		if err != nil {
			return nil, err
		} else if latest == nil {
			continue
		} else if latest.Began == 0 { // its version is not settled
			return waitFor(run, writer, latest), nil
		}
		g, err := r.graphs.get(r.Tx, latest.Flow, latest.Version)
		if err != nil {
			return nil, err
		}
		names := g.writersOf(thing)
		for _, name := range names {
			if met, err := latest.hasSucceeded(r.Tx, name); !met || err != nil {
				return waitFor(run, spec.After{Flow: writer.Flow, Task: name}, latest), err
			}
		}
		if len(names) > 0 {
			return r.unmetGate(run, reader, latest, g, thing)
		}
		u.why = fmt.Sprintf("%s in a new run, since run %d has version %d, which does not write %v", waitFor(run, writer, nil).why, latest.ID, latest.Version, thing)
	}
	return u, nil
}

func (g *graph) writersOf(thing task.Thing) (names []string) {
	key := thing.String()
	for _, n := range g.nodes {
		if slices.ContainsFunc(n.Footprint.Writes, func(w task.Use) bool { return w.String() == key }) {
			names = append(names, n.Name)
		}
	}
	return names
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

// wakeWaitsOn has every wait for a flow or any task of it looked at again. A run's tasks may have other names than those awaited,
// a new run is the one to go by, and after one that never began, an earlier run for its date counts again.
func wakeWaitsOn(tx *books.Tx, f flowKey) error {
	_, err := tx.Exec(`UPDATE flow_tasks SET state = 'queued', awaits = '' WHERE workspace = $1 AND state = 'waiting' AND awaits > '' AND environment = $2
		AND substr(awaits || '.', 1, length(CAST($3 AS TEXT))) = $3`, tx.Workspace, string(f.environment), f.flow+".")
	return err
}

// wakeAll has every wait for another flow looked at again, after a change that may have ended some.
func wakeAll(tx *books.Tx) error {
	_, err := tx.Exec(`UPDATE flow_tasks SET state = 'queued', awaits = '' WHERE workspace = $1 AND state = 'waiting' AND awaits > ''`, tx.Workspace)
	return err
}
