//go:build integration

package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/flow/version"
)

type executor struct {
	run    func(context.Context, task.Order, io.Writer) error
	alerts chan notice.Message
}

func (e executor) Run(ctx context.Context, o task.Order, log io.Writer) (task.Result, error) {
	return task.Result{}, e.run(ctx, o, log)
}

func (executor) Look(_ context.Context, _ task.Order, _ spec.Trigger, dates, _ []string) ([]schedule.Sighting, error) {
	return []schedule.Sighting{{Date: dates[0], Name: "in.csv"}}, nil
}

func (e executor) Alert(_ context.Context, _ task.Order, _ string, m notice.Message) error {
	e.alerts <- m
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// anyOrder is a task whose dates may run in any order.
type anyOrder struct{ task.Task }

func (anyOrder) Footprint() task.Footprint { return task.Footprint{Contained: true} }

type office struct {
	*testing.T
	books.Session
	where string
}

func newOffice(t *testing.T) office {
	where := bookstest.Where(t)
	return office{t, bookstest.Open(t, where, books.Options{Create: true, Files: t.TempDir()}), where}
}

func (o office) release(text string) {
	kinds := []task.Kind{{Name: "do", Read: func(*task.Source) task.Task { return nil }}, {Name: "alone", Read: func(*task.Source) task.Task { return anyOrder{} }}}
	v := must(version.Store(o.Context(), o.Session, must(tasktest.Load(o, kinds, text))))
	bookstest.Must(o, o.Write(o.Context(), "test", func(tx *books.Tx) error {
		tx.Unlogged()
		return version.SetHead(tx, task.Production, v.Flow, v, "ann")
	}))
}

// serve starts a scheduler with connections of its own, which lasts as long as the test.
func (o office) serve(e executor, keep time.Duration) {
	s, done := bookstest.Open(o, o.where, books.Options{}), make(chan error)
	go func() {
		done <- schedule.Serve(o.Context(), s, schedule.Options{Executor: e, Poll: 20 * time.Millisecond, Lease: 10 * time.Minute, Keep: keep})
	}()
	o.Cleanup(func() { bookstest.Must(o, <-done) })
}

func (o office) until(what string, met func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !met(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			o.Fatal("waited in vain for " + what)
		}
	}
}

func (o office) runs(flow string, state schedule.State) []*schedule.Run {
	return must(schedule.List(o.Context(), o.Session, schedule.Filter{Flow: flow, State: state, Limit: 1000})).Runs
}

func TestOnPostgreSQL(t *testing.T) {
	url := servers.PostgresURL(servers.For(t, servers.PostgresWith()), "postgres")
	t.Setenv("TIEOUT_TEST_POSTGRES", url)

	t.Run("two schedulers start nothing twice", func(t *testing.T) {
		o := newOffice(t)
		o.release("flow: wide\nschedule: {at_once: 4}\npartitions: [a, b, c, d, e]\ntasks: {x: {each: partition, do: it}, y: {each: partition, needs: x, do: it}, z: {needs: y, do: it}}")
		o.release("flow: next\ntasks: {x: {after: [wide.y, wide], do: it}}")
		o.release("flow: ticks\nschedule: '@every 1s'\ntasks: {x: {do: it}}")
		o.release("flow: files\ntriggers: {files: in.csv, every: 100ms}\ntasks: {x: {do: it}}")
		var started sync.Map
		e := executor{run: func(_ context.Context, order task.Order, _ io.Writer) error {
			if _, twice := started.LoadOrStore(order.Key, true); twice {
				t.Errorf("started twice: %+v", order)
			}
			return nil
		}}
		o.serve(e, time.Hour)
		o.serve(e, time.Hour)
		for _, flow := range []string{"next", "wide"} {
			must(schedule.Backfill(t.Context(), o.Session, schedule.Request{Flow: flow}, schedule.Range{From: "2026-11-01", Through: "2026-11-20"}))
		}
		o.until("the runs", func() bool {
			return len(o.runs("next", schedule.Succeeded)) == 20 && len(o.runs("ticks", schedule.Succeeded)) >= 3 && len(o.runs("files", schedule.Succeeded)) > 0
		})
		ticks := o.runs("ticks", "")
		for i, run := range ticks[1:] {
			if gap := ticks[i].Slot.Time().Sub(run.Slot.Time()); gap != time.Second {
				t.Errorf("the slots of runs %d and %d are %v apart", run.ID, ticks[i].ID, gap)
			}
		}
		if n := len(o.runs("files", "")); n != 1 {
			t.Errorf("one file started %d runs", n)
		}
	})

	t.Run("a scheduler that has lost its lease records nothing", func(t *testing.T) {
		o := newOffice(t)
		o.release("flow: f\nchannels: {ops: {webhook: 'https://hooks.example/x'}}\ntasks: {x: {do: it, alert: ops, deadline: 1ms}}")
		began, wake, alerts := make(chan int, 10), make(chan struct{}), make(chan notice.Message, 100)
		e := executor{alerts: alerts, run: func(_ context.Context, order task.Order, log io.Writer) error {
			fmt.Fprintln(log, "attempt", order.Attempt)
			if began <- order.Attempt; order.Attempt == 1 {
				<-wake
			} else if order.Attempt == 2 {
				return errors.New("broken")
			}
			return nil
		}}
		id := must(schedule.Trigger(t.Context(), o.Session, schedule.Request{Flow: "f"}, "", "key")).ID
		o.serve(e, 0)
		<-began
		conn := must(pgx.Connect(t.Context(), url))
		defer func() { _ = conn.Close(context.Background()) }()
		must(conn.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'`))
		o.serve(e, 0)
		<-began
		close(wake)
		must(schedule.Await(t.Context(), o.Session, []int64{id}, nil))
		for m := range alerts {
			if m.Event == "task_failed" {
				break
			}
		}
		must(schedule.Rerun(t.Context(), o.Session, id, schedule.From{}))
		must(schedule.Await(t.Context(), o.Session, []int64{id}, nil))
		all := must(schedule.Logs(t.Context(), o.Session, id, "x", "", 0)).Attempts
		if got := fmt.Sprintf("%s %s %s %s", all[0].State, all[1].State, all[2].State, all[2].Log); got != "interrupted failed succeeded attempt 3\n" {
			t.Error(got)
		}
	})

	t.Run("flows that wait for each other end, and are rerun together", func(t *testing.T) {
		o := newOffice(t)
		o.release("flow: a\ntasks: {x: {alone: it}, y: {after: b.x, alone: it}}")
		o.release("flow: b\ntasks: {x: {alone: it}, y: {after: a.x, alone: it}}")
		drain := func() {
			e := executor{run: func(_ context.Context, order task.Order, log io.Writer) error {
				_, err := io.WriteString(log, order.Date)
				return err
			}}
			bookstest.Must(t, schedule.Serve(t.Context(), o.Session, schedule.Options{Executor: e, UntilIdle: true}))
		}
		for _, ask := range [][2]string{{"a", "2026-11-02"}, {"b", "2026-11-01"}, {"a", "2026-11-01"}, {"b", "2026-11-02"}} {
			must(schedule.Backfill(t.Context(), o.Session, schedule.Request{Flow: ask[0]}, schedule.Range{From: ask[1], Through: ask[1]}))
			drain()
			o.runs("", "")
		}
		followers := must(schedule.Rerun(t.Context(), o.Session, 1, schedule.From{Task: "x", Downstream: true}))
		drain()
		done := must(schedule.List(t.Context(), o.Session, schedule.Filter{State: schedule.Succeeded, From: "2026-11-01", Through: "2026-11-02"})).Runs
		if got := fmt.Sprint(len(done), followers, must(schedule.LogFrom(t.Context(), o.Session, 4, "y", "", 2, 5))); got != "4 [{4 b [y] true}] &{11-02 10 true}" {
			t.Error(got)
		}
	})

	t.Run("orders, and a scheduler that ends when it is idle", func(t *testing.T) {
		o := newOffice(t)
		o.release("flow: f\ntasks: {x: {do: it}}")
		runs := must(schedule.Backfill(t.Context(), o.Session, schedule.Request{Flow: "f"}, schedule.Range{From: "2026-11-01", Through: "2026-11-03"})).Runs
		must(schedule.PauseRun(t.Context(), o.Session, runs[0].ID, true))
		must(schedule.Cancel(t.Context(), o.Session, runs[1].ID))
		bookstest.Must(t, schedule.Serve(t.Context(), o.Session, schedule.Options{UntilIdle: true, Executor: executor{run: func(context.Context, task.Order, io.Writer) error { return nil }}}))
		must(schedule.PauseFlow(t.Context(), o.Session, schedule.Pause{Flow: "f", Paused: true}))
		var states []schedule.State
		for _, run := range runs {
			states = append(states, must(schedule.Show(t.Context(), o.Session, run.ID)).State)
		}
		if fmt.Sprint(states) != "[queued cancelled succeeded]" {
			t.Error(states)
		}
	})

	t.Run("the server ends a lease that is not renewed", func(t *testing.T) {
		o := newOffice(t)
		p := must(o.Join(t.Context(), 4*time.Second))
		defer p.Leave()
		o.until("the lease to end", func() (ended bool) {
			bookstest.Must(t, o.Read(t.Context(), "test", func(tx *books.Tx) error { ended = !must(tx.Present(p.ID)); return nil }))
			return ended
		})
		if err := o.Write(t.Context(), "test", p.Fence); !errors.Is(err, books.ErrAbsent) || !errors.Is(p.Renew(t.Context()), books.ErrAbsent) {
			t.Error(err)
		}
	})
}
