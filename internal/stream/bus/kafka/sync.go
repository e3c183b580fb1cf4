package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// markerPause is ample for the markers of a transaction that has ended.
const markerPause = 100 * time.Millisecond

// catchUp returns the end of the notes topic, once it has been read that far.
func (k *cluster) catchUp(ctx context.Context) (int64, error) {
	f := &k.notes
	ends, err := k.offsets(ctx, f.topic, atEnd, false)
	if err != nil {
		return 0, err
	}
	for err == nil {
		var reached bool
		if reached, err = f.await(ctx, time.Second, func() bool { return f.next >= ends[0] }); reached {
			break
		}
		if err == nil {
			err = k.checkNotesTopic(ctx)
		}
	}
	return ends[0], err
}

// checkNotesTopic fails if it is no longer the one that this process has read.
func (k *cluster) checkNotesTopic(ctx context.Context) error {
	return persist(ctx, func() error {
		found, err := k.describe(ctx, notesStream)
		if err == nil && found[notesStream].id != k.notes.topic.id {
			return replaced(k.notes.topic.name)
		}
		return err
	})
}

func (k *cluster) Sync(ctx context.Context) error { return k.call(ctx, "read the notes", k.sync) }

// sync must also wait for markers, which Kafka writes after it has told a writer of its commit.
func (k *cluster) sync(ctx context.Context) error {
	f := &k.notes
	end, err := k.catchUp(ctx)
	if err != nil {
		return err
	}
	for {
		var writers []string
		closed, err := f.await(ctx, markerPause, func() bool {
			writers = writers[:0]
			for _, open := range f.open {
				if open[0].Offset < end {
					writers = append(writers, string(header(open[0], writerHeader)))
				}
			}
			return len(writers) == 0
		})
		if closed || err != nil {
			return err
		}
		if k.noneCommitting(ctx, writers) {
			_, err := k.catchUp(ctx)
			return err
		}
	}
}

// noneCommitting reports whether all that some writers have committed has its markers. If Kafka will not say, it is false.
func (k *cluster) noneCommitting(ctx context.Context, writers []string) bool {
	described, err := k.admin.DescribeTransactions(ctx, writers...)
	return err == nil && !slices.ContainsFunc(writers, func(id string) bool {
		d, ok := described[id]
		return !ok || d.Err != nil && !errors.Is(d.Err, kerr.TransactionalIDNotFound) || d.State == "PrepareCommit"
	})
}
