package group

import (
	"cmp"
	"context"
	"math"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Box is where this process's mail is left: the first of its partitions.
func (t *Term) Box() int { return t.Partitions[0] }

// Send leaves messages, by box, and gives up their bytes.
func (t *Term) Send(ctx context.Context, messages map[int][]byte) error {
	var records []*kgo.Record
	for box, message := range messages {
		records = append(records, cut(t.mailTopic, box, message)...)
	}
	return t.produce(ctx, records)
}

// Listen returns a function that visits, until an error, all that is left in this process's box from now on.
func (t *Term) Listen(ctx context.Context) (func(visit func(message []byte) error) error, error) {
	_, end, err := t.bounds(ctx, t.mailTopic, t.Box())
	return func(visit func([]byte) error) error {
		return t.read(ctx, t.mailTopic, t.Box(), end, math.MaxInt64, func(message []byte, _ int64) error { return visit(message) })
	}, err
}

// Append adds an entry, given in parts, to a partition's log. If it fails, they must not be changed. It lies from the offset first up to end, perhaps among others.
func (t *Term) Append(ctx context.Context, partition int, entry ...[]byte) (first, end int64, err error) {
	records := cut(t.StateTopic, partition, entry...)
	if err := t.produce(ctx, records); err != nil {
		return 0, 0, err
	}
	return records[0].Offset, records[len(records)-1].Offset + 1, nil
}

// Replay visits the entries between two offsets, each with its end.
func (t *Term) Replay(ctx context.Context, partition int, from, until int64, visit func(entry []byte, end int64) error) error {
	start, end, err := t.bounds(ctx, t.StateTopic, partition)
	if err != nil {
		return err
	}
	if from < start || until > end {
		return ErrGone
	}
	return t.read(ctx, t.StateTopic, partition, from, until, visit)
}

// Trim removes a log's entries before an offset.
func (t *Term) Trim(ctx context.Context, partition int, before int64) error {
	var offsets kadm.Offsets
	offsets.AddOffset(t.StateTopic, int32(partition), before, -1)
	deleted, err := kadm.NewClient(t.producer).DeleteRecords(ctx, offsets)
	if err := cmp.Or(err, deleted.Error()); err != nil {
		return t.cluster.Explain("trim the topic "+t.StateTopic, err)
	}
	return nil
}
