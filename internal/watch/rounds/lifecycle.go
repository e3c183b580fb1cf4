package rounds

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/lockstep"
)

// setup is what an attempt's first round does, to make the state agree with the file.
type setup struct {
	// Drop names the jobs whose state goes.
	Drop []string
	// Rebuilt are the jobs, by place, that will emit all their rows anew. Those who read them first get a Truncate.
	Rebuilt []int
	// Restated are those whose output the bus lacks.
	Restated []int
	Orders   []job.Order
}

// reconcile changes the checkpoint to suit the file.
func (l *leader) reconcile(ctx context.Context) (s setup, err error) {
	c, passed := l.checkpoint, l.checkpoint.Changes > 0
	var reload []string
	if passed {
		if err := l.refuseChanged(); err != nil {
			return s, stop{err}
		}
	}
	was, fresh := c.Jobs, make([]bool, len(l.jobs))
	c.Jobs, c.Schemas = map[string]jobState{}, l.schemas
	restate := func(i int) {
		if !slices.Contains(s.Rebuilt, i) && !slices.ContainsFunc(s.Orders, func(o job.Order) bool { return o.Job == l.jobs[i].Name() }) {
			s.Orders = append(s.Orders, job.Order{ID: fmt.Sprint(name, "/", c.Round+1, "/", i), Job: l.jobs[i].Name(), Act: job.Restate})
		}
	}
	for i, j := range l.jobs {
		now, known := was[j.Name()]
		if known && now.Digest != j.Digest {
			l.Log.Info("dropping the state of a job that has changed", "job", j.Name())
			s.Drop, now, known = append(s.Drop, j.Name()), jobState{}, false
		}
		switch {
		case !known && j.NeedsAllRows:
			lacked, err := l.lacked(ctx, j, passed)
			if err != nil {
				return s, err
			}
			reload, now.Lacking = append(reload, lacked...), len(lacked) > 0 || passed && len(j.From) > 0
			if passed {
				s.Rebuilt = append(s.Rebuilt, i)
				for _, from := range j.From {
					restate(from)
				}
			}
		case known && passed && l.published(j) && !now.Wanted:
			s.Restated = append(s.Restated, i)
			restate(i)
		}
		now.Digest, now.Wanted = j.Digest, l.published(j)
		c.Jobs[j.Name()], fresh[i] = now, !known
	}
	l.noteBeginnings(fresh)
	for job := range was {
		if _, stays := c.Jobs[job]; !stays {
			l.Log.Info("dropping the state of a job that has left the file", "job", job)
			s.Drop = append(s.Drop, job)
		}
	}
	l.reconcileTables()
	return s, l.orderSnapshots(ctx, reload)
}

// refuseChanged names every job whose state no longer fits, and may not be dropped.
func (l *leader) refuseChanged() error {
	var refused fault.List
	for _, j := range l.jobs {
		if was, known := l.checkpoint.Jobs[j.Name()]; known && was.Digest != j.Digest {
			if err := l.mayDrop(j); err != nil {
				refused = append(refused, err)
			}
		}
	}
	return refused.Err()
}

// mayDrop refuses to lose what cannot be made anew, unless a person has asked for that.
func (l *leader) mayDrop(j *lockstep.Bound) *fault.Error {
	why := "it cannot be made anew"
	switch fleeting := slices.IndexFunc(j.Reads(), l.fleeting); {
	case l.resets(j.Name()), j.NeedsAllRows && fleeting < 0:
		return nil
	case j.NeedsAllRows:
		why = "the table " + j.Reads()[fleeting] + " cannot give its rows again"
	}
	return &fault.Error{
		Place: fault.Place{File: l.Watch.File}, Problem: fmt.Sprintf("%s has changed so that its state no longer fits, and %s", j.Name(), why),
		Mend: fmt.Sprintf("undo the change, or run the watch once with --reset %s, which drops that state", j.Name()),
	}
}

// fleeting reports whether some of a table's rows come from an input or from other people's topics, which take no snapshots.
func (p *process) fleeting(table string) bool {
	return p.Watch.IsInput(table) || p.Watch.IsCaptured(table) && slices.ContainsFunc(p.Watch.Capture.Sources, func(s *spec.Source) bool {
		return s.Format != "" && p.Watch.Capture.Table(table).FedBy(s.Name)
	})
}

// lacked returns the captured tables of which a job with no state would miss rows.
func (l *leader) lacked(ctx context.Context, j *lockstep.Bound, passed bool) (tables []string, err error) {
	for _, table := range j.Reads() {
		if _, read := l.checkpoint.Taken[table]; passed && l.fleeting(table) && (read || l.Watch.IsCaptured(table)) {
			l.Log.Warn("a job starts without earlier rows that cannot be given again", "job", j.Name(), "table", table)
		}
		switch {
		case !l.Watch.IsCaptured(table):
		case passed || l.checkpoint.newest() > 0:
			tables = append(tables, table)
		default:
			r, err := l.Capture.Bus.Read(ctx, bus.Start{Streams: []string{table}, Since: bus.Beginning})
			if errors.Is(err, bus.ErrExpired) {
				tables = append(tables, table)
			} else if err != nil {
				return nil, err
			} else {
				r.Close()
			}
		}
	}
	return tables, nil
}

// reconcileTables has a captured table join where the others are. An input gives all that it has, since nothing else will.
func (l *leader) reconcileTables() {
	c, taken := l.checkpoint, map[string]backlog.Mark{}
	var furthest backlog.Mark
	if len(c.Taken) > 0 {
		furthest = slices.MaxFunc(slices.Collect(maps.Values(c.Taken)), backlog.Mark.Compare)
	}
	for _, table := range l.captured() {
		taken[table] = furthest
	}
	for _, in := range l.Inputs {
		mark, read := c.Taken[in.Table]
		taken[in.Table], c.Whole = mark, c.Whole && read
	}
	c.Taken = taken
	c.Reloading = slices.DeleteFunc(c.Reloading, func(table string) bool { return !slices.Contains(l.captured(), table) })
}
