package enginetest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/kinds/query"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

// testUnseen looks at a table from another session at the last moment before its commit, and then ends the writer's session.
func testUnseen(r *rig) {
	for _, w := range []engine.Write{r.whole("w"), r.parted("p")} {
		name := w.Table.Name
		interrupted := func(look func()) {
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			w := w
			w.Audit = func(ctx context.Context, v *engine.View) error {
				a := v.Args()
				query := "select count(*) from " + v.From(a, "t")
				if row, err := v.Row(ctx, query, a.Values...); err != nil || row[0].String != "2" {
					r.Errorf("the audit counts %v, with the error %v", row, err)
				}
				look()
				cancel()
				return nil
			}
			_, err := engine.Publish(ctx, r.on(1, "gd"), w, func(s *engine.Stage) error { return copyRows(ctx, s, paid, "8|8.00", "9|9.00") })
			if !errors.Is(err, context.Canceled) {
				r.Fatalf("got the error %v from a write that was cancelled", err)
			}
			look()
		}
		interrupted(func() {
			if columns, err := engine.Columns(r.Context(), r.site, w.Table); columns != nil || err != nil {
				r.Errorf("a table that is not published has the columns %v, and the error %v", columns, err)
			}
		})
		r.must(r.put(r.on(1, "gd"), w, paid, "1|1.00"))
		interrupted(func() { r.holds(name, "id", "1") })
		r.must(r.put(r.on(1, "gd"), w, paid, "2|2.00"))
		r.holds(name, "id", "2")
	}
	r.tables("p", "w")
}

func testAtOnce(r *rig) {
	// All the partitions stage before any publishes, first with no schema or table, and then with a new column.
	for _, header := range []string{"id:integer", "id:integer", "other:integer"} {
		var staging, all sync.WaitGroup
		staging.Add(4)
		for day := 1; day <= 4; day++ {
			run := r.on(day, "gd")
			all.Go(func() {
				arrive := sync.OnceFunc(staging.Done)
				defer arrive()
				if _, err := engine.Publish(r.Context(), run, r.parted("p"), func(s *engine.Stage) error {
					err := copyRows(r.Context(), s, header, "1", "2")
					arrive()
					staging.Wait()
					return err
				}); err != nil {
					r.Error(err)
				}
			})
		}
		all.Wait()
		r.holds("p", "count(*), count(distinct day)", "8|4")
	}
	var all sync.WaitGroup
	for i := range 8 {
		run, w := r.on(9, "gd"), []engine.Write{r.parted("p"), r.whole("w")}[i%2]
		all.Go(func() {
			if err := r.put(run, w, "id:integer", "1", "2", "3"); err != nil {
				r.Error(err)
			}
		})
	}
	all.Wait()
	r.holds("p", "count(*)", "11")
	r.holds("w", "count(*)", "3")
}

// testHistory holds a table to a map, through a seeded run of replacements, merges and failed audits.
func testHistory(r *rig) {
	random, model := rand.New(rand.NewPCG(8, 1)), map[int]map[int]int{}
	for step := range 25 {
		day, w, rows := 1+random.IntN(3), r.parted("h"), map[int]int{}
		var lines []string
		for _, id := range random.Perm(6)[:random.IntN(5)] {
			rows[id], lines = step, append(lines, fmt.Sprint(id, "|", step))
		}
		if random.IntN(2) == 0 {
			w.Key = []string{"id"}
		}
		if step > 0 && random.IntN(4) == 0 {
			w.Audit = func(context.Context, *engine.View) error { return errors.New("refused") }
			r.refused(r.put(r.on(day, "gd"), w, "id:integer step:integer", lines...), "refused")
		} else {
			r.must(r.put(r.on(day, "gd"), w, "id:integer step:integer", lines...))
			for id, was := range model[day] {
				if _, given := rows[id]; !given && w.Key != nil {
					rows[id] = was
				}
			}
			model[day] = rows
		}
		var want []string
		for day, rows := range model {
			for id, step := range rows {
				want = append(want, fmt.Sprintf("2026-11-%02d|%d|%d", day, id, step))
			}
		}
		r.holds("h", "day, id, step", want...)
	}
}

// testCancel needs the statement to end on the server, since the next write waits for its lock.
func testCancel(r *rig) {
	f, err := tasktest.Load(r, query.Kinds, fmt.Sprintf("flow: f\ntasks: {t: {sql: {connection: %s, engine: %s, into: dw.busy, query: %q}}}", r.address.Connection, r.Dialect, r.Busy))
	r.must(err)
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	ended, run := make(chan error, 1), r.on(1, "")
	go func() { ended <- f.Steps[0].Task.Run(ctx, run) }()
	db := r.open()
	defer db.Close()
	for running := false; !running && len(ended) == 0; time.Sleep(20 * time.Millisecond) {
		row, err := db.Row(ctx, r.Running)
		r.must(err)
		running = row[0].String != "0"
	}
	if cancel(); !errors.Is(<-ended, context.Canceled) {
		r.Fatal("the task did not end for being cancelled")
	}
	r.must(r.put(r.on(1, ""), r.whole("busy"), "id:integer", "1"))
}
