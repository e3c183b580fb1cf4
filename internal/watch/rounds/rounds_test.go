package rounds_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/rounds"
	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
)

func journal(t *testing.T) *roundstest.World {
	t.Parallel()
	return roundstest.New(t, 1, "")
}

func expectFault(t *testing.T, p *roundstest.Process, parts ...string) {
	t.Helper()
	err := p.Wait()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want %q in it", err, part)
		}
	}
}

// recorder keeps the rounds that a job has had, with the number of changes in its first partition.
type recorder struct {
	mu      sync.Mutex
	rounds  []job.Round
	changes []int
}

func record(m *roundstest.Mirror) *recorder {
	r := new(recorder)
	m.Before = func(partition int, t *job.Turn) error {
		if r.mu.Lock(); partition == 0 && t.Step == 0 {
			r.rounds, r.changes = append(r.rounds, *t.Round), append(r.changes, len(t.Changes))
		}
		r.mu.Unlock()
		return nil
	}
	return r
}

func TestCrashes(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := roundstest.New(t, seed, "")
			w.Partitions = int(seed) + 1
			w.Crashes(1, 6)
		})
	}
}

func TestAStallHoldsAllBack(t *testing.T) {
	w := journal(t)
	w.Partitions = 1
	m := w.Mirror("first", roundstest.Tables...)
	seen, p := record(m), w.Start(m)
	w.Churn()
	through := w.CatchUp().Through
	w.Write("a", 100, 30) // its own point stands still, so this waits on disk
	w.Write("b", 10, 30)
	later := w.Safe("b", roundstest.Input)
	now := w.Await(func(p *board.Progress) bool {
		entries, _ := os.ReadDir(filepath.Join(w.Watch.State, "rounds", "waiting"))
		return len(entries) > 0 && p.Tables["a"].Safe == through
	})
	if now.Through != through || now.Tables["b"].Safe > later {
		t.Errorf("got %+v", now)
	}
	w.CatchUp()
	p.Stop()
	if most := slices.Max(seen.changes); most > 150 {
		t.Errorf("a round took %d changes, which is more than its memory", most)
	}
	w.CheckFindings(m)
}

func TestNoRoundIsWholeWithinASnapshot(t *testing.T) {
	w := journal(t)
	m := w.Mirror("first", "a", "b")
	seen, p := record(m), w.Start(m)
	w.Write("a", 10, 30)
	before := w.CatchUp().Through
	w.Now += 1000
	within := w.Safe("b", roundstest.Input)
	w.Snapshot("a")
	after := w.Safe("a")
	w.Await(func(p *board.Progress) bool { return p.Tables["a"].Safe == after && p.Tables["b"].Safe == within })
	w.CatchUp()
	p.Stop()
	for _, r := range seen.rounds {
		if r.Through > before && r.Through < after-1000 {
			t.Errorf("%+v is within the snapshot from %d to %d", r, before, after)
		}
	}
}

func TestADamagedRecord(t *testing.T) {
	w := journal(t)
	m := w.Mirror("first", "a")
	p := w.Start(m)
	w.Write("a", 1, 1)
	through, late := w.CatchUp().Through, w.Written[0]
	w.Write("a", 1, 1) // which keeps the position before the damage
	w.Commit("a", &bus.Batch{Records: []bus.Record{{Stream: "a", Value: []byte("junk")}, {Stream: "a", Value: late.AppendStored(nil)}}})
	round := w.Await(func(*board.Progress) bool { return true }).Round
	w.Await(func(p *board.Progress) bool { return p.Round > round })
	p.Stop()
	w.Start(m)
	w.CatchUp()
	w.Must(w.Give(w.Ctx, job.Order{Job: "rounds", Act: job.Discard, Key: "a/0/2"}))
	w.Must(w.Give(w.Ctx, job.Order{Job: "rounds", Act: job.Replay, Key: "a/0/3"}, job.Order{Job: "wide/gone", Act: job.Restate}))
	var got []string
	for _, f := range w.Findings(w.CatchUp().Checked) {
		if f.Subject == "rounds" {
			got = append(got, fmt.Sprint(f.Key, " ", f.Ended, " ", f.Time == through+1))
		}
	}
	if want := []string{"a/0/2 false true", "a/0/3 false true", "a/0/2 true false", "a/0/3 false true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	w.CheckFindings(m)
}

func TestAReaderOfAnOutputWaitsForAllOfIt(t *testing.T) {
	w := journal(t)
	first, second := w.Mirror("first", "a"), w.Mirror("second", "first")
	seen, p := record(second), w.Start(first, second)
	w.Write("a", 10, 30)
	round := w.CatchUp().Round
	w.Must(w.Give(w.Ctx, job.Order{Job: "wide/first", Act: job.Restate}))
	p.Stop()
	restating := seen.rounds[round:]
	if len(restating) < 2 || slices.IndexFunc(restating, func(r job.Round) bool { return r.Whole }) != len(restating)-1 {
		t.Errorf("only the last should be whole: %+v", restating)
	}
}

func TestItLeadsWhileItWaitsForASchema(t *testing.T) {
	w := journal(t)
	w.Model("a")
	led := make(chan struct{})
	w.StartWith(rounds.Options{Jobs: []job.Job{w.Mirror("first", "a", "b")}, Lead: func(ctx context.Context) { close(led); <-ctx.Done() }})
	w.Await(func(p *board.Progress) bool { return strings.HasSuffix(p.Why, "columns of b") })
	<-led
	w.Model("a", "b")
	w.CatchUp()
	if table, err := board.Tables.Get(w.View, "first"); err != nil || table.Schema != roundstest.Schema("first").ID() || w.Bus.Notes().Get(table.Schema.Note()) == nil {
		t.Errorf("got %v, %v", table, err)
	}
}

type unbindable struct{ job.Job }

func (unbindable) Bind(map[string]*change.Schema) (job.Shape, error) {
	return job.Shape{}, errors.New("no such column")
}

func TestRefusals(t *testing.T) {
	w := journal(t)
	m := w.Mirror("first", "a")
	expectFault(t, w.Start(unbindable{m}), "no such column")
	p := w.Start(m)
	w.Churn()
	w.CatchUp()
	expectFault(t, w.Start(m), "another process is running this watch")
	p.Stop()

	w.Partitions = 2
	expectFault(t, w.Start(m), "is in 3 partitions", "write partitions: 3")
	w.Partitions = 3
	w.Must(os.RemoveAll(filepath.Join(w.Watch.State, "rounds", "partition-1")))
	expectFault(t, w.Start(m), "partition-1", "--reset all")
}
