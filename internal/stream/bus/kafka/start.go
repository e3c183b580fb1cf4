package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/bus"
)

func (k *cluster) Read(ctx context.Context, from bus.Start) (bus.Reader, error) {
	saved, err := savedStreams(from)
	if err != nil {
		return nil, err
	}
	r := &reader{cluster: k, streams: map[string]*stream{}, limit: leastFetchBytes}
	err = k.call(ctx, "start reading", func(ctx context.Context) (err error) {
		var topics map[string]topic
		if err := persist(ctx, func() error { topics, err = k.describe(ctx, from.Streams...); return err }); err != nil {
			return err
		}
		for _, name := range from.Streams {
			s, t := saved[name], topics[name]
			switch {
			case s != nil:
				err = k.checkSaved(ctx, name, s, t)
			case t.id == "":
				s = &stream{Since: max(from.Since, 0)}
			default:
				s, err = k.startOf(ctx, t, from.Since)
			}
			if err == nil {
				s.name, s.share, r.streams[name] = name, from.Share, s
				err = k.assign(ctx, s, t)
			}
			if err != nil {
				return err
			}
		}
		r.client, err = k.newClient(kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(fetchWait),
			kgo.FetchMaxBytes(leastFetchBytes), kgo.MaxConcurrentFetches(brokersAtOnce))
		return err
	})
	if err != nil {
		return nil, err
	}
	r.unwatch = context.AfterFunc(k.life, r.client.Close)
	for _, s := range r.streams {
		r.consume(s, 0)
	}
	return r, nil
}

// checkSaved is needed because the client would move an offset into range without a word.
func (k *cluster) checkSaved(ctx context.Context, name string, s *stream, t topic) error {
	if s.Topic == "" {
		s.Partitions = nil
		return nil
	}
	if s.Topic != t.id || len(s.Partitions) == 0 || slices.Contains(s.Partitions, nil) {
		return replaced(k.topicOf(name))
	}
	t.partitions = int32(len(s.Partitions))
	starts, err := k.offsets(ctx, t, atStart, false)
	if err != nil {
		return err
	}
	ends, err := k.offsets(ctx, t, atEnd, false)
	if err != nil {
		return err
	}
	for i, p := range s.Partitions {
		if s.roleOf(i) == own && (p.Next < starts[i] || p.Next > ends[i]) {
			return outOfRange(t.name, int32(i), p.Next)
		}
	}
	return nil
}

func outOfRange(topic string, partition int32, offset int64) error {
	return bus.Expired("", fmt.Sprintf("topic %s, partition %d: this consumer goes on from offset %d, which Kafka no longer has", topic, partition, offset))
}

// startOf reads only the partitions that have been announced: the others get no safe points.
func (k *cluster) startOf(ctx context.Context, t topic, since int64) (*stream, error) {
	var offsets []int64
	// A partition that is announced meanwhile may have its mark before the start, so ask again afterwards.
	for t.partitions = 1; ; {
		if _, err := k.catchUp(ctx); err != nil {
			return nil, err
		}
		if t = k.notes.announced(t); len(offsets) == int(t.partitions) {
			break
		}
		var err error
		if offsets, err = k.startOffsets(ctx, t, since); err != nil {
			return nil, err
		}
	}
	s := &stream{Topic: t.id, Since: max(since, 0)}
	for _, offset := range offsets {
		s.Partitions = append(s.Partitions, &partition{Next: offset, Epoch: -1})
	}
	return s, nil
}

func (k *cluster) startOffsets(ctx context.Context, t topic, since int64) ([]int64, error) {
	if since == bus.Latest {
		return k.settledEnds(ctx, t)
	}
	starts, err := k.offsets(ctx, t, atStart, false)
	if err != nil || since == bus.Oldest {
		return starts, err
	}
	offsets := starts
	if since > 0 {
		// The ends come first: what arrives after the search must not be passed over.
		if offsets, err = k.offsets(ctx, t, atEnd, true); err != nil {
			return nil, err
		}
		timed, err := k.offsets(ctx, t, since/1000, false)
		if err != nil {
			return nil, err
		}
		for p, offset := range timed {
			if offset >= 0 {
				offsets[p] = min(offsets[p], offset)
			}
		}
	}
	for p, start := range starts {
		// Only an earlier record that is still kept shows that those which have gone were earlier too.
		if start > 0 && offsets[p] <= start {
			return nil, bus.Expired("", fmt.Sprintf("topic %s, partition %d: the changes before offset %d are no longer kept", t.name, p, start))
		}
	}
	return offsets, nil
}

// settledEnds returns the ends, once no transaction that is open before them can still commit.
func (k *cluster) settledEnds(ctx context.Context, t topic) ([]int64, error) {
	ends, err := k.offsets(ctx, t, atEnd, false)
	if err != nil {
		return nil, err
	}
	return ends, persist(ctx, func() error {
		stable, err := k.offsets(ctx, t, atEnd, true)
		for p := range ends {
			if err == nil && stable[p] < ends[p] {
				return errOpen
			}
		}
		return err
	})
}
