package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/task"
)

// crash runs a scheduler that dies at one of its operations on the books: from then on it can store nothing.
func (r *rig) crash(at int64) {
	ctx, kill := context.WithCancel(r.Context())
	defer kill()
	var operations atomic.Int64
	s := bookstest.Open(r.T, r.where, books.Options{Allow: func(books.Session, string) error {
		if operations.Add(1) < at {
			return nil
		}
		kill()
		return errors.New("dead")
	}})
	bookstest.Must(r.T, schedule.Serve(ctx, s, r.options()))
}

func TestCrashesMissNothingAndDoubleNothing(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rigged(t, func(r *rig) {
				const steps = 6
				random := rand.New(rand.NewPCG(seed, 0))
				text := "flow: f\nschedule: {cron: '0 1 * * *', through: 2000-01-03, at_once: 2}\npartitions: [x, y]\nparallel: 2\ntasks:\n"
				each, needs := map[string]bool{}, map[string][]string{}
				for step := range steps {
					name, keys := fmt.Sprint("t", step), ""
					if each[name] = random.IntN(2) == 0; each[name] {
						keys = ", each: partition"
					}
					if step > 1 {
						needs[name] = []string{fmt.Sprint("t", random.IntN(step)), fmt.Sprint("t", random.IntN(step))}
						keys += fmt.Sprintf(", needs: [%s, %s]", needs[name][0], needs[name][1])
					}
					text += fmt.Sprintf("  %s: {do: it%s}\n", name, keys)
				}
				r.release(text)
				must(schedule.Backfill(r.Context(), r.s, schedule.Request{Flow: "f"}, schedule.Range{From: "1999-12-30", Through: "1999-12-31"}))

				type instance struct {
					run             int64
					task, partition string
				}
				done, attempts, running := map[instance]bool{}, map[instance]int{}, map[int64]int{}
				r.do = func(ctx context.Context, o task.Order, _ io.Writer) error {
					me := instance{o.RunID, o.Task, o.Partition}
					r.locked(func() {
						if running[o.RunID]++; o.Attempt <= attempts[me] || running[o.RunID] > 2 {
							r.Errorf("attempt %d of %v follows %d, with %d running", o.Attempt, me, attempts[me], running[o.RunID])
						}
						attempts[me] = o.Attempt
						for _, need := range needs[o.Task] {
							for _, p := range map[bool][]string{true: {"x", "y"}, false: {""}}[each[need]] {
								if (p == "" || o.Partition == "" || p == o.Partition) && !done[instance{o.RunID, need, p}] {
									r.Errorf("%v starts before %s %s", me, need, p)
								}
							}
						}
					})
					err := work(ctx, time.Duration(10+7*int(o.Task[1]-'0')+len(o.Partition))*time.Minute)
					r.locked(func() { done[me], running[o.RunID] = done[me] || err == nil, running[o.RunID]-1 })
					return err
				}
				for range 25 {
					r.crash(1 + random.Int64N(7))
					pass(time.Duration(random.IntN(8)) * time.Hour)
				}
				pass(3 * day)
				r.drain()
				r.equal(r.runs("f"), "[12-30:v1:succeeded 12-31:v1:succeeded 01-01:v1:succeeded 01-02:v1:succeeded 01-03:v1:succeeded]")
				interrupted := 0
				for id := range int64(5) {
					for _, i := range must(schedule.Show(r.Context(), r.s, id+1)).Tasks {
						all := must(schedule.Logs(r.Context(), r.s, id+1, i.Task, i.Partition, 0)).Attempts
						for n, a := range all {
							if want := map[bool]schedule.State{true: schedule.Succeeded, false: schedule.Interrupted}[n == i.Attempt-1]; a.State != want || a.Number != n+1 {
								r.Errorf("run %d: %+v", id+1, a)
							}
						}
						if interrupted += len(all) - 1; !done[instance{id + 1, i.Task, i.Partition}] {
							r.Errorf("run %d never did %s", id+1, i.Name())
						}
					}
				}
				if interrupted == 0 {
					r.Error("no crash hit an attempt")
				}
			})
		})
	}
}
