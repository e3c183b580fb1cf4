package schedule_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/flow/notice"
	"github.com/tieout/tieout/internal/flow/schedule"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/flow/version"
)

// Tests run on the made-up clock of synctest, which starts at midnight UTC on 2000-01-01.
const (
	poll = time.Hour
	day  = 24 * time.Hour
)

// touch writes and reads tables, as far as the scheduler knows.
type touch struct{ footprint task.Footprint }

func (t touch) Footprint() task.Footprint          { return t.footprint }
func (touch) Run(context.Context, *task.Run) error { return nil }

var kinds = []task.Kind{{Name: "do", Read: func(s *task.Source) task.Task {
	var t touch
	m := s.Settings(s.Node, "do", "nothing", "writes", "reads", "checks", "by", "scans", "remembers")
	for key, uses := range map[string]*[]task.Use{"writes": &t.footprint.Writes, "reads": &t.footprint.Reads} {
		if name := s.Label(m.Get(key), key); name != "" {
			*uses = []task.Use{{Thing: task.Thing{Table: task.Table{Connection: task.Warehouse, Name: name}}}}
		}
	}
	if name := s.Label(m.Get("checks"), "checks"); name != "" {
		t.footprint.Gates = []task.Thing{{Table: task.Table{Connection: task.Warehouse, Name: name}}}
		t.footprint.Reads = append(t.footprint.Reads, task.Use{Thing: t.footprint.Gates[0]})
	}
	if by := s.Label(m.Get("by"), "by"); by != "" {
		t.footprint.Writes[0].Partition = []string{by}
		if by == "day" {
			t.footprint.Writes[0].Dated = []string{by}
		}
	}
	if t.footprint.Contained = m.Get("remembers") == nil; m.Get("scans") == nil && t.footprint.Reads != nil {
		t.footprint.Reads[0].Dated = []string{"day"}
	}
	return t
}}}

// rig is books, and the executor of their schedulers.
type rig struct {
	*testing.T
	s     books.Session
	where string

	mu      sync.Mutex
	do      func(context.Context, task.Order, io.Writer) error
	orders  []task.Order
	alerts  []notice.Message
	refusal error
	files   []schedule.Sighting
}

func rigged(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		where := t.TempDir()
		test(&rig{T: t, where: where, s: bookstest.Open(t, where, books.Options{Create: true})})
	})
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) Run(ctx context.Context, o task.Order, log io.Writer) (result task.Result, err error) {
	if r.locked(func() { r.orders = append(r.orders, o) }); r.do != nil {
		err = r.do(ctx, o, log)
	}
	return task.Result{Summary: o.Task + o.Partition}, err
}

func (r *rig) Look(_ context.Context, _ task.Order, _ spec.Trigger, dates, _ []string) (found []schedule.Sighting, _ error) {
	r.locked(func() { found = slices.Clone(r.files) })
	return slices.DeleteFunc(found, func(s schedule.Sighting) bool { return !slices.Contains(dates, s.Date) }), nil
}

func (r *rig) Alert(_ context.Context, _ task.Order, _ string, m notice.Message) (err error) {
	r.locked(func() { r.alerts, err, r.refusal = append(r.alerts, m), r.refusal, nil })
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) release(text string) { release(r.T, r.s, text) }

func release(t testing.TB, s books.Session, text string) {
	v := must(version.Store(t.Context(), s, must(tasktest.Load(t, kinds, text))))
	bookstest.Must(t, s.Write(t.Context(), "test", func(tx *books.Tx) error {
		tx.Unlogged()
		return version.SetHead(tx, task.Production, v.Flow, v, "ann")
	}))
}

func (r *rig) trigger(flow, date string) int64 {
	return must(schedule.Trigger(r.Context(), r.s, schedule.Request{Flow: flow}, date, "")).ID
}

func (r *rig) options() schedule.Options {
	return schedule.Options{Executor: r, Poll: poll, Lease: 100 * poll}
}

// serve starts a scheduler, and returns what stops it.
func (r *rig) serve(o schedule.Options) (stop func()) {
	ctx, cancel := context.WithCancel(r.Context())
	var done sync.WaitGroup
	done.Go(func() {
		if err := schedule.Serve(ctx, r.s, o); err != nil {
			r.Error(err)
		}
	})
	synctest.Wait()
	return func() { cancel(); done.Wait() }
}

// drain runs a scheduler until it is idle.
func (r *rig) drain() {
	o := r.options()
	o.UntilIdle = true
	bookstest.Must(r.T, schedule.Serve(r.Context(), r.s, o))
}

// pass lets time go by, and all that it brings be done.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func work(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (r *rig) equal(got any, want string) {
	r.Helper()
	if fmt.Sprint(got) != want {
		r.Errorf("got  %v\nwant %s", got, want)
	}
}

func (r *rig) refused(err error, want string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		r.Errorf("got %v, want %s", err, want)
	}
}

// runs gives each one's day, version and state, the oldest first.
func (r *rig) runs(flow string) (all []string) {
	for _, run := range slices.Backward(must(schedule.List(r.Context(), r.s, schedule.Filter{Flow: flow, Limit: 1000})).Runs) {
		all = append(all, fmt.Sprintf("%s:v%d:%s", run.Date[5:], run.Version, run.State))
	}
	return all
}

// tasks gives a run's state, and each task's with its attempts.
func (r *rig) tasks(id int64) []string {
	report := must(schedule.Show(r.Context(), r.s, id))
	all := []string{string(report.State)}
	for _, i := range report.Tasks {
		all = append(all, fmt.Sprintf("%s:%s:%d", i.Name(), i.State, i.Attempt))
	}
	return all
}
