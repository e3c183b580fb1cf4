package schedule

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// Sighting is a file of a trigger.
type Sighting struct {
	Date      string `json:"date"`
	Partition string `json:"partition,omitempty"`
	Name      string `json:"name"`
	// Mark changes when the file does, as far as that can be told without reading it.
	Mark string `json:"mark"`
	// OldMarker says that its marker is left from an earlier delivery.
	OldMarker bool `json:"old_marker,omitempty"`
}

// lookout watches for the files of one trigger.
type lookout struct {
	head    *version.Head
	trigger spec.Trigger
	due     Moment
	out     bool
	// last has each date's files at the last look, and told the dates whose files have been dealt with as they are.
	last    map[string][]Sighting
	told    map[string]bool
	trouble string
}

// arrival is the files of one date, once they are all there and have stopped changing.
type arrival struct {
	flow, date string
	files      []Sighting
}

func (t *timetable) watch(h *version.Head, now Moment) {
	delete(t.lookouts, h.Flow)
	for _, trigger := range h.Timing.Triggers {
		t.lookouts[h.Flow] = append(t.lookouts[h.Flow], &lookout{head: h, trigger: trigger, due: now})
	}
	t.plan(h.Flow)
}

func (t *timetable) plan(flow string) {
	var next Moment
	for _, l := range t.lookouts[flow] {
		if !l.out {
			next = sooner(next, l.due)
		}
	}
	t.looks.set(flow, next)
}

// settled reports whether every trigger has had a look, and has seen no file that is yet to be handed on.
func (t *timetable) settled() bool {
	for _, lookouts := range t.lookouts {
		for _, l := range lookouts {
			if l.last == nil || len(l.last) > len(l.told) {
				return false
			}
		}
	}
	return true
}

// look sends out the lookouts that are due.
func (d *desk) look(ctx context.Context, now Moment) {
	t := &d.timetable
	for first := t.looks.first(); first.at != 0 && first.at <= now; first = t.looks.first() {
		for _, l := range t.lookouts[first.flow] {
			if l.out || l.due > now {
				continue
			}
			l.out = true
			d.send(func() func() {
				found, err := d.search(ctx, l)
				return func() { d.compare(l, found, err) }
			})
		}
		t.plan(first.flow)
	}
}

// search returns the files of the dates that have some for every partition. It touches nothing of the desk's that changes.
func (d *desk) search(ctx context.Context, l *lookout) (map[string][]Sighting, error) {
	d.lookers <- struct{}{}
	defer func() { <-d.lookers }()
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	h, g := l.head, (*graph)(nil)
	if err := d.session.Read(ctx, "flow.schedule", func(tx *books.Tx) (err error) {
		g, err = d.graphs.get(tx, h.Flow, h.Version)
		return err
	}); err != nil {
		return nil, err
	}
	partitions := []string{""}
	if l.trigger.Each {
		partitions = g.Outline.Partitions
	}
	o := task.Order{Workspace: d.session.Workspace, Environment: h.Environment, Flow: h.Flow, Version: h.Version, Principal: h.Principal, Params: g.Outline.Params}
	files, err := d.Executor.Look(ctx, o, l.trigger, l.dates(time.Now()), partitions)
	found, has := map[string][]Sighting{}, map[[2]string]bool{}
	for _, f := range files {
		found[f.Date], has[[2]string{f.Date, f.Partition}] = append(found[f.Date], f), true
	}
	maps.DeleteFunc(found, func(date string, _ []Sighting) bool {
		return slices.ContainsFunc(partitions, func(p string) bool { return !has[[2]string{date, p}] })
	})
	return found, err
}

// dates returns the business dates to look for.
func (l *lookout) dates(now time.Time) (dates []string) {
	timing := l.head.Timing
	first, last := timing.Offset, timing.Offset
	if l.trigger.Dated {
		first, last = first-l.trigger.Days+1, max(last, 0)
	}
	for timing.Offset = first; timing.Offset <= last; timing.Offset++ {
		if date := timing.DateAt(now); timing.Covers(date) {
			dates = append(dates, date)
		}
	}
	return dates
}

// compare hands on the files that are as they were at the last look. A marker is no proof of that, since it may be left from an earlier delivery.
func (d *desk) compare(l *lookout, found map[string][]Sighting, err error) {
	if err != nil {
		if found = nil; err.Error() != l.trouble {
			d.Logger.Warn("cannot look for files", "workspace", d.session.Workspace, "flow", l.head.Flow, "error", err)
		}
	}
	told := map[string]bool{}
	for _, date := range slices.Sorted(maps.Keys(found)) {
		if !slices.Equal(found[date], l.last[date]) {
			continue
		}
		if told[date] = true; l.told[date] {
			continue
		}
		if at := slices.IndexFunc(found[date], func(s Sighting) bool { return s.OldMarker }); at >= 0 {
			d.Logger.Warn("a file is newer than its marker, and starts no run until that is written again", "workspace", d.session.Workspace, "flow", l.head.Flow, "file", found[date][at].Name)
		} else {
			d.arrived = append(d.arrived, arrival{l.head.Flow, date, found[date]})
		}
	}
	l.last, l.told, l.trouble = map[string][]Sighting{}, told, fmt.Sprint(err)
	maps.Copy(l.last, found)
	l.out, l.due = false, momentOf(time.Now().Add(l.trigger.Every))
	d.timetable.plan(l.head.Flow)
}

// recordArrivals makes a run for each arrival that has a file which has started none.
func (r *round) recordArrivals() error {
	for _, a := range r.arrived {
		head, err := version.HeadOf(r.Tx, task.Production, a.flow)
		if err != nil {
			return err
		} else if head == nil || len(head.Timing.Triggers) == 0 {
			continue
		}
		var names, stamps []string
		for _, f := range a.files {
			stamp := digest.Of(fmt.Appendf(nil, "%q %q", f.Name, f.Mark))[:32]
			if known, err := r.Get(`SELECT 1 FROM flow_arrivals WHERE workspace = $1 AND flow = $2 AND stamp = $3`, []any{r.Workspace, a.flow, stamp}, new(int)); err != nil {
				return err
			} else if !known {
				names, stamps = append(names, f.Name), append(stamps, stamp)
			}
		}
		if len(names) == 0 {
			continue
		}
		run, err := r.runFor(head, a.date, names)
		if err != nil {
			return err
		}
		var values []any
		for _, stamp := range stamps {
			values = append(values, r.Workspace, a.flow, stamp, run.ID)
		}
		if err := r.Put(`flow_arrivals (workspace, flow, stamp, run)`, `ON CONFLICT DO NOTHING`, values); err != nil {
			return err
		}
	}
	return nil
}

// runFor returns a run that will see some new files: one that earlier files made and that has not begun, or else a new one.
func (r *round) runFor(head *version.Head, date string, names []string) (*Run, error) {
	queued, err := runsWhere(r.Tx, `flow = $2 AND environment = 'production' AND date = $3 AND cause = 'file' AND state = 'queued' AND began = 0 LIMIT 1`, head.Flow, date)
	if err != nil {
		return nil, err
	} else if len(queued) > 0 {
		return queued[0], nil
	}
	g, err := r.graphs.get(r.Tx, head.Flow, head.Version)
	if err != nil {
		return nil, err
	}
	run := newRun(r.Tx, head, ByFile, date)
	run.Why, run.deadline = figures.Few(names)+" arrived", g.nextDeadline(run, 0)
	return run, insertRuns(r.Tx, run)
}
