package schedule_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
)

func TestMissedSlots(t *testing.T) {
	rigged(t, func(r *rig) {
		for _, missed := range []string{"catch_up", "latest", "skip"} {
			r.release("flow: " + missed + "\nschedule: {cron: 30 1 * * *, date: yesterday, missed: " + missed + "}\ntasks: {a: {do: it}}")
		}
		r.release("flow: changed\nschedule: 30 1 * * *\ntasks: {a: {do: it}}")
		pass(day)
		r.release("flow: changed\nschedule: 30 1 3 * *\ntasks: {a: {do: it}}")
		pass(day)
		defer r.serve(r.options())()
		pass(day)
		r.equal(r.runs("catch_up"), "[12-31:v1:succeeded 01-01:v1:succeeded 01-02:v1:succeeded]")
		r.equal(r.runs("latest"), "[12-31:v1:skipped 01-01:v1:succeeded 01-02:v1:succeeded]")
		r.equal(r.runs("skip"), "[12-31:v1:skipped 01-01:v1:skipped 01-02:v1:succeeded]")
		r.equal(r.runs("changed"), "[01-01:v2:succeeded 01-03:v2:succeeded]")
	})
}

func TestARunKeepsItsVersionAndOldOnesGo(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\nschedule: {cron: 0 6 * * *, through: 2000-01-01}\ntasks: {a: {do: it}, b: {needs: a, do: it}}")
		r.do = func(ctx context.Context, _ task.Order, _ io.Writer) error { return work(ctx, 5*time.Hour) }
		o := r.options()
		o.Keep = 2 * day
		defer r.serve(o)()
		pass(7 * time.Hour)
		r.trigger("f", "1999-12-31")
		r.release("flow: f\nschedule: {cron: 0 9 * * *, through: 2000-01-01}\ntasks: {c: {do: it}}")
		pass(day)
		r.equal(r.runs("f"), "[01-01:v1:succeeded 12-31:v2:succeeded 01-01:v2:succeeded]")
		r.equal(r.tasks(1), "[succeeded a:succeeded:1 b:succeeded:1]")
		pass(3 * day)
		r.equal(r.runs("f"), "[01-01:v1:succeeded 01-01:v2:succeeded]")
	})
}

func TestAlertsAreSentUntilOneGetsThrough(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release(`flow: f
schedule: {cron: "0 1,2 1 * *"}
channels: {ops: {webhook: "https://hooks.example/x"}}
defaults: {alert: ops}
tasks: {quick: {do: it, deadline: 90m}, slow: {do: it, deadline: "03:00"}}`)
		r.refusal = errors.New("down")
		r.do = func(ctx context.Context, o task.Order, _ io.Writer) error {
			if o.Task == "slow" && o.RunID == 1 {
				return errors.Join(work(ctx, 5*time.Hour), errors.New("broken"))
			}
			return nil
		}
		stop := r.serve(r.options())
		pass(day)
		stop()
		sent := map[string]int{}
		ids := map[string]bool{}
		for _, m := range r.alerts {
			sent[m.Facts["run"]+" "+m.Facts["task"]+" "+m.Event], ids[m.ID] = 1, true
		}
		r.equal(sent, "map[1 slow deadline_missed:1 1 slow task_failed:1 2 quick deadline_missed:1 2 slow deadline_missed:1]")
		r.equal([]int{len(r.alerts), len(ids)}, "[5 4]")
	})
}

func TestFilesStartOneRunEach(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\npartitions: [x, y]\ntriggers: {files: '{partition}_{date}.csv', every: 1h}\ntasks: {a: {do: it}}")
		arrive := func(date, partition, mark string) {
			r.files = append(r.files, schedule.Sighting{Date: date, Partition: partition, Name: partition + date, Mark: mark})
			r.drain()
		}
		arrive("1999-12-30", "x", "1")
		arrive("1999-12-31", "y", "1")
		r.equal(r.runs("f"), "[]")
		arrive("1999-12-30", "y", "1")
		r.drain()
		r.equal(r.runs("f"), "[12-30:v1:succeeded]")
		arrive("1999-12-30", "y", "2")
		r.equal(r.runs("f"), "[12-30:v1:succeeded 12-30:v1:succeeded]")
	})
}
