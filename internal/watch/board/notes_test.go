package board_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/broker/brokertest"
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/spec"
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, text string) *board.Board {
	w, err := spec.Parse(filepath.Join(t.TempDir(), "w.yaml"), []byte(text), plan.Args{})
	must(t, err)
	b, err := board.Open(t.Context(), new(connect.Resolver), w, slog.New(slog.DiscardHandler))
	must(t, err)
	t.Cleanup(b.Close)
	return b
}

type countingBus struct {
	bus.Bus
	names sync.Map
}

func (c *countingBus) Claim(ctx context.Context, name string) (bus.Writer, error) {
	c.names.Store(name, true)
	return c.Bus.Claim(ctx, name)
}

func TestOrdersShareAFewWriters(t *testing.T) {
	cluster, err := brokertest.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	const callers, each = 4, 12
	for _, text := range []string{"name: w", "kafka: kafka://" + cluster.ListenAddrs()[0]} {
		b := open(t, text)
		counting := &countingBus{Bus: b.Bus}
		b.Bus = counting
		var calling sync.WaitGroup
		for range callers {
			calling.Go(func() {
				for n := range each {
					act := []job.Act{board.Mark, job.Replay, job.Discard, job.Restate}[n%4]
					if _, err := b.Leave(t.Context(), job.Order{Job: "input/a", Act: act}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		calling.Wait()
		names := 0
		for range counting.names.Range {
			names++
		}
		if orders, err := board.Orders.All(b.View); err != nil || len(orders) != callers*each || names > 16 {
			t.Errorf("%s: %d orders were left by %d writers: %v", text, len(orders), names, err)
		}
	}
}

// doubtfulBus has the next commit go as a test says, and then be told that it was fenced.
type doubtfulBus struct {
	bus.Bus
	next func(writer string, commit func() error)
}

type doubtfulWriter struct {
	bus.Writer
	name string
	of   *doubtfulBus
}

func (d *doubtfulBus) Claim(ctx context.Context, name string) (bus.Writer, error) {
	w, err := d.Bus.Claim(ctx, name)
	return doubtfulWriter{w, name, d}, err
}

func (w doubtfulWriter) Commit(ctx context.Context, b *bus.Batch) error {
	next := w.of.next
	if w.of.next = nil; next == nil {
		return w.Writer.Commit(ctx, b)
	}
	next(w.name, func() error { return w.Writer.Commit(ctx, b) })
	return bus.Fenced(w.name)
}

func TestAnOrderIsLeftOnceThoughItsCommitIsInDoubt(t *testing.T) {
	b, ctx := open(t, "name: w"), t.Context()
	doubtful := &doubtfulBus{Bus: b.Bus}
	b.Bus = doubtful
	obey := func() int {
		w, err := b.Bus.Claim(ctx, "rounds")
		must(t, err)
		defer w.Close()
		var batch bus.Batch
		for id := range b.Bus.Notes().Under(string(board.Orders)) {
			board.Done(&batch, id)
		}
		must(t, w.Commit(ctx, &batch))
		return len(batch.Notes)
	}
	for _, takesEffect := range []bool{false, true} {
		done := 0
		doubtful.next = func(_ string, commit func() error) {
			if takesEffect {
				must(t, commit())
			}
			done += obey()
		}
		_, err := b.Leave(ctx, job.Order{Job: "input/a", Act: job.Replay})
		if done += obey(); err != nil || done != 1 {
			t.Errorf("where the first commit's effect is %v, the order was done %d times: %v", takesEffect, done, err)
		}
	}

	doubtful.next = func(writer string, commit func() error) {
		must(t, commit())
		obey()
		w, err := b.Bus.Claim(ctx, writer)
		must(t, err)
		defer w.Close()
		must(t, w.Commit(ctx, &bus.Batch{Notes: map[string][]byte{"receipt/" + writer: []byte(`1 {"commits": 1000}`)}}))
	}
	if _, err := b.Leave(ctx, job.Order{Job: "input/a", Act: job.Replay}); err == nil || obey() != 0 {
		t.Errorf("an order whose receipt has gone was left again: %v", err)
	}
}

func TestTellingOfTroubleIsNoSignOfHealth(t *testing.T) {
	b := open(t, "name: w").Observed(func() { t.Error("it counted as a commit of the duty") })
	b.NoteTrouble(t.Context(), "books", errors.New("slow"))
	if trouble, err := board.Duties.Get(b.View, "books"); trouble == nil {
		t.Errorf("the trouble does not show: %v", err)
	}
	_, err := b.Leave(t.Context(), job.Order{Job: "wide/a", Act: job.Restate})
	must(t, err)
}
