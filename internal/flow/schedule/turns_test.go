package schedule_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
)

func (r *rig) backfill(flow, from, through string, atOnce int, params map[string]string) {
	must(schedule.Backfill(r.Context(), r.s, schedule.Request{Flow: flow, Params: params}, schedule.Range{From: from, Through: through, AtOnce: atOnce}))
}

func (r *rig) show(id int64) *schedule.Report { return must(schedule.Show(r.Context(), r.s, id)) }

func TestASlotGoesBeforeTheRestOfAWideBackfill(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\nschedule: 30 1 * * *\ntasks: {a: {do: it}}")
		r.do = func(ctx context.Context, o task.Order, _ io.Writer) error {
			return work(ctx, time.Duration(1+o.RunID)*time.Hour)
		}
		r.backfill("f", "1999-12-01", "1999-12-04", 2, nil)
		defer r.serve(r.options())()
		pass(150 * time.Minute)
		r.equal(r.runs("f"), "[12-01:v1:succeeded 12-02:v1:running 12-03:v1:queued 12-04:v1:queued 01-01:v1:queued]")
		r.equal([]int64{r.show(3).Behind, r.show(5).Behind}, "[5 2]")
		pass(time.Hour)
		r.equal(r.runs("f"), "[12-01:v1:succeeded 12-02:v1:succeeded 12-03:v1:running 12-04:v1:queued 01-01:v1:running]")
	})
}

func TestARunForADateThatUpstreamLacksHoldsUpNoSlot(t *testing.T) {
	for name, ask := range map[string]func(*rig){
		"backfill": func(r *rig) { r.backfill("b", "1999-12-01", "1999-12-02", 0, nil) },
		"trigger":  func(r *rig) { r.trigger("b", "1999-12-01"); r.trigger("b", "1999-12-02") },
	} {
		t.Run(name, func(t *testing.T) {
			rigged(t, func(r *rig) {
				r.release("flow: a\nschedule: 0 1 * * *\ntasks: {load: {do: {writes: t, by: day}}}")
				r.release("flow: b\nschedule: 0 2 * * *\ntasks: {first: {do: it}, read: {needs: first, do: {reads: t}}}")
				ask(r)
				r.drain()
				pass(2 * day)
				r.drain()
				r.equal(r.runs("b"), "[12-01:v1:running 12-02:v1:"+map[string]string{"backfill": "queued", "trigger": "running"}[name]+" 01-01:v1:succeeded 01-02:v1:succeeded]")
				r.backfill("a", "1999-12-01", "1999-12-02", 0, nil)
				r.drain()
				r.equal(r.runs("b"), "[12-01:v1:succeeded 12-02:v1:succeeded 01-01:v1:succeeded 01-02:v1:succeeded]")
			})
		})
	}
}

func TestABackfillDoesNotDeadlockFlowsThatWaitForEachOther(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: a\ntasks: {x: {do: it}, y: {after: b.x, do: it}}")
		r.release("flow: b\ntasks: {x: {do: it}, y: {after: a.x, do: it}}")
		r.backfill("a", "1999-12-01", "1999-12-01", 0, nil)
		r.drain()
		r.trigger("a", "1999-12-02")
		r.trigger("b", "1999-12-02")
		r.trigger("b", "1999-12-01")
		r.drain()
		r.equal([]any{r.runs("a"), r.runs("b")}, "[[12-01:v1:succeeded 12-02:v1:succeeded] [12-02:v1:succeeded 12-01:v1:succeeded]]")
	})
}

func TestCatchingUpLeavesOutWhatWasBackfilled(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\nschedule: 30 1 * * *\nparams: {region: north}\ntasks: {a: {do: it}}")
		r.backfill("f", "2000-01-01", "2000-01-01", 0, nil) // before its slot
		pass(5 * day)
		r.backfill("f", "2000-01-02", "2000-01-03", 0, nil)
		r.backfill("f", "2000-01-04", "2000-01-04", 0, map[string]string{"region": "south"})
		r.backfill("f", "2000-01-05", "2000-01-05", 0, map[string]string{"region": "north"})
		must(schedule.Cancel(r.Context(), r.s, 3))
		r.drain()
		r.equal(r.runs("f")[5:], "[01-01:v1:succeeded 01-02:v1:skipped 01-03:v1:succeeded 01-04:v1:succeeded 01-05:v1:skipped]")
		r.equal(r.show(7).Why, "it was backfilled")
	})
}

func TestAReaderGoesByTheVersionOfTheWritersRun(t *testing.T) {
	rigged(t, func(r *rig) {
		r.do = func(_ context.Context, o task.Order, _ io.Writer) error {
			if o.Task == "fails" {
				return errors.New("no")
			}
			return nil
		}
		const a = "flow: a\nschedule: 0 1 * * *\ntasks: "
		r.release(a + "{other: {do: it}}")
		r.trigger("a", "1999-12-01")
		r.drain()
		r.release(a + "{load: {do: {writes: x}}}")
		r.release("flow: b\ntasks: {read: {do: {reads: x}}}")
		id := r.trigger("b", "1999-12-01")
		r.drain()
		r.equal(r.tasks(id), "[running read:waiting:0]")
		r.equal(strings.Contains(r.show(id).Tasks[0].Why, "run 1 has version 1, which does not write"), "true")
		r.trigger("a", "1999-12-01")
		r.drain()
		r.equal(r.tasks(id), "[succeeded read:succeeded:1]")

		// The writer is renamed after its run has begun, and that run fails in another task.
		r.release(a + "{fails: {do: it, retries: 0}, load: {after: gate, do: {writes: x}}}")
		r.release("flow: gate\ntasks: {open: {do: it}}")
		r.trigger("a", "1999-12-02")
		r.drain()
		r.release(a + "{renamed: {do: {writes: x}}}")
		id = r.trigger("b", "1999-12-02")
		r.drain()
		r.equal(r.tasks(id), "[running read:waiting:0]")
		r.trigger("gate", "1999-12-02")
		r.drain()
		r.equal(r.tasks(id), "[succeeded read:succeeded:1]")
	})
}

func TestAfterNeedsARunThatHasTheTask(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: a\ntasks: {other: {do: it}}")
		r.release("flow: b\ntasks: {x: {after: a.load, do: it}}")
		id := r.trigger("b", "")
		r.trigger("a", "")
		r.drain()
		r.equal(r.show(id).Waiting, "x: waiting for a.load to succeed for 2000-01-01 in a new run, since run 2 has version 1, which has no such task")
		r.release("flow: a\ntasks: {load: {do: it}}")
		r.trigger("a", "")
		r.drain()
		r.equal(r.tasks(id), "[succeeded x:succeeded:1]")
	})
}

func TestAFileUnderAnOldMarkerStartsNoRun(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\ntriggers: {files: bill.csv, marker: .ok, every: 1h}\ntasks: {a: {do: it}}")
		defer r.serve(r.options())()
		pass(time.Minute)
		var counts []int
		for _, mark := range []string{"first", "first", "half", "half", "half", "whole", "whole", "whole"} {
			r.locked(func() {
				r.files = []schedule.Sighting{{Date: "2000-01-01", Name: "bill.csv", Mark: mark, OldMarker: mark == "half"}}
			})
			pass(time.Hour)
			counts = append(counts, len(r.runs("f")))
		}
		r.equal(counts, "[0 1 1 1 1 1 2 2]")
	})
}

func TestAQueuedRunSaysWhy(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\ntasks: {a: {do: it}}")
		pause := func(paused bool) *schedule.Pause {
			return must(schedule.PauseFlow(r.Context(), r.s, schedule.Pause{Flow: "f", Paused: paused}))
		}
		r.equal(r.show(r.trigger("f", "")).Run, "Run 1 of f for 2000-01-01, version 1 in production: queued")
		pause(true)
		run := must(schedule.Trigger(r.Context(), r.s, schedule.Request{Flow: "f"}, "", ""))
		r.equal(run, "Run 2 of f for 2000-01-01, version 1 in production: queued behind run 1, and its flow is paused")
		r.equal(strings.Contains(string(must(json.Marshal(r.show(2)))), `"flow_paused":true,"behind":1`), "true")
		r.equal(pause(false), "f is resumed in production, and begins runs again.")
		r.equal(pause(false), "f already begins runs in production: it was not paused.")
	})
}
