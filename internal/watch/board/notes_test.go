package board_test

import (
	"context"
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

type countingBus struct {
	bus.Bus
	names sync.Map
}

func (c *countingBus) Claim(ctx context.Context, name string) (bus.Writer, error) {
	c.names.Store(name, true)
	return c.Bus.Claim(ctx, name)
}

func TestMarkersShareAFewWriters(t *testing.T) {
	cluster, err := brokertest.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	const callers, each = 4, 12
	for _, text := range []string{"name: w", "kafka: kafka://" + cluster.ListenAddrs()[0]} {
		w, err := spec.Parse(filepath.Join(t.TempDir(), "w.yaml"), []byte(text), plan.Args{})
		must(t, err)
		b, err := board.Open(t.Context(), new(connect.Resolver), w, slog.New(slog.DiscardHandler))
		must(t, err)
		t.Cleanup(b.Close)
		counting := &countingBus{Bus: b.Bus}
		b.Bus = counting
		var calling sync.WaitGroup
		for range callers {
			calling.Go(func() {
				for range each {
					if _, err := b.Leave(t.Context(), job.Order{Job: "input/a", Act: board.Mark}); err != nil {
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
		if orders, err := board.Orders.All(b.View); err != nil || len(orders) != callers*each || names > callers*each/2 {
			t.Errorf("%s: %d orders were left by %d writers: %v", text, len(orders), names, err)
		}
	}
}
