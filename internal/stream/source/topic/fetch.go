package topic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// fetchBytes counts compressed bytes, and these messages unpack to ten or twenty times as many.
	fetchBytes = 1 << 20
	// Past mostQueued, only partitions that have nothing in hand are fetched.
	mostQueued = 32 << 20
	// After a silence of patience, the brokers are asked whether all is well.
	patience = 5 * time.Second
)

func weight(r *kgo.Record) int { return len(r.Key) + len(r.Value) + 200 }

func (f *follower) openConsumer() (err error) {
	from, count := map[string]map[int32]kgo.Offset{}, 0
	for name, parts := range f.parts {
		from[name] = map[int32]kgo.Offset{}
		for _, p := range parts {
			from[name][p.number] = kgo.NoResetOffset().At(p.next)
			p.queue, p.paused = nil, false
			count++
		}
	}
	f.queued = 0
	// Markers are kept, since a partition that ends in one would else never seem to be read to its end.
	f.consumer, err = kgo.NewClient(append(slices.Clone(f.dial),
		kgo.ConsumePartitions(from), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(int32(max(fetchBytes/max(count, 1), 16<<10))),
		kgo.FetchMaxWait(100*time.Millisecond), kgo.MetadataMinAge(250*time.Millisecond),
	)...)
	if err != nil {
		return f.failed(err)
	}
	return nil
}

func (f *follower) closeConsumer() {
	if f.consumer != nil {
		f.consumer.Close()
		f.consumer = nil
	}
}

// fetch queues what the brokers send next, which may be nothing for the partition that is awaited.
func (f *follower) fetch(ctx context.Context, awaited *partition) error {
	f.throttle()
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	fetches := f.consumer.PollFetches(waiting)
	if errs := fetches.Errors(); len(errs) > 0 {
		e := errs[0]
		_, truncated := errors.AsType[*kgo.ErrDataLoss](e.Err)
		switch {
		case e.Topic == "" && ctx.Err() == nil && waiting.Err() != nil:
			extents, err := f.look(ctx)
			if err != nil {
				return err
			}
			return f.checkKept(extents)
		case (truncated || errors.Is(e.Err, kerr.OffsetOutOfRange)) && slices.Contains(f.Spec.Topics, e.Topic):
			return f.lost(fmt.Sprintf("topic %s, partition %d no longer holds what is to be read next: %v", e.Topic, e.Partition, e.Err))
		}
		return f.failed(fmt.Errorf("reading %s%d: %w", awaited.prefix, awaited.next, e.Err))
	}
	fetches.EachPartition(func(got kgo.FetchTopicPartition) {
		p := f.parts[got.Topic][got.Partition]
		p.queue = append(p.queue, got.Records...)
		for _, r := range got.Records {
			f.queued += weight(r)
		}
	})
	return nil
}

func (f *follower) throttle() {
	pause, resume := map[string][]int32{}, map[string][]int32{}
	for name, parts := range f.parts {
		for _, p := range parts {
			switch {
			case !p.paused && len(p.queue) > 0 && f.queued > mostQueued:
				p.paused, pause[name] = true, append(pause[name], p.number)
			case p.paused && (len(p.queue) == 0 || f.queued < mostQueued/2):
				p.paused, resume[name] = false, append(resume[name], p.number)
			}
		}
	}
	if len(pause) > 0 {
		f.consumer.PauseFetchPartitions(pause)
	}
	if len(resume) > 0 {
		f.consumer.ResumeFetchPartitions(resume)
	}
}
