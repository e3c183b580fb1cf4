package kafka

import (
	"context"
	"encoding/binary"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/bus"
)

// transaction is a batch on its way to Kafka.
type transaction struct {
	*writer
	batch     *bus.Batch
	records   []kgo.Record // one for each of the batch's
	sequences map[string]*sequence

	produced func(*kgo.Record, error)
	sent     int
	failing  sync.Once
	failure  error
}

// plan sees to the batch's topics, and makes its records.
func (w *writer) plan(ctx context.Context, b *bus.Batch) (*transaction, error) {
	t := &transaction{writer: w, batch: b, records: make([]kgo.Record, len(b.Records)), sequences: sequencesIn(b.Records)}
	t.produced = func(_ *kgo.Record, err error) {
		if err != nil {
			t.failing.Do(func() { t.failure = err })
		}
	}
	if len(b.Safe)+len(t.sequences) > 0 {
		// They must cover every partition that any writer has used, which a broker's metadata does not promise.
		if _, err := w.cluster.catchUp(ctx); err != nil {
			return nil, err
		}
	}
	for stream := range b.Safe {
		if _, err := w.topic(ctx, stream, 0); err != nil {
			return nil, err
		}
	}
	headers, times := make([]kgo.RecordHeader, len(b.Records)), make([]byte, 8*len(b.Records))
	newest, to := max(time.Now().UnixMicro(), w.stamp.UnixMicro()), topic{}
	for i := range b.Records {
		r := &b.Records[i]
		if i == 0 || r.Stream != b.Records[i-1].Stream || r.Partition >= to.partitions {
			var err error
			if to, err = w.topic(ctx, r.Stream, r.Partition); err != nil {
				return nil, err
			}
		}
		headers[i] = kgo.RecordHeader{Key: timeHeader, Value: binary.BigEndian.AppendUint64(times[8*i:8*i], uint64(r.Time))}
		t.records[i] = kgo.Record{Topic: to.name, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: headers[i : i+1 : i+1]}
		newest = max(newest, r.Time)
	}
	w.stamp = time.UnixMicro(newest)
	return t, nil
}

func (t *transaction) send(ctx context.Context, r *kgo.Record) {
	r.Timestamp = t.stamp
	t.sent++
	t.client.Produce(ctx, r, t.produced)
}

// flush returns once all that has been sent has its offset.
func (t *transaction) flush(ctx context.Context) error {
	if err := t.client.Flush(ctx); err != nil {
		return err
	}
	return t.failure
}

func (t *transaction) write(ctx context.Context) error {
	if len(t.sequences) > 0 {
		if err := t.writeSequences(ctx); err != nil {
			return err
		}
	}
	for i := range t.records {
		if s := t.sequences[t.batch.Records[i].Stream]; s == nil || i > s.last {
			t.send(ctx, &t.records[i])
		}
	}
	for stream, safe := range t.batch.Safe {
		for to, p := t.topics[stream], int32(0); p < to.partitions; p++ {
			t.send(ctx, controlRecord(to, p, control{Safe: safe}))
		}
	}
	for key, value := range t.batch.Notes {
		t.send(ctx, t.cluster.noteRecord(notePrefix+key, value, t.id()))
	}
	if t.sent == 0 {
		t.send(ctx, t.ownerRecord()) // only a write shows whether the writer has been fenced
	}
	return t.flush(ctx)
}
