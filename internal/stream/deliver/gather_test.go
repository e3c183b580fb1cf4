package deliver

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
)

func TestWaitingBatchesAreMergedWithinABound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const batches, atOnce = 10, 4
		read, broken := 0, errors.New("broken")
		next := func(context.Context) (*feed.Batch, error) {
			if read == batches {
				return nil, broken
			}
			read++
			return &feed.Batch{
				Changes:  []change.Change{{Seq: int64(read), After: make([]byte, mostBytes/atOnce)}},
				Safe:     map[string]int64{strconv.Itoa(read % 2): int64(read)},
				Position: bus.Position(strconv.Itoa(read)),
			}, nil
		}
		merged, ended := make(chan *feed.Batch), make(chan error, 1)
		go func() { ended <- gather(t.Context(), next, merged) }()
		for taken := 0; taken < batches; {
			synctest.Wait()
			if read > taken+atOnce+1 {
				t.Fatalf("%d batches were read when %d were taken", read, taken)
			}
			b, last := <-merged, min(taken+atOnce, batches)
			for _, c := range b.Changes {
				if taken++; c.Seq != int64(taken) {
					t.Fatalf("change %d came in place of %d", c.Seq, taken)
				}
			}
			if taken != last || b.Position != bus.Position(strconv.Itoa(last)) || !maps.Equal(b.Safe, map[string]int64{"0": int64(last), "1": int64(last - 1)}) {
				t.Fatalf("the batch up to %d ends at %d, with position %s and safe points %v", last, taken, b.Position, b.Safe)
			}
		}
		if err := <-ended; !errors.Is(err, broken) {
			t.Fatal(err)
		}
	})
}
