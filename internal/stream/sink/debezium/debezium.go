// Package debezium writes changes to Kafka in Debezium's envelope, one topic to a table.
//
// The position is committed in the same Kafka transaction as the messages, so a consumer that
// reads only what is committed sees each change once. The transactional id fences an old owner.
package debezium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/broker"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

const (
	// gathering is how long a transaction stays open. A commit waits for all that is on its way, so it should be rare.
	gathering = 200 * time.Millisecond
	// patience bounds a wait for the brokers, which the client would else keep up for ever.
	patience = 30 * time.Second
)

// Sink is a sink.Sink.
type Sink struct {
	sink.Options
	connection *connect.Connection
	dial       []kgo.Opt

	// mu is held by Apply, and by the timer that commits when no batch follows.
	mu       sync.Mutex
	client   *kgo.Client
	topics   map[string]*topic // by table
	writers  map[*change.Schema]*writer
	loads    *loads
	progress sink.Progress
	began    time.Time // of the open transaction, if there is one
	timer    *time.Timer
	err      error
	// life ends with Close.
	life context.Context
	end  context.CancelFunc
}

// Open reaches nothing yet.
func Open(_ context.Context, o sink.Options) (sink.Sink, error) {
	s := &Sink{Options: o, writers: map[*change.Schema]*writer{}, loads: newLoads()}
	var err error
	if s.connection, err = o.Spec.Resolve(o.Resolver); err != nil {
		return nil, err
	}
	if s.dial, err = broker.Options(o.Resolver, s.connection); err != nil {
		return nil, err
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// name is the transactional id, and the topic that holds the position.
func (s *Sink) name() string { return s.Capture.Name + "._sink." + s.Spec.Name }

// Claim makes the topics that are missing, and aborts what an earlier owner left open.
func (s *Sink) Claim(ctx context.Context) (_ bus.Position, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	limits, err := s.prepare(ctx)
	if err != nil {
		return "", s.failed(err)
	}
	s.client, err = kgo.NewClient(append(slices.Concat(s.dial, broker.Compression(s.Spec.Compression)),
		kgo.TransactionalID(s.name()), kgo.TransactionTimeout(2*patience), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return cmp.Or(limits[topic], usualLimit) }),
		kgo.ProducerLinger(5*time.Millisecond), kgo.MaxBufferedRecords(mostLoads*loadRecords+1), kgo.MetadataMinAge(250*time.Millisecond),
		kgo.ConcurrentTransactionsBackoff(5*time.Millisecond),
	)...)
	if err == nil {
		_, _, err = s.client.ProducerID(ctx)
	}
	if err == nil {
		s.progress, err = s.storedProgress(ctx)
	}
	return s.progress.Position, s.failed(err)
}

// Apply returns once the batch is on its way. It is committed within moments, whether or not another follows.
func (s *Sink) Apply(ctx context.Context, b *feed.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = s.failed(s.apply(ctx, b))
	}
	return s.err
}

func (s *Sink) apply(ctx context.Context, b *feed.Batch) error {
	if s.began.IsZero() {
		if err := s.client.BeginTransaction(); err != nil {
			return err
		}
		s.began = time.Now()
		s.timer = time.AfterFunc(gathering, func() { _ = s.Settle() }) // the next Apply returns its error
	}
	if err := s.send(ctx, b.Changes); err != nil {
		return err
	}
	if s.progress.Advance(b.Position, b.Safe); time.Since(s.began) < gathering {
		return nil
	}
	return s.commit(ctx)
}

// Settle commits what has been gathered.
func (s *Sink) Settle() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && !s.began.IsZero() {
		s.err = s.failed(s.commit(s.life))
	}
	return s.err
}

func (s *Sink) commit(ctx context.Context) error {
	s.timer.Stop()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.client.Produce(s.life, s.progressRecord(), s.loads.note)
	if err := s.client.Flush(ctx); err != nil {
		return err
	}
	if err := s.loads.failure(); err != nil {
		return err
	}
	s.began = time.Time{}
	return s.client.EndTransaction(ctx, kgo.TryCommit)
}

// Close commits what it can, or else aborts it, since an open transaction holds up the topics' consumers.
func (s *Sink) Close() {
	defer time.AfterFunc(3*time.Second, s.end).Stop()
	defer s.end()
	err := s.Settle()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.client != nil {
		if err != nil && !errors.Is(err, bus.ErrFenced) && s.client.AbortBufferedRecords(s.life) == nil {
			_ = s.client.EndTransaction(s.life, kgo.TryAbort) // else the next Claim does it
		}
		s.client.Close()
	}
	s.client, s.err = nil, kgo.ErrClientClosed
}

// failed says what an error of Kafka's means for the sink. It may be given nil.
func (s *Sink) failed(err error) error {
	if _, ours := errors.AsType[*fault.Error](err); ours || err == nil {
		return err
	}
	if errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) {
		return fmt.Errorf("sink %s: %w", s.Spec.Name, bus.ErrFenced)
	}
	return &fault.Error{
		Place: s.Spec.Place, Problem: "Kafka at " + s.connection.Address() + ": " + s.connection.Scrub(err.Error()), Cause: err,
		Mend: "see that the brokers are up, and that this user may create, describe and write the topics, and use the transactional id and the topic " + s.name(),
	}
}
