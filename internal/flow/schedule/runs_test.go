package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

const fanned = `flow: f
partitions: [x, y]
params: {region: north}
tasks:
  a: {each: partition, do: it}
  b: {each: partition, needs: a, do: it}
  c: {needs: b, do: it}
`

func TestAFailureBlocksWhatFollowsUntilARerun(t *testing.T) {
	rigged(t, func(r *rig) {
		r.do = func(_ context.Context, o task.Order, _ io.Writer) error {
			if o.Task == "a" && o.Partition == "x" && o.Attempt == 1 {
				return errors.New("no\x00\xff")
			}
			return nil
		}
		tried := func() (yes bool) {
			_ = r.s.Read(r.Context(), "test", func(tx *books.Tx) error { yes = must(schedule.Tried(tx, "f", 1)); return nil })
			return yes
		}
		id := must(schedule.Try(r.Context(), r.s, must(tasktest.Load(r, kinds, fanned)), "", map[string]string{"region": "south"}, r.options())).ID
		r.equal(r.tasks(id), "[failed a[x]:failed:1 a[y]:succeeded:1 b[x]:blocked:0 b[y]:succeeded:1 c:blocked:0]")
		r.equal(tried(), "false")
		_, err := schedule.Rerun(r.Context(), r.s, id, schedule.From{Task: "c"})
		r.refused(err, "earlier ones have failed")
		must(schedule.RerunHere(r.Context(), r.s, id, schedule.From{}, r.options()))
		last := r.orders[len(r.orders)-1]
		r.equal([]any{tried(), last.Params, last.Needed[0].Summary, last.Needed[1].Summary}, "[true map[region:south] bx by]")

		must(schedule.Rerun(r.Context(), r.s, id, schedule.From{Task: "b", Partition: "y"}))
		r.drain()
		r.equal(r.tasks(id), "[succeeded a[x]:succeeded:2 a[y]:succeeded:1 b[x]:succeeded:1 b[y]:succeeded:2 c:succeeded:2]")
		r.equal(r.orders[len(r.orders)-1].Key == last.Key, "false")
	})
}

func TestRetriesTimeoutsAndWaits(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release(`flow: f
defaults: {retries: 2, retry_after: 10m, timeout: 30m}
tasks: {flaky: {do: it}, final: {do: it}, slow: {do: it}, polls: {do: it}, never: {do: it, retries: 0}}`)
		r.do = func(ctx context.Context, o task.Order, log io.Writer) error {
			fmt.Fprintf(log, "%s %d%s\n", time.Now().UTC().Format("15:04"), o.Attempt, o.Note)
			switch {
			case o.Task == "flaky" && o.Attempt < 3:
				return errors.New("again")
			case o.Task == "final":
				return task.Final{Err: errors.New("never")}
			case o.Task == "slow":
				return work(ctx, day)
			case o.Task == "polls" && o.Note != "++", o.Task == "never":
				return &task.Later{After: 7 * time.Minute, Why: "no file", Note: o.Note + "+"}
			}
			return nil
		}
		id := r.trigger("f", "")
		r.drain()
		r.equal(r.tasks(id), "[failed flaky:succeeded:3 final:failed:1 slow:failed:3 polls:succeeded:1 never:failed:1]")
		logs := func(name string) []*schedule.Attempt {
			return must(schedule.Logs(r.Context(), r.s, id, name, "", 0)).Attempts
		}
		r.equal(logs("flaky")[2].Log+logs("slow")[1].Log+logs("polls")[0].Log, "00:20 3\n00:40 2\n00:00 1\n00:07 1+\n00:14 1++\n")
		r.equal(logs("never")[0].Why, "it timed out after 30m0s: no file")
	})
}

func TestALongLogKeepsItsEnds(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\ntasks: {a: {do: it}}")
		r.do = func(_ context.Context, _ task.Order, log io.Writer) error {
			for line := range 40_000 {
				fmt.Fprintf(log, "%099d\n", line)
			}
			return nil
		}
		id := r.trigger("f", "")
		r.drain()
		log := must(schedule.Logs(r.Context(), r.s, id, "", "", 1)).Attempts[0].Log
		r.equal([]bool{len(log) < 1<<20+200, strings.HasPrefix(log, fmt.Sprintf("%099d\n", 0)), strings.HasSuffix(log, "39999\n"), strings.Contains(log, "left out")}, "[true true true true]")
	})
}

func TestPauseAndCancel(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: f\ntasks: {a: {do: it}, b: {needs: a, do: it}, c: {needs: b, do: it}}")
		r.do = func(ctx context.Context, _ task.Order, _ io.Writer) error { return work(ctx, day) }
		must(schedule.PauseFlow(r.Context(), r.s, schedule.Pause{Flow: "f", Paused: true}))
		id := r.trigger("f", "")
		defer r.serve(r.options())()
		r.equal(r.tasks(id), "[queued]")
		must(schedule.PauseFlow(r.Context(), r.s, schedule.Pause{Flow: "f"}))
		pass(poll)
		must(schedule.PauseRun(r.Context(), r.s, id, true))
		pass(2 * day)
		r.equal(r.tasks(id), "[running a:succeeded:1 b:queued:0 c:pending:0]")
		must(schedule.PauseRun(r.Context(), r.s, id, false))
		pass(poll)
		_, err := schedule.Rerun(r.Context(), r.s, id, schedule.From{Task: "a"})
		r.refused(err, "b is running")
		must(schedule.CancelFlow(r.Context(), r.s, "", "f"))
		pass(poll)
		r.equal(r.tasks(id), "[cancelled a:succeeded:1 b:cancelled:1 c:cancelled:0]")
		must(schedule.Rerun(r.Context(), r.s, id, schedule.From{}))
		pass(3 * day)
		r.equal(r.tasks(id), "[succeeded a:succeeded:1 b:succeeded:2 c:succeeded:1]")
	})
}

func TestRequestsAreSafeToRepeat(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release(fanned + "schedule: 0 0 * * mon-fri")
		q, week := schedule.Request{Flow: "f"}, schedule.Range{From: "1999-12-03", Through: "1999-12-07"}
		for range 2 {
			r.equal(must(schedule.Trigger(r.Context(), r.s, q, "1999-12-06", "k")).ID, "1")
			must(schedule.Backfill(r.Context(), r.s, q, week))
			r.drain()
		}
		must(schedule.Backfill(r.Context(), r.s, schedule.Request{Flow: "f", Params: map[string]string{"region": "north"}}, week)) // the default
		r.equal(r.runs("f"), "[12-06:v1:succeeded 12-03:v1:succeeded 12-07:v1:succeeded]")
		_, err := schedule.Trigger(r.Context(), r.s, q, "1999-12-07", "k")
		r.refused(err, "started run 1")
		_, err = schedule.Trigger(r.Context(), r.s, schedule.Request{Flow: "f", Params: map[string]string{"regoin": ""}}, "", "")
		r.refused(err, `did you mean "region"?`)
	})
}

func TestFlowsWaitForEachOther(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: daily\nschedule: '@daily'\ntasks: {load: {do: {writes: t}}}")
		r.release("flow: once\ntasks: {load: {do: {writes: rates}}}")
		r.release("flow: f\ntasks: {t: {do: {reads: t}}, rates: {do: {reads: rates}}, after: {after: once, do: it}}")
		id := r.trigger("f", "1999-12-02")
		r.trigger("daily", "1999-12-01")
		r.trigger("once", "1999-12-01")
		r.drain()
		r.equal(r.tasks(id), "[running t:waiting:0 rates:succeeded:1 after:waiting:0]")
		r.trigger("daily", "1999-12-02")
		r.trigger("once", "1999-12-02")
		r.drain()
		r.equal(r.tasks(id), "[succeeded t:succeeded:1 rates:succeeded:1 after:succeeded:1]")
	})
}

func TestCoreWorkHasPlacesAndNormalWorkIsNotStarved(t *testing.T) {
	rigged(t, func(r *rig) {
		for _, level := range []string{"normal", "important", "core"} {
			r.release(fmt.Sprintf("flow: %s\npriority: %[1]s\npartitions: [%s]\ntasks: {a: {each: partition, do: it}}", level, strings.Trim(strings.ReplaceAll(fmt.Sprint(count(90)), " ", ","), "[]")))
		}
		r.do = func(ctx context.Context, _ task.Order, _ io.Writer) error { return work(ctx, day) }
		started := func() map[string]int {
			counts := map[string]int{}
			r.locked(func() {
				for _, o := range r.orders {
					counts[o.Flow]++
				}
			})
			return counts
		}
		r.trigger("normal", "")
		defer r.serve(r.options())()
		r.trigger("important", "")
		r.trigger("core", "")
		pass(poll)
		r.equal(started(), "map[core:2 normal:6]")
		pass(10 * day)
		if got := started(); got["normal"] < 6+5 || got["important"] <= got["normal"]-6 || got["core"] <= got["important"] || got["core"]+got["important"]+got["normal"] != 88 {
			r.Error(got)
		}
	})
}

func count(n int) (numbers []int) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}
