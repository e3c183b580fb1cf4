package capture_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/sourcetest"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/status"
)

func TestATruncationSparesAShardThatJoinedSince(t *testing.T) {
	for name, sources := range map[string][]string{"by the new file": {"a", "b"}, "by the old file": {"a"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a")
			exact := func(t *spec.Table) { t.From = []string{"pay.trade"} }
			w.configure([]string{"a"}, exact)
			w.create("a/pay.trade", "1 1.00")
			w.create("b/pay.trade", "2 2.00")
			w.start()
			w.settle()
			w.stop()
			w.at("a/pay.trade", (*sourcetest.Tx).Truncate)
			w.configure([]string{"a", "b"}, exact)
			w.startOnly("b")
			w.until("joined", func(s *status.Status) bool { return s.Sources[1].Changes == 1 })
			w.configure(sources, exact)
			w.start()
			w.holds("2 2.00")
		})
	}
}

func TestRetiringWaitsForASnapshot(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade", "1 1.00")
	w.start()
	w.settle()
	// It comes with its rows, as a table that is renamed does, and takes many chunks.
	want := []string{"1 1.00"}
	for i := range 100 {
		want = append(want, fmt.Sprintf("%d 2.00", i+2))
	}
	w.create("b/old.trade", want[1:]...)
	w.at("b/old.trade", func(tx *sourcetest.Tx, n source.Name) { tx.Rename(n, source.Name{Space: "pay", Table: "trade"}) })
	w.must(w.control.Retire(w.ctx, state.Place{Source: "b"}, false))
	w.holds(want...)
}

func TestASafePointWaitsForATableThatIsRenamedIn(t *testing.T) {
	w := newWorld(t, "a")
	w.create("a/pay.trade", "1 1.00")
	w.create("a/old.trade", "2 2.00")
	w.start()
	w.settle()
	var renamed int64
	w.at("a/old.trade", func(tx *sourcetest.Tx, n source.Name) {
		tx.Rename(n, source.Name{Space: "pay", Table: "trade_2"})
		renamed = time.Now().UnixMicro()
	})
	stalled, release := context.WithCancel(w.ctx)
	defer release()
	w.servers["a"].Do(func(tx *sourcetest.Tx) { tx.Break(func() bool { <-stalled.Done(); return false }) })
	w.must(w.control.View.Notes.Await(w.ctx, func() (bool, error) {
		at, err := state.Checkpoints.Copy(w.control.View, "a")
		if err == nil && at.Safe >= renamed && len(at.Loading) == 0 && at.Changes < 2 {
			err = errors.New("the source's safe point passed the rename, without the table's rows")
		}
		return err == nil && at.Committed >= renamed, err
	}))
	release()
	w.holds("1 1.00", "2 2.00")
}

func TestWhatWasRetiredCanStillBeCleared(t *testing.T) {
	w := newWorld(t, "a", "b")
	w.create("a/pay.trade", "1 1.00")
	w.create("b/pay.trade", "2 2.00")
	w.start()
	w.settle()
	w.must(w.control.Retire(w.ctx, state.ParsePlace("a/pay.trade"), false))
	w.must(w.control.Retire(w.ctx, state.ParsePlace("a/pay.trade"), true))
	w.holds("2 2.00")
	w.must(w.control.Retire(w.ctx, state.Place{Source: "b"}, false))
	w.refuses(w.control.Retire(w.ctx, state.Place{Source: "b"}, true), "resync")
}

func TestAnotherNamespaceStopsTheSource(t *testing.T) {
	w := newWorld(t, "a")
	w.configure([]string{"a"}, func(t *spec.Table) { t.Namespace = "{source}" })
	w.create("a/pay.trade", "1 1.00")
	w.start()
	w.settle()
	w.configure([]string{"a"}, func(t *spec.Table) { t.Namespace = "{table}" })
	w.restart()
	w.write("a/pay.trade", "1 1.10")
	w.stopped("a", `namespace of a/pay.trade has changed from "a" to "trade"`)
}

// orders is a bus that notes how changes are to be ordered.
type orders struct {
	bus.Bus
	mu   sync.Mutex
	seen []bus.Order
}

type orderWriter struct {
	bus.Writer
	*orders
}

func (o *orders) Claim(ctx context.Context, name string) (bus.Writer, error) {
	w, err := o.Bus.Claim(ctx, name)
	return orderWriter{w, o}, err
}

func (w orderWriter) Close() { w.Writer.Close() }

func (w orderWriter) Commit(ctx context.Context, b *bus.Batch) error {
	w.mu.Lock()
	for _, r := range b.Records {
		if r.Stream == "trades" {
			w.seen = append(w.seen, r.Order)
		}
	}
	w.mu.Unlock()
	return w.Writer.Commit(ctx, b)
}

func TestAKeyThatMayComeBackInAnotherPartitionIsDeletedAtABarrier(t *testing.T) {
	for by, want := range map[string][]bus.Order{"amount": {bus.Free, bus.Barrier, bus.Free}, "id": {bus.Free, bus.Free, bus.Free}} {
		t.Run(by, func(t *testing.T) {
			w := newWorld(t, "a")
			w.configure([]string{"a"}, func(t *spec.Table) { t.PartitionBy, t.Partitions = []string{by}, 64 })
			w.create("a/pay.trade", "1 1.00")
			noted := &orders{Bus: w.control.Bus}
			w.control.Bus = noted
			w.start()
			w.settle()
			w.write("a/pay.trade", "1")
			w.write("a/pay.trade", "1 2.00")
			w.holds("1 2.00")
			if w.stop(); !slices.Equal(noted.seen, want) {
				t.Fatalf("a read, a delete and an insert are ordered as %v, not %v", noted.seen, want)
			}
		})
	}
}

func TestATableThatASourceRejoinsStartsAfterAHalfPublishedTransaction(t *testing.T) {
	w := newWorld(t, "a", "b")
	var broken atomic.Bool
	broken.Store(true)
	w.create("a/pay.trade")
	w.create("b/pay.trade")
	w.start()
	w.settle()
	w.at("b/pay.trade", func(tx *sourcetest.Tx, n source.Name) {
		tx.Write(n, "1", change.RowOf("1", "1.00"))
		tx.Break(broken.Load)
		tx.Write(n, "2", change.RowOf("2", "2.00"))
	})
	w.until("half published", func(s *status.Status) bool { return s.Sources[1].Changes == 1 })
	w.configure([]string{"a", "b"}, func(t *spec.Table) { t.Sources = []string{"a"} })
	w.restart()
	w.settle()
	w.configure([]string{"a", "b"}, func(*spec.Table) {})
	w.stop()
	broken.Store(false)
	w.start()
	w.holds("1 1.00", "2 2.00")
}

// messages is a topic whose one message has a good row and then one without a key.
type messages struct {
	source.Source
	skip []string
}

func (messages) Start(context.Context) (source.Position, error) { return "0", nil }
func (messages) Ack(source.Position)                            {}
func (messages) Close()                                         {}

func (m messages) Follow(ctx context.Context, _ source.Position, to source.Receiver) error {
	if t := (&source.Table{Name: source.Name{Space: "pay", Table: "trade"}, Columns: []change.Column{id}, Key: []string{"id"}}); len(m.skip) == 0 {
		return errors.Join(to.Begin(source.Txn{ID: "pay/0/0", Committed: 5}), to.Row(t, nil, change.RowOf("1")), to.Row(t, nil, change.AppendNull(nil)))
	}
	err := to.Through(time.Hour.Microseconds(), "1")
	<-ctx.Done()
	return err
}

func TestASkippedMessageThatWasHalfPublishedHoldsNothingBack(t *testing.T) {
	w := newWorld(t, "a")
	w.control.Open = func(_ context.Context, s *spec.Source) (source.Source, error) { return messages{skip: s.Skip}, nil }
	a := w.control.Capture.Sources[0]
	a.Format = "canal"
	w.start()
	w.stopped("a", "has a null")
	w.stop()
	a.Skip = []string{"pay/0/0"}
	w.start()
	w.until("past it", func(s *status.Status) bool { return s.Tables[0].Safe.UnixMicro() == time.Hour.Microseconds() })
}
