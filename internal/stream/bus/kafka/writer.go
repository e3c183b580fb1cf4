package kafka

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/bus"
)

const (
	// transactionTimeout is short, since a dead writer's open transaction stops the readers of its partitions.
	transactionTimeout = 10 * time.Second
	// cleanupPatience is for each step after a commit has failed.
	cleanupPatience = 2 * time.Second
)

type writer struct {
	cluster *cluster
	client  *kgo.Client
	name    string
	// token is the owner note of this claim. Kafka's own errors do not tell a later claim from a timeout.
	token  string
	topics map[string]topic // by stream
	// stamp is the timestamp of every record of a commit, so that a reader that starts by time never starts inside one.
	stamp time.Time
	err   error
	// unwatch keeps the end of the bus from closing the client.
	unwatch func() bool
}

func (k *cluster) Claim(ctx context.Context, name string) (bus.Writer, error) {
	w := &writer{cluster: k, name: name, token: rand.Text(), topics: map[string]topic{}}
	err := k.call(ctx, "claim "+name, func(ctx context.Context) (err error) {
		w.client, err = k.newClient(kgo.TransactionalID(w.id()), kgo.TransactionTimeout(transactionTimeout),
			kgo.ConcurrentTransactionsBackoff(5*time.Millisecond), kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32))
		if err != nil {
			return err
		}
		w.unwatch = context.AfterFunc(k.life, w.client.Close)
		if err := k.checkNotesTopic(ctx); err != nil {
			return err
		}
		// The note goes first, for the old owner to find as soon as it is fenced. It is
		// committed again afterwards, so that of two claims at once it names the winner.
		if err := k.publish(ctx, w.ownerRecord()); err != nil {
			return err
		}
		if _, _, err := w.client.ProducerID(ctx); err != nil {
			return err
		}
		if err := w.Commit(ctx, &bus.Batch{}); err != nil {
			return err
		}
		return k.sync(ctx)
	})
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *writer) id() string { return w.cluster.topicOf(w.name) }

func (w *writer) ownerRecord() *kgo.Record {
	return w.cluster.noteRecord(ownerPrefix+w.name, []byte(w.token), w.id())
}

func (w *writer) Close() {
	if w.err = cmp.Or(w.err, bus.ErrClosed); w.unwatch != nil && w.unwatch() {
		w.client.Close()
	}
}

func (w *writer) Commit(ctx context.Context, b *bus.Batch) error {
	if w.err != nil {
		return w.err
	}
	if w.err = b.Check(); w.err == nil {
		w.err = w.cluster.call(ctx, "commit for "+w.name, func(ctx context.Context) error { return w.commit(ctx, b) })
	}
	if w.err != nil {
		w.abandon(ctx)
	}
	return w.err
}

// abandon spares readers the wait for a timeout, lets go of the batch, and finds out whether there is a later owner.
func (w *writer) abandon(ctx context.Context) {
	k := w.cluster
	aborting, done := k.within(context.WithoutCancel(ctx), cleanupPatience)
	defer done()
	if w.client.AbortBufferedRecords(aborting) == nil {
		_ = w.client.EndTransaction(aborting, kgo.TryAbort) // failing that, the timeout or the next claim does it
	}
	w.Close()
	asking, done := k.within(ctx, cleanupPatience)
	defer done()
	if _, err := k.catchUp(asking); err == nil && k.notes.owner(w.name) != w.token {
		w.err = bus.Fenced(w.name)
	}
}

func (w *writer) commit(ctx context.Context, b *bus.Batch) error {
	t, err := w.plan(ctx, b)
	if err != nil {
		return err
	}
	if err := w.client.BeginTransaction(); err != nil {
		return err
	}
	if err := t.write(ctx); err != nil {
		return err
	}
	return w.client.EndTransaction(ctx, kgo.TryCommit)
}

// topic returns a stream's topic, once it has been announced and the client knows all its partitions.
func (w *writer) topic(ctx context.Context, stream string, partition int32) (topic, error) {
	k, known := w.cluster, w.topics[stream]
	t := k.notes.announced(known)
	if partition >= t.partitions {
		err := k.lookUp(ctx, stream, partition, &t)
		if err == nil && known.id != "" && t.id != known.id {
			err = replaced(t.name)
		}
		if err != nil {
			return t, err
		}
	}
	if t == known {
		return t, nil
	}
	if err := k.announce(ctx, t); err != nil {
		return t, err
	}
	w.topics[stream] = t
	if leader, epoch, err := w.client.PartitionLeader(t.name, 0); leader < 0 && epoch < 0 && err == nil {
		return t, nil // it has not loaded the topic yet, and the first write will
	}
	return t, awaitPartitions(ctx, w.client, t)
}

// lookUp finds the topic that has a partition. It gives a lagging broker a moment to hear of it.
func (k *cluster) lookUp(ctx context.Context, stream string, partition int32, t *topic) error {
	lagging := 0
	return persist(ctx, func() error {
		found, err := k.describe(ctx, stream)
		if *t = k.notes.announced(found[stream]); err != nil || partition < t.partitions {
			return err
		}
		if lagging++; lagging < 8 {
			return errLagging
		}
		return bus.NoPartition(stream, partition)
	})
}
