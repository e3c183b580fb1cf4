// Package kafka is the bus of a capture that has a Kafka cluster: a topic for each stream,
// a compacted topic for the notes, and a transaction for each commit.
//
// Order across partitions rests on one rule: a record may tell readers to wait only for
// offsets that were acknowledged before it was sent. So no wait is circular, however
// writers interleave, and a reader needs nothing but its offsets to go on.
package kafka

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/broker"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/spec"
)

const (
	// patience is how long a call waits for a cluster that does not answer. Readers wait for ever.
	patience = time.Minute
	// maxBatch leaves room for headers, and for what compression adds to random bytes.
	maxBatch = bus.MaxRecord + 1<<20
	// fetchBytes are compressed, and the most that is asked of a broker.
	fetchBytes = 1 << 20
)

type cluster struct {
	capture    *spec.Capture
	connection *connect.Connection
	options    []kgo.Opt
	// client does all but the work of writers and readers, who have their own.
	client *kgo.Client
	admin  *kadm.Client

	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup

	notes      follower
	announcing sync.Mutex
	announced  map[string]topic
}

// Open reaches a capture's cluster, and returns once it has read the notes.
func Open(ctx context.Context, r *connect.Resolver, c *spec.Capture) (bus.Bus, error) {
	connection, err := c.Kafka.Resolve(r)
	if err != nil {
		return nil, err
	}
	options, err := broker.Options(r, connection)
	if err != nil {
		return nil, err
	}
	k := &cluster{capture: c, connection: connection, announced: map[string]topic{}}
	k.life, k.end = context.WithCancelCause(context.Background())
	k.options = append(append(options, broker.Compression(c.Kafka.Compression)...),
		kgo.RetryBackoffFn(pause), kgo.MetadataMinAge(50*time.Millisecond),
		kgo.ProducerBatchMaxBytes(maxBatch), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0),
		kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset()), kgo.FetchMaxBytes(fetchBytes),
		kgo.DisableFetchSessions(), // closing one races with a fetch of partitions that have just been added
	)
	// What this client writes may be repeated, and without idempotence it can give up on a write.
	if k.client, err = k.newClient(kgo.DisableIdempotentWrite(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart())); err != nil {
		return nil, err
	}
	k.admin = kadm.NewClient(k.client)
	if err := k.call(ctx, "open the topic "+k.topicOf(notesStream), k.start); err != nil {
		k.Close()
		return nil, err
	}
	return k, nil
}

func (k *cluster) start(ctx context.Context) error {
	if err := k.client.Ping(ctx); err != nil {
		return err
	}
	notes, err := k.makeTopic(ctx, notesStream, 1, notesSettings)
	if err != nil {
		return err
	}
	k.followNotes(notes)
	return k.sync(ctx)
}

// Caution says why the cluster may not keep the bus's promises, or returns "".
func (k *cluster) Caution(ctx context.Context) string { return broker.Caution(ctx, k.admin) }

func (k *cluster) newClient(more ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(k.options, more)...)
}

func (k *cluster) Close() {
	k.end(bus.ErrClosed)
	k.running.Wait()
	k.client.Close()
}

// within returns a context that also ends with the bus, or after a while.
func (k *cluster) within(ctx context.Context, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	stop := context.AfterFunc(k.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// call does the work of one of the bus's methods, and explains its failure.
func (k *cluster) call(ctx context.Context, doing string, work func(context.Context) error) error {
	if err := cmp.Or(context.Cause(ctx), context.Cause(k.life)); err != nil {
		return err
	}
	limited, done := k.within(ctx, patience)
	defer done()
	if err := work(limited); err != nil {
		return cmp.Or(context.Cause(ctx), context.Cause(k.life), k.explain(doing, err))
	}
	return nil
}
