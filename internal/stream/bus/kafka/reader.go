package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/bus"
)

const (
	// Its positions are the streams by name.
	positionKind = "kafka1"

	// fetchWait is also how long a partition that is added or resumed may wait for its first fetch.
	fetchWait     = 100 * time.Millisecond
	brokersAtOnce = 4
	// fetchedBytes is what one broker's answer should take in memory.
	fetchedBytes = 4 << 20
	// leastFetchBytes is compressed. A broker sends one batch however large it is.
	leastFetchBytes = 16 << 10
	// heldBytes is shared among the partitions that wait at gates. One that has its share is fetched no more.
	heldBytes = 8 << 20
	// lookPause is how often an idle reader looks for topics that have come or gone.
	lookPause = 500 * time.Millisecond
	// missesOfDeletion is how many looks in a row must miss a topic, since one broker may lag.
	missesOfDeletion = 3
)

type reader struct {
	cluster *cluster
	client  *kgo.Client
	streams map[string]*stream
	limit   int64 // of a fetch
	abreast bool
	looked  time.Time
	err     error
	unwatch func() bool
}

func (r *reader) Position() bus.Position { return bus.NewPosition(positionKind, r.streams) }

func (r *reader) Abreast(on bool) { r.abreast = on }

func (r *reader) Close() {
	if r.err = bus.ErrClosed; r.unwatch() {
		r.client.Close()
	}
}

func (r *reader) Next(ctx context.Context) (*bus.Delivery, error) {
	for r.err == nil {
		if err := cmp.Or(context.Cause(ctx), context.Cause(r.cluster.life)); err != nil {
			return nil, err
		}
		d := r.deliver()
		if len(d.Records)+len(d.Safe) > 0 {
			return d, nil // an error waits for the next call
		}
		if r.err == nil {
			r.err = r.fetch(ctx)
		}
	}
	return nil, r.err
}

// deliver takes what it can from the fetched records. Maps are visited in no fixed order, so no stream starves.
func (r *reader) deliver() *bus.Delivery {
	queued, limit := 0, int64(math.MaxInt64)
	for _, s := range r.streams {
		if r.abreast {
			limit = min(limit, s.safe())
		}
		for _, p := range s.Partitions {
			queued += len(p.queue)
		}
	}
	d := &delivery{room: deliveryBytes, expected: queued, limit: limit}
	for name, s := range r.streams {
		known := len(s.Partitions)
		if r.err = s.advance(d); r.err != nil {
			break
		}
		r.consume(s, known)
		if safe := s.safe(); safe > s.reported {
			if d.Safe == nil {
				d.Safe = map[string]int64{}
			}
			s.reported, d.Safe[name] = safe, safe
		}
	}
	return &d.Delivery
}

// consume starts to fetch a stream's partitions, from one on.
func (r *reader) consume(s *stream, first int) {
	offsets := map[int32]kgo.Offset{}
	for i, p := range s.Partitions[first:] {
		if p.role != others {
			p.fetched, offsets[int32(first+i)] = p.Next, kgo.NoResetOffset().At(p.Next).WithEpoch(p.Epoch)
		}
	}
	if len(offsets) > 0 {
		r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.cluster.topicOf(s.name): offsets})
	}
}

// fetch is called when every partition is either empty or at a gate.
func (r *reader) fetch(ctx context.Context) error {
	if time.Since(r.looked) >= lookPause {
		if err := r.look(ctx); err != nil {
			return err
		}
	}
	r.throttle()
	waiting, done := r.cluster.within(ctx, lookPause)
	defer done()
	for _, fetch := range r.client.PollFetches(waiting) {
		size := 0
		for _, t := range fetch.Topics {
			if t.Topic == "" {
				continue // the end of the wait
			}
			s := r.streams[t.Topic[len(r.cluster.topicOf("")):]]
			if t.TopicID != [16]byte{} && hex.EncodeToString(t.TopicID[:]) != s.Topic {
				return replaced(t.Topic)
			}
			for _, fetched := range t.Partitions {
				added, err := r.take(t.Topic, s, fetched)
				if size += added; err != nil {
					return err
				}
			}
		}
		r.resize(size)
	}
	return nil
}

// take queues a partition's records, and returns their size.
func (r *reader) take(topic string, s *stream, f kgo.FetchPartition) (int, error) {
	_, truncated := errors.AsType[*kgo.ErrDataLoss](f.Err)
	switch {
	case truncated || errors.Is(f.Err, kerr.OffsetOutOfRange):
		return 0, outOfRange(topic, f.Partition, s.Partitions[f.Partition].fetched)
	case f.Err != nil && !passing(f.Err):
		return 0, r.cluster.explain("read the topic "+topic, f.Err)
	case len(f.Records) == 0:
		return 0, nil
	}
	// Aborted transactions leave gaps too, but only above the log's start.
	p := s.Partitions[f.Partition]
	if first := f.Records[0].Offset; first < p.fetched || first > p.fetched && f.LogStartOffset > p.fetched {
		return 0, outOfRange(topic, f.Partition, p.fetched)
	}
	return p.enqueue(f.Records), nil
}

// resize steers fetches towards fetchedBytes. Kafka limits only their compressed size, which may be a hundredth of it.
func (r *reader) resize(size int) {
	if size > 0 {
		r.limit = max(min(r.limit*fetchedBytes/int64(size), 2*r.limit, fetchBytes), leastFetchBytes)
		r.client.UpdateFetchMaxBytes(int32(r.limit), int32(r.limit))
	}
}

// throttle never pauses an empty partition, so what a gate waits for is always fetched.
func (r *reader) throttle() {
	count := 0
	for _, s := range r.streams {
		count += len(s.Partitions)
	}
	for _, s := range r.streams {
		for i, p := range s.Partitions {
			if full := p.bytes > heldBytes/count; full != p.paused {
				one := map[string][]int32{r.cluster.topicOf(s.name): {int32(i)}}
				if p.paused = full; full {
					r.client.PauseFetchPartitions(one)
				} else {
					r.client.ResumeFetchPartitions(one)
				}
			}
		}
	}
}

// look starts on the topics that have appeared, and notices those that have gone.
func (r *reader) look(ctx context.Context) error {
	asking, done := r.cluster.within(ctx, 2*lookPause)
	defer done()
	topics, err := r.cluster.describe(asking, slices.Collect(maps.Keys(r.streams))...)
	if r.looked = time.Now(); errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.SaslAuthenticationFailed) {
		return r.cluster.explain("look for the topics", err)
	} else if err != nil {
		return nil // a reader outlasts its brokers' absence
	}
	for name, s := range r.streams {
		switch t := topics[name]; {
		case t.id == s.Topic:
			s.misses = 0
		case s.Topic == "":
			s.Topic = t.id
			s.grow(1, 0) // partition 0 tells of the others
			s.scout()
			r.consume(s, 0)
		default:
			if s.misses++; t.id != "" || s.misses >= missesOfDeletion {
				return replaced(r.cluster.topicOf(name))
			}
		}
	}
	return nil
}
