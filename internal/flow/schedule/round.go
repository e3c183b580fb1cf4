package schedule

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
)

// round is one transaction of a desk. What it means to do outside the books waits for its commit.
type round struct {
	*books.Tx
	*desk
	now  Moment
	runs map[int64]*Run
	// unsure are the runs that may have nothing left to do, or nothing but to wait for another flow.
	unsure map[int64]bool
	// freed are the flows in which a queued run may now be able to begin.
	freed map[flowKey]bool
	// successes are the flow.tasks that others may be waiting for.
	successes map[awaited]bool
	// next is when there will be more to do, unless more says that there is already.
	next Moment
	more bool

	claimed []*attempt
	events  []Event
	after   []func(context.Context)
}

func (d *desk) transact(ctx context.Context, do func(*round) error) (r *round, err error) {
	err = d.session.Write(ctx, "flow.schedule", func(tx *books.Tx) error {
		tx.Unlogged()
		r = &round{Tx: tx, desk: d, now: momentOf(tx.Now), runs: map[int64]*Run{}, unsure: map[int64]bool{}, freed: map[flowKey]bool{}, successes: map[awaited]bool{}}
		if err := d.presence.Fence(tx); err != nil {
			return err
		}
		return do(r)
	})
	return r, err
}

// round records what has ended, and starts what may start. A sweep also sees to all that time or other processes bring.
func (d *desk) round(ctx context.Context, sweep bool) error {
	r, err := d.transact(ctx, func(r *round) error {
		if sweep {
			return inTurn(r.missDeadlines, r.record, r.sweep, r.advance, r.sendAlerts, r.foresee)
		}
		return inTurn(r.record, r.advance)
	})
	if err != nil {
		d.timetable.stale = true
		return err
	}
	for _, a := range d.ended {
		delete(d.attempts, a.attemptKey)
	}
	if d.ended = nil; sweep {
		d.due, d.delivered, d.arrived = 0, nil, nil
	}
	if d.due = sooner(d.due, r.next); r.more || !sweep && d.UntilIdle && len(d.attempts)+len(r.claimed) == 0 {
		d.due = 1
	}
	for _, a := range r.claimed {
		d.launch(ctx, a)
	}
	for _, do := range r.after {
		do(ctx)
	}
	r.announce()
	return nil
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// advance fills the free places, and ends the runs that are done, until neither leads to more.
func (r *round) advance() error {
	for {
		if err := inTurn(r.wakeAwaiting, r.claim); err != nil {
			return err
		}
		if moved, err := r.conclude(); !moved || err != nil {
			return err
		}
	}
}

// leave is the last round of a desk.
func (r *round) leave() error {
	if r.only != 0 {
		run, err := r.run(r.only)
		if err == nil && run.State == Running {
			r.unsure[run.ID] = true
			err = run.cancel(r.Tx, "its command was stopped")
		}
		if err != nil {
			return err
		}
	}
	if err := inTurn(r.record, r.recordAlerts); err != nil {
		return err
	}
	if _, err := r.conclude(); err != nil {
		return err
	}
	if err := r.wakeAwaiting(); err != nil {
		return err
	}
	return pulse(r.Tx, 0)
}

// run returns the round's one copy of a run.
func (r *round) run(id int64) (run *Run, err error) {
	if r.runs[id] == nil {
		if run, err = getRun(r.Tx, id); err != nil {
			return nil, err
		}
		r.runs[id] = run
	}
	return r.runs[id], nil
}

// adopt is run for one that has just been read.
func (r *round) adopt(run *Run) *Run {
	if r.runs[run.ID] == nil {
		r.runs[run.ID] = run
	}
	return r.runs[run.ID]
}

func (r *round) runAndGraph(id int64) (*Run, *graph, error) {
	run, err := r.run(id)
	if err != nil {
		return nil, nil, err
	}
	g, err := r.graphs.get(r.Tx, run.Flow, run.Version)
	return run, g, err
}

func (r *round) wakeAt(m Moment) { r.next = sooner(r.next, m) }

func (r *round) tell(run *Run, i *Instance) {
	if r.Events == nil {
		return
	}
	e := Event{Workspace: r.Workspace, Run: *run}
	if i != nil {
		e.Task = new(*i)
	}
	r.events = append(r.events, e)
}

func (r *round) announce() {
	for _, e := range r.events {
		r.Events(e)
	}
}

// conclude ends those of the unsure runs that have no task left to try, and gives their turns, and those of stalled ones, to others.
func (r *round) conclude() (moved bool, err error) {
	unsure := slices.Sorted(maps.Keys(r.unsure))
	clear(r.unsure)
	for _, id := range unsure {
		run, err := r.run(id)
		if err != nil {
			return false, err
		}
		done, err := run.conclude(r.Tx)
		if err != nil {
			return false, err
		} else if done {
			moved = true
			r.tell(run, nil)
		}
		stepped, err := r.stepAside(run)
		if err != nil {
			return false, err
		}
		if moved = moved || stepped; done || run.aside {
			r.freed[run.flowKey()] = true
		}
	}
	defer clear(r.freed)
	if r.only != 0 {
		return moved, nil
	}
	for _, f := range slices.SortedFunc(maps.Keys(r.freed), func(a, b flowKey) int {
		return cmp.Or(cmp.Compare(a.flow, b.flow), cmp.Compare(a.environment, b.environment))
	}) {
		admitted, err := r.admitTo(f)
		if err != nil {
			return false, err
		}
		moved = moved || admitted
	}
	return moved, nil
}
