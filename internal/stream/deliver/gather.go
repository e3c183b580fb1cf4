package deliver

import (
	"context"
	"maps"
	"sync"
	"unsafe"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
)

// mostBytes is where a waiting batch stops growing. With the batch that
// is being applied and one delivery, that is all that a sink's feed holds.
const mostBytes = 4 << 20

// gather sends what next returns, merging the batches that come while nobody takes one.
// It returns next's error once all before it has been taken.
func gather(ctx context.Context, next func(context.Context) (*feed.Batch, error), merged chan<- *feed.Batch) error {
	var (
		reading sync.WaitGroup
		readErr error
		read    = make(chan *feed.Batch)
	)
	defer reading.Wait()
	reading.Go(func() {
		defer close(read)
		for {
			var b *feed.Batch
			if b, readErr = next(ctx); readErr != nil {
				return
			}
			select {
			case read <- b:
			case <-ctx.Done():
				readErr = context.Cause(ctx)
				return
			}
		}
	})

	var waiting *feed.Batch
	for size, ended := 0, false; !ended || waiting != nil; {
		in, out := read, merged
		if ended || size >= mostBytes {
			in = nil
		}
		if waiting == nil {
			out = nil
		}
		select {
		case b, ok := <-in:
			if ended = !ok; ok {
				size += sizeOf(b)
				waiting = merge(waiting, b)
			}
		case out <- waiting:
			waiting, size = nil, 0
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return readErr
}

func merge(first, second *feed.Batch) *feed.Batch {
	if first == nil {
		return second
	}
	first.Changes, first.Position = append(first.Changes, second.Changes...), second.Position
	if first.Safe == nil {
		first.Safe = second.Safe
	} else {
		maps.Copy(first.Safe, second.Safe)
	}
	return first
}

func sizeOf(b *feed.Batch) (size int) {
	for i := range b.Changes {
		c := &b.Changes[i]
		size += int(unsafe.Sizeof(change.Change{})) + len(c.Key) + len(c.Before) + len(c.After) + len(c.Origin) + len(c.Txn) + len(c.Position)
	}
	return size
}
