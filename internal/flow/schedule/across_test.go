package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
)

// tangle releases flows whose tasks wait only for earlier ones, and returns what each task waits for.
func (r *rig) tangle(random *rand.Rand, flows []string) map[string][]string {
	var owners []string
	waits, texts := map[string][]string{}, map[string]string{}
	for n := range 3 * len(flows) {
		flow := flows[n%len(flows)]
		if n >= len(flows) {
			flow = flows[random.IntN(len(flows))]
		}
		name, keys, reads := fmt.Sprint("t", n), "", ""
		if n > 0 {
			other := random.IntN(n)
			switch waits[name] = []string{fmt.Sprint("t", other)}; {
			case owners[other] == flow:
				keys = fmt.Sprintf("needs: t%d, ", other)
			case random.IntN(2) == 0:
				keys = fmt.Sprintf("after: %s.t%d, ", owners[other], other)
			default:
				reads = fmt.Sprint(", reads: t", other)
			}
		}
		owners, texts[flow] = append(owners, flow), texts[flow]+fmt.Sprintf("  %s: {%sdo: {by: day, writes: %[1]s%[3]s}}\n", name, keys, reads)
	}
	for _, flow := range flows {
		r.release("flow: " + flow + "\nschedule: {cron: '@daily'}\ntasks:\n" + texts[flow])
	}
	return waits
}

func TestWaitsThatMakeNoCircleEndInAnyOrderOfRequests(t *testing.T) {
	for seed := range uint64(12) {
		rigged(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 8))
			flows, dates := []string{"a", "b", "c"}[:2+seed%2], []string{"1999-12-01", "1999-12-02", "1999-12-03"}
			waits, done, atWork := r.tangle(random, flows), map[string]bool{}, map[string]map[int64]int{"a": {}, "b": {}, "c": {}}
			r.do = func(ctx context.Context, o task.Order, _ io.Writer) error {
				r.locked(func() {
					if atWork[o.Flow][o.RunID]++; len(atWork[o.Flow]) > 1 || done[o.Task+o.Date] || waits[o.Task] != nil && !done[waits[o.Task][0]+o.Date] {
						r.Errorf("seed %d: %s ran for %s too early, twice, or beside another run", seed, o.Task, o.Date)
					}
				})
				defer r.locked(func() {
					if done[o.Task+o.Date], atWork[o.Flow][o.RunID] = true, atWork[o.Flow][o.RunID]-1; atWork[o.Flow][o.RunID] == 0 {
						delete(atWork[o.Flow], o.RunID)
					}
				})
				return work(ctx, time.Duration(o.Task[1]%3)*time.Second)
			}
			for _, n := range random.Perm(len(flows) * len(dates)) {
				if flow, date := flows[n/len(dates)], dates[n%len(dates)]; seed%3 == 0 || seed%3 == 1 && random.IntN(2) == 0 {
					r.backfill(flow, date, date, 0, nil)
				} else {
					r.trigger(flow, date)
				}
				if random.IntN(3) == 0 {
					r.drain()
				}
			}
			r.drain()
			if all := r.runs(""); strings.Count(fmt.Sprint(all), "succeeded") != len(all) {
				r.Errorf("seed %d:\n%s", seed, r.listing(schedule.Filter{}))
			}
		})
	}
}

func (r *rig) listing(f schedule.Filter) string {
	var text strings.Builder
	if err := must(schedule.List(r.Context(), r.s, f)).WriteText(&text); err != nil {
		r.Fatal(err)
	}
	return text.String()
}

func TestAStalledSlotHoldsUpNoLaterOne(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: a\nschedule: 0 1 * * *\ntasks: {load: {do: {writes: t, by: day}}}")
		r.release("flow: b\nschedule: 0 2 * * *\ntasks: {read: {do: {reads: t}}}")
		r.do = func(_ context.Context, o task.Order, _ io.Writer) error {
			if o.RunID == 1 && o.Attempt == 1 {
				return errors.New("no")
			}
			return nil
		}
		defer r.serve(r.options())()
		pass(day + 3*time.Hour)
		r.trigger("b", "2000-01-01")
		pass(2 * poll)
		r.equal(r.runs("b"), "[01-01:v1:running 01-02:v1:succeeded 01-01:v1:queued]")
		for _, want := range []string{"behind run 2", "read: waiting for a.load to succeed for 2000-01-01, in run 1"} {
			if text := r.listing(schedule.Filter{Flow: "b"}); !strings.Contains(text, want) {
				r.Errorf("no %q in\n%s", want, text)
			}
		}
		must(schedule.Rerun(r.Context(), r.s, 1, schedule.From{}))
		pass(2 * poll)
		r.equal(r.runs("b"), "[01-01:v1:succeeded 01-02:v1:succeeded 01-01:v1:succeeded]")
	})
}

func TestARunKeepsItsTurnUntilItHasReadWhatItStaged(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: a\ntasks: {x: {do: it}}")
		r.release("flow: b\ntasks: {stage: {do: {writes: staged}}, join: {after: a, do: {reads: staged}}}")
		r.backfill("b", "1999-12-01", "1999-12-01", 0, nil)
		r.drain()
		r.trigger("b", "1999-12-02")
		r.trigger("a", "1999-12-02")
		r.drain()
		r.equal(r.runs("b"), "[12-01:v1:running 12-02:v1:queued]")
		r.trigger("a", "1999-12-01")
		r.drain()
		r.equal(r.runs("b"), "[12-01:v1:succeeded 12-02:v1:succeeded]")
	})
}

func TestARerunReachesTheFlowsThatFollow(t *testing.T) {
	rigged(t, func(r *rig) {
		r.release("flow: a\nschedule: '@daily'\ntasks: {load: {do: {writes: t}}, apart: {do: it}, last: {after: c, do: it}}")
		r.release("flow: b\ntasks: {read: {do: {reads: t}}, next: {needs: read, do: it}, other: {after: a.apart, do: it}}")
		r.release("flow: c\ntasks: {x: {after: b.next, do: it}}")
		for _, date := range []string{"1999-12-01", "1999-12-02"} {
			r.trigger("a", date)
			r.trigger("b", date)
			r.trigger("c", date)
		}
		r.drain()
		r.equal(must(schedule.Rerun(r.Context(), r.s, 4, schedule.From{Task: "apart"})), "[{5 b [other] false}]")
		r.drain()
		r.orders = nil
		r.equal(must(schedule.Rerun(r.Context(), r.s, 1, schedule.From{Task: "load", Downstream: true})), "[{1 a [last] true} {2 b [read] true} {3 c [x] true}]")
		r.drain()
		var order []string
		for _, o := range r.orders {
			order = append(order, o.Task)
		}
		r.equal(order, "[load read next x last]")

		must(schedule.Trigger(r.Context(), r.s, schedule.Request{Flow: "c", Alone: true}, "1999-12-01", ""))
		r.drain()
		_, err := schedule.Rerun(r.Context(), r.s, 1, schedule.From{Task: "load", Downstream: true})
		r.refused(err, "run 7 of c cannot be rerun")
		r.equal(r.runs("b"), "[12-01:v1:succeeded 12-02:v1:succeeded]")
	})
}
