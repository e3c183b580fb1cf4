// Package jobtest runs jobs through rounds as a watch does, in memory, and as awkwardly as their contract allows.
package jobtest

import (
	"cmp"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/lockstep"
	"github.com/tieout/tieout/internal/watch/store"
)

// Options are those of a Rig. Zero values are defaults.
type Options struct {
	Partitions int
	Memory     int64
	// Seed, unless it is 0, has changes go to any partition, and rounds split, abandoned and followed by restarts.
	Seed uint64
	// OnDisk is for benchmarks.
	OnDisk bool
}

// Rig is some jobs, and all that they have published.
type Rig struct {
	lockstep.Crew
	// Emitted is by table. Reports are in order.
	Emitted map[string][]change.Change
	Reports []job.Finding
	// Checked and Why are those of the last round.
	Checked int64
	Why     string

	t       testing.TB
	options Options
	random  *rand.Rand
	round   job.Round
	emitAt  int64
}

// New binds the jobs to some tables, and opens them.
func New(t testing.TB, o Options, jobs []job.Job, tables ...*change.Schema) *Rig {
	t.Helper()
	r := &Rig{t: t, options: o, random: rand.New(rand.NewPCG(o.Seed, 7)), Emitted: map[string][]change.Change{}}
	named := map[string]*change.Schema{}
	for _, s := range tables {
		named[s.Table] = s
	}
	var err error
	r.Jobs, err = lockstep.Bind(jobs, named)
	r.must(err)
	r.Partitions = max(o.Partitions, 1)
	for i := range r.Partitions {
		dir, options := "state", &pebble.Options{FS: vfs.NewMem(), Logger: quiet{pebble.DefaultLogger}}
		if o.OnDisk {
			dir, options = filepath.Join(t.TempDir(), dir), store.Options(nil, 16<<20, slog.New(slog.DiscardHandler))
			options.CacheSize = 128 << 20
		}
		s, err := store.Open(dir, options)
		r.must(err)
		r.Members = append(r.Members, &lockstep.Member{Index: i, Store: s})
	}
	t.Cleanup(func() {
		for _, m := range r.Members {
			closeTasks(m)
			r.must(m.Store.Close())
		}
	})
	r.Restart()
	return r
}

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

func (r *Rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("seed %d: %v", r.options.Seed, err)
	}
}

func closeTasks(m *lockstep.Member) {
	for _, task := range m.Tasks {
		task.Close()
	}
	m.Tasks = nil
}

// Restart closes the tasks, and opens them from what is committed.
func (r *Rig) Restart() {
	r.t.Helper()
	for _, m := range r.Members {
		closeTasks(m)
		m.Store.Abandon()
		for _, j := range r.Jobs {
			task, err := j.Open(r.t.Context(), job.Partition{
				Index: m.Index, Count: r.Partitions, State: m.Store.Of(j.Name()), Memory: cmp.Or(r.options.Memory, 256<<20),
				Wanted: true, Resolver: &connect.Resolver{}, Log: slog.New(slog.DiscardHandler),
			})
			r.must(err)
			m.Tasks = append(m.Tasks, task)
		}
	}
}

func (r *Rig) chance(oneIn int) bool { return r.options.Seed != 0 && r.random.IntN(oneIn) == 0 }

// Advance delivers changes, which are timed after the last safe point and up to this one.
func (r *Rig) Advance(through int64, changes ...change.Change) {
	r.t.Helper()
	sorted := make([]*change.Change, len(changes))
	for i := range changes {
		sorted[i] = &changes[i]
	}
	slices.SortStableFunc(sorted, job.Compare)
	for len(sorted) > 0 && r.chance(3) {
		part := 1 + r.random.IntN(len(sorted))
		r.round.Whole = false
		r.run(sorted[:part])
		sorted = sorted[part:]
	}
	r.round.Through, r.round.Whole = through, true
	r.run(sorted)
}

// Order gives some orders in a round of their own.
func (r *Rig) Order(orders ...job.Order) {
	r.t.Helper()
	r.round.Orders = orders
	r.run(nil)
}

func (r *Rig) run(changes []*change.Change) {
	r.t.Helper()
	for again := true; again; changes, r.round.Orders = nil, nil {
		r.round.Number++
		r.emitAt = max(r.emitAt+1, r.round.Through)
		for r.try(changes); r.chance(8); r.try(changes) {
			r.Restart()
		}
		again = r.commit()
		if r.chance(8) {
			r.Restart()
		}
	}
}

func (r *Rig) try(changes []*change.Change) {
	r.t.Helper()
	for _, m := range r.Members {
		m.Changes = nil
	}
	for i, c := range changes {
		if r.options.Seed != 0 {
			i = r.random.Int()
		}
		m := r.Members[i%r.Partitions]
		m.Changes = append(m.Changes, c)
	}
	r.must(r.Run(r.t.Context(), r.round, r.emitAt))
}

func (r *Rig) commit() (again bool) {
	r.t.Helper()
	r.Checked, r.Why = r.round.Through, ""
	for _, m := range r.Members {
		r.must(m.Store.Commit())
		for i, result := range m.Results {
			if len(result.Emitted) > 0 {
				r.Emitted[r.Jobs[i].Writes()] = append(r.Emitted[r.Jobs[i].Writes()], result.Emitted...)
			}
			r.Reports, again = append(r.Reports, result.Findings...), again || result.Again
			if result.Checked < r.Checked {
				r.Checked, r.Why = result.Checked, result.Why
			}
		}
	}
	return again
}

// Open returns the findings that have not ended, by subject and key.
func (r *Rig) Open() []job.Finding {
	open := map[string]job.Finding{}
	for _, f := range r.Reports {
		id := f.Subject + "\x00" + f.Key + "\x00" + string(f.Kind)
		if open[id] = f; f.Ended {
			delete(open, id)
		}
	}
	var sorted []job.Finding
	for _, id := range slices.Sorted(maps.Keys(open)) {
		sorted = append(sorted, open[id])
	}
	return sorted
}

// Rows returns an output as it now stands, by identity. It fails the test if a change's Before is not the row as it was.
func (r *Rig) Rows(table string) map[string]change.Row {
	r.t.Helper()
	rows := map[string]change.Row{}
	for _, c := range r.Emitted[table] {
		id := string(c.Identity(nil))
		if c.Op == change.Truncate {
			clear(rows)
			continue
		}
		if c.Op != change.Read && string(rows[id]) != string(c.Before) {
			r.t.Fatalf("seed %d: the row was %q before %s", r.options.Seed, rows[id], c.AppendJSON(nil))
		}
		if rows[id] = c.After; c.Op == change.Delete {
			delete(rows, id)
		}
	}
	return rows
}

// Stored returns how many keys the jobs keep.
func (r *Rig) Stored() (keys int) {
	for _, m := range r.Members {
		for _, j := range r.Jobs {
			m.Store.Of(j.Name()).Scan(nil, nil, func(_, _ []byte) bool { keys++; return true })
		}
	}
	return keys
}
