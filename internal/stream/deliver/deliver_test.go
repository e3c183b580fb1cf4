package deliver

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/spec"
)

var errFull = errors.New("the sink is full")

// ledger keeps the times of the changes that it takes, and takes none while it is full.
type ledger struct {
	position bus.Position
	times    []int64
	full     bool
}

func (l *ledger) Claim(context.Context) (bus.Position, error) { return l.position, nil }
func (l *ledger) Close()                                      {}

func (l *ledger) Apply(_ context.Context, b *feed.Batch) error {
	if l.full && len(b.Changes) > 0 {
		return errFull
	}
	for _, c := range b.Changes {
		l.times = append(l.times, c.Time)
	}
	l.position = b.Position
	return nil
}

func TestASinkGoesOnFromWhereItFailed(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	b, err := journal.Open(t.Context(), t.TempDir(), 0)
	must(err)
	defer b.Close()
	must(b.Prepare(t.Context(), "trades", 1))
	writer, err := b.Claim(t.Context(), "source")
	must(err)
	defer writer.Close()
	schema := change.NewSchema(change.Schema{Table: "trades", Columns: []change.Column{{Name: "id", Kind: change.Integer}}, Key: []int{0}})
	publish := func(time int64) {
		c := change.Change{Op: change.Insert, Schema: schema, Key: change.RowOf("1"), After: change.RowOf("1"), Time: time}
		must(writer.Commit(t.Context(), &bus.Batch{
			Records: []bus.Record{{Stream: "trades", Time: time, Value: c.AppendStored(nil)}},
			Safe:    map[string]int64{"trades": time}, Notes: map[string][]byte{schema.ID().Note(): schema.Stored()},
		}))
	}
	l := &ledger{}
	// run ends at the first batch after which enough returns true.
	run := func(enough func(*feed.Batch) bool) error {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		return Run(ctx, l, b, &spec.Sink{Name: "copy", Tables: []string{"trades"}, Since: bus.Latest}, func(b *feed.Batch) {
			if enough(b) {
				stop()
			}
		})
	}

	publish(1)
	if err := run(func(*feed.Batch) bool { return true }); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	publish(2)
	l.full = true
	if err := run(func(*feed.Batch) bool { return false }); !errors.Is(err, errFull) {
		t.Fatal(err)
	}
	publish(3)
	l.full = false
	if err := run(func(b *feed.Batch) bool { return b.Safe["trades"] == 3 }); !errors.Is(err, context.Canceled) || !slices.Equal(l.times, []int64{2, 3}) {
		t.Fatal(l.times, err)
	}

	must(writer.Commit(t.Context(), &bus.Batch{Records: []bus.Record{{Stream: "trades", Time: 4, Value: []byte("stray")}}}))
	if stop, _ := errors.AsType[*sink.Stop](run(func(*feed.Batch) bool { return false })); stop == nil {
		t.Fatal("a record that is no change should stop the sink")
	}
}
