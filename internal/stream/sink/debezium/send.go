package debezium

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/envelope"
	"github.com/tieout/tieout/internal/stream/sink"
)

// batchOverhead is more than Kafka adds to a lone message.
const batchOverhead = 512

// writer is for the changes of one schema.
type writer struct {
	*envelope.Writer
	*topic
	// hasher is Kafka's own, so other producers put the same key in the same partition.
	hasher kgo.TopicPartitioner
}

func (s *Sink) writerOf(schema *change.Schema) *writer {
	w := s.writers[schema]
	if w == nil {
		t := s.topics[schema.Table]
		style := envelope.Style{Name: s.Capture.Name, Topic: t.name, Schemas: s.Spec.Schemas, Precise: s.Spec.Decimals == "precise"}
		w = &writer{envelope.NewWriter(schema, style), t, kgo.StickyKeyPartitioner(nil).ForTopic(t.name)}
		s.writers[schema] = w
	}
	return w
}

// send encodes one load while the client compresses and sends those before it.
func (s *Sink) send(ctx context.Context, changes []change.Change) error {
	for len(changes) > 0 {
		l, err := s.loads.take(ctx)
		if err != nil {
			return err
		}
		var w *writer
		var schema *change.Schema
		for now := time.Now(); len(changes) > 0 && !l.full(); changes = changes[1:] {
			if c := &changes[0]; c.Schema != schema {
				schema, w = c.Schema, s.writerOf(c.Schema)
			}
			if err := w.add(l, &changes[0], now); err != nil {
				return err
			}
		}
		l.produce(s.life, s.client)
	}
	return s.loads.failure()
}

// add encodes a change. A delete is followed by a tombstone, and a truncate has no key.
func (w *writer) add(l *load, c *change.Change, now time.Time) error {
	var bad *envelope.Unwritable
	var identity []byte
	b, r := l.bytes, kgo.Record{Topic: w.name, Timestamp: now}
	if c.Op != change.Truncate {
		b, identity, bad = w.AppendKey(b, c)
	}
	keyEnd := len(b)
	if bad == nil {
		b, bad = w.AppendValue(b, c, now)
	}
	if bad != nil {
		return sink.Refused(c, bad.Column, bad.Problem, bad.Mend)
	}
	if size := len(b) - len(l.bytes); size+batchOverhead > w.limit {
		return sink.Refused(c, "", fmt.Sprintf("its message has %d bytes, and topic %s takes %d", size, w.name, w.limit),
			fmt.Sprintf("raise the topic's max.message.bytes, to %d at most, or leave out a column with omit:", largest))
	}
	r.Value = b[keyEnd:]
	if identity != nil {
		l.probe.Key = identity
		r.Key, r.Partition = b[len(l.bytes):keyEnd], int32(w.hasher.Partition(&l.probe, w.partitions))
	}
	if l.bytes, l.records = b, append(l.records, r); c.Op == change.Delete {
		r.Value = nil
		l.records = append(l.records, r)
	}
	return nil
}
