package schedule

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/flow/task"
)

// An alert is stored with its cause, and sent afterwards, until a try is known to have succeeded.
const (
	sendWithin = 30 * time.Second
	// mostTries take three days.
	mostTries = 80
	// sentAtOnce bounds the tries of one round.
	sentAtOnce = 20
)

// alert is one try at sending.
type alert struct {
	run, version int64
	channel      string
	message      notice.Message
	tries        int
	err          error
}

// deadlineOf returns when a step of a run must be done, or 0. The runs of a backfill have no deadlines.
func (g *graph) deadlineOf(run *Run, n *node) Moment {
	if run.Cause == ByBackfill {
		return 0
	}
	return momentOf(n.Tries.Watching.Deadline(cmp.Or(run.Slot, run.Made).Time(), g.Outline.Timing))
}

// nextDeadline returns a run's first after a moment, or 0.
func (g *graph) nextDeadline(run *Run, after Moment) (next Moment) {
	for _, n := range g.nodes {
		if at := g.deadlineOf(run, n); at > after {
			next = sooner(next, at)
		}
	}
	return next
}

// missDeadlines raises an alert for each step whose deadline has come, unless it was done by then.
func (r *round) missDeadlines() error {
	late, err := runsWhere(r.Tx, `deadline > 0 AND deadline <= $2 ORDER BY deadline LIMIT $3`, int64(r.now), batch)
	for _, run := range late {
		run, g, err := r.runAndGraph(r.adopt(run).ID)
		if err != nil {
			return err
		}
		for _, n := range g.nodes {
			if at := g.deadlineOf(run, n); at >= run.deadline && at <= r.now {
				if err := r.raiseLate(run, g, n, at); err != nil {
					return err
				}
			}
		}
		run.deadline = g.nextDeadline(run, r.now)
		if err := run.save(r.Tx); err != nil {
			return err
		}
	}
	return err
}

func (r *round) raiseLate(run *Run, g *graph, n *node, at Moment) error {
	text := "Its run has not begun."
	if run.Began != 0 {
		late, err := instancesWhere(r.Tx, `run = $2 AND seq >= $3 AND seq < $4 AND (state <> 'succeeded' OR ended > $5) ORDER BY seq`, run.ID, n.first, n.end, int64(at))
		if len(late) == 0 {
			return err
		}
		var states []string
		for _, i := range late {
			state := cmp.Or(map[State]string{Succeeded: "done, but late"}[i.State], string(i.State))
			if i.Why != "" {
				state += " (" + fault.Shorten(i.Why, 200) + ")"
			}
			states = append(states, i.Name()+" is "+state)
		}
		text = figures.Few(states) + "."
	}
	deadline := at.Time().In(g.Outline.Timing.Location())
	return r.raise(run, n, notice.Message{
		ID: r.stableID(run, "deadline", n.Name), Event: "deadline_missed", Title: n.Name + " was not done by " + deadline.Format("15:04 MST"), Text: text,
		Facts: map[string]string{"deadline": deadline.Format(time.RFC3339)},
	})
}

func (r *round) raiseFailure(run *Run, n *node, i *Instance) error {
	if len(n.Tries.Watching.Alert) == 0 {
		return nil
	}
	facts := map[string]string{"attempt": strconv.Itoa(i.Attempt)}
	if i.Partition != "" {
		facts["partition"] = i.Partition
	}
	return r.raise(run, n, notice.Message{ID: r.stableID(run, "failed", i.seq, i.Attempt), Event: "task_failed", Title: i.Name() + " failed", Text: fault.Shorten(i.Why, mostWhyBytes), Facts: facts})
}

// raise stores an alert for each of a step's channels. With none it stores one for the record.
func (r *round) raise(run *Run, n *node, m notice.Message) error {
	if m.Title = fmt.Sprintf("%s, %s: %s", run.Flow, run.Date, m.Title); run.Environment != task.Production {
		m.Title += " in " + string(run.Environment)
	}
	for name, value := range map[string]any{"workspace": r.Workspace, "environment": run.Environment, "flow": run.Flow, "version": run.Version, "run": run.ID, "date": run.Date, "task": n.Name} {
		m.Facts[name] = fmt.Sprint(value)
	}
	message, _ := json.Marshal(m) // it holds only text
	channels, due := n.Tries.Watching.Alert, r.now
	if len(channels) == 0 {
		channels, due = []string{""}, 0
	}
	var values []any
	for _, channel := range channels {
		values = append(values, r.Workspace, run.ID, m.ID, channel, run.Version, string(message), int64(r.now), int64(due))
	}
	r.wakeAt(due)
	r.after = append(r.after, func(context.Context) { r.Logger.Warn(m.Title, "workspace", r.session.Workspace, "run", run.ID) })
	return r.Put(`flow_alerts (workspace, run, id, channel, version, message, raised, due)`, `ON CONFLICT DO NOTHING`, values)
}

const alertRow = ` WHERE workspace = $1 AND run = $2 AND id = $3 AND channel = $4`

// sendAlerts claims those that are due for as long as a try may take, and tries them after the commit.
func (r *round) sendAlerts() error {
	var due []*alert
	err := r.Each(`SELECT run, version, channel, message, tries FROM flow_alerts WHERE workspace = $1 AND due > 0 AND due <= $2 AND (run = $3 OR $3 = 0) ORDER BY due LIMIT $4`,
		[]any{r.Workspace, int64(r.now), r.only, sentAtOnce}, func(scan books.Scan) error {
			a, message := new(alert), ""
			if err := scan(&a.run, &a.version, &a.channel, &message, &a.tries); err != nil {
				return err
			}
			due = append(due, a)
			return json.Unmarshal([]byte(message), &a.message)
		})
	if err != nil {
		return err
	}
	for _, a := range due {
		run, err := r.run(a.run)
		if err != nil {
			return err
		}
		if _, err := r.Exec(`UPDATE flow_alerts SET due = $5, tries = tries + 1`+alertRow, r.Workspace, a.run, a.message.ID, a.channel, int64(r.now.add(2*sendWithin))); err != nil {
			return err
		}
		d, o := r.desk, r.orderFor(run)
		o.Version = a.version
		r.after = append(r.after, func(ctx context.Context) {
			d.send(func() func() {
				ctx, cancel := context.WithTimeout(ctx, sendWithin)
				defer cancel()
				a.err = d.Executor.Alert(ctx, o, a.channel, a.message)
				return func() { d.delivered = append(d.delivered, a) }
			})
		})
	}
	return nil
}

// recordAlerts notes how the tries went.
func (r *round) recordAlerts() error {
	for _, a := range r.delivered {
		sent, due, why := r.now, Moment(0), ""
		if a.err != nil {
			if sent, why = 0, storable(fault.Shorten(a.err.Error(), mostWhyBytes)); a.tries+1 < mostTries {
				due = r.now.add(min(5*time.Second<<min(a.tries, 10), time.Hour))
			}
			r.Logger.Warn("cannot send an alert", "workspace", r.Workspace, "run", a.run, "channel", a.channel, "error", a.err)
		}
		if _, err := r.Exec(`UPDATE flow_alerts SET sent = $5, due = $6, why = $7`+alertRow+` AND sent = 0`, r.Workspace, a.run, a.message.ID, a.channel, int64(sent), int64(due), why); err != nil {
			return err
		}
	}
	return nil
}
