package group

import (
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// pieceBytes is within any broker's default limit on a record.
	pieceBytes = 768 << 10
	// fetchBytes are compressed.
	fetchBytes = 2 << 20
	// patience is how long a write waits for a cluster that does not answer.
	patience = time.Minute
)

// ErrGone is a read of what Kafka no longer has.
var ErrGone = errors.New("the records are no longer kept")

// pieceKey is the key of each record. A message of any size is cut into pieces, which several writers may interleave.
type pieceKey struct {
	Format       uint8
	Message      uint64
	Index, Count uint32
}

const format = 1

// cut keeps the message's bytes. It must not be empty.
func cut(topic string, partition int, message ...[]byte) (records []*kgo.Record) {
	var pieces [][]byte
	for _, part := range message {
		pieces = slices.AppendSeq(pieces, slices.Chunk(part, pieceBytes))
	}
	k := pieceKey{Format: format, Message: rand.Uint64(), Count: uint32(len(pieces))}
	for _, piece := range pieces {
		key, _ := binary.Append(nil, binary.BigEndian, k) // its size is fixed
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Key: key, Value: piece})
		k.Index++
	}
	return records
}

// produce returns with its context, though the client holds on to a record whose fate it does not know.
func (t *Term) produce(ctx context.Context, records []*kgo.Record) (err error) {
	if len(records) == 0 {
		return nil
	}
	topic, done := records[0].Topic, make(chan error, 1)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	go func() { done <- t.producer.ProduceSync(ctx, records...).FirstErr() }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return t.cluster.Explain("write to the topic "+topic, err)
	}
	return nil
}

// forsaken is how many offsets after its last piece a message's writer is taken to have died.
const forsaken = 100_000

type unfinished struct {
	pieces [][]byte
	last   int64
}

// read visits whole messages, each with the offset after it, from one offset until another or for ever.
func (t *Term) read(ctx context.Context, topic string, partition int, from, until int64, visit func(message []byte, end int64) error) error {
	client, err := t.cluster.Client(kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {int32(partition): kgo.NoResetOffset().At(from)}}))
	if err != nil {
		return err
	}
	defer client.Close()
	open := map[uint64]*unfinished{}
	for from < until {
		fetches := client.PollFetches(ctx)
		_, truncated := errors.AsType[*kgo.ErrDataLoss](fetches.Err())
		switch err := fetches.Err(); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case truncated || errors.Is(err, kerr.OffsetOutOfRange):
			return ErrGone
		case err != nil:
			return t.cluster.Explain("read the topic "+topic, err)
		}
		for r := range fetches.RecordsAll() {
			if from = r.Offset + 1; from > until {
				break
			}
			if message := join(open, r); message != nil {
				if err := visit(message, from); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// join returns the message that a record completes, or nil. It passes over other people's records, and the ends of messages that began earlier.
func join(open map[uint64]*unfinished, r *kgo.Record) []byte {
	var k pieceKey
	if _, err := binary.Decode(r.Key, binary.BigEndian, &k); err != nil || k.Format != format {
		return nil
	}
	if k.Count == 1 {
		return r.Value
	}
	u := open[k.Message]
	if u == nil {
		u = new(unfinished)
	}
	if int(k.Index) != len(u.pieces) {
		return nil
	}
	if u.pieces, u.last = append(u.pieces, r.Value), r.Offset; len(u.pieces) == int(k.Count) {
		delete(open, k.Message)
		return slices.Concat(u.pieces...)
	}
	open[k.Message] = u
	for id, other := range open {
		if other.last < r.Offset-forsaken {
			delete(open, id)
		}
	}
	return nil
}
