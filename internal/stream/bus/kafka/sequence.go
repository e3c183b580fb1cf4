package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/bus"
)

// sequence is the stretch of a stream's records in a batch whose order must hold across partitions.
//
// To wait for each record's offset before sending the next would take a round trip for every
// change of key. Instead there are three, however long the stretch is:
//
//  1. Each record goes to its own partition, flagged so that readers pass over it. Marks follow.
//  2. One partition, the lead, gets a gate that waits for the marks, and a copy of each record in order.
//  3. The others get a gate that waits for the last copy.
type sequence struct {
	first, last int
	lead        int32
	barrier     bool
	// marks has the partitions that take part, other than the lead.
	marks map[int32]*kgo.Record
	end   *kgo.Record
}

func sequencesIn(records []bus.Record) (sequences map[string]*sequence) {
	for i := range records {
		r, first := &records[i], i
		if r.Order == bus.Follows && records[i-1].Partition != r.Partition {
			first--
		} else if r.Order != bus.Barrier {
			continue
		}
		if sequences == nil {
			sequences = map[string]*sequence{}
		}
		s := sequences[r.Stream]
		if s == nil {
			s = &sequence{first: first, lead: records[first].Partition, marks: map[int32]*kgo.Record{}}
			sequences[r.Stream] = s
		}
		s.last, s.barrier = i, s.barrier || r.Order == bus.Barrier
	}
	return sequences
}

func (t *transaction) writeSequences(ctx context.Context) error {
	originals := map[*sequence][]*kgo.Record{}
	for i := range t.records {
		r, original := &t.batch.Records[i], &t.records[i]
		s := t.sequences[r.Stream]
		if s == nil || i > s.last || r.Order == bus.Barrier && len(r.Value) == 0 {
			continue
		}
		if i >= s.first {
			original.Headers = append(original.Headers, copiedHeader)
			originals[s], s.marks[r.Partition] = append(originals[s], original), nil
		}
		t.send(ctx, original)
	}
	for stream, s := range t.sequences {
		to := t.topics[stream]
		for p := range to.partitions {
			if _, used := s.marks[p]; used || s.barrier {
				s.marks[p] = controlRecord(to, p, control{})
			}
		}
		delete(s.marks, s.lead)
		for _, mark := range s.marks {
			t.send(ctx, mark)
		}
	}
	if err := t.flush(ctx); err != nil {
		return err
	}

	for stream, s := range t.sequences {
		after := map[int32]int64{}
		for p, mark := range s.marks {
			after[p] = mark.Offset
		}
		s.end = controlRecord(t.topics[stream], s.lead, control{After: after})
		t.send(ctx, s.end)
		for _, original := range originals[s] {
			s.end = copyRecord(original, s.lead)
			t.send(ctx, s.end)
		}
	}
	if err := t.flush(ctx); err != nil {
		return err
	}

	for stream, s := range t.sequences {
		for p := range s.marks {
			t.send(ctx, s.gate(t.topics[stream], p))
		}
	}
	return t.gateNewPartitions(ctx)
}

func (s *sequence) gate(t topic, partition int32) *kgo.Record {
	return controlRecord(t, partition, control{After: map[int32]int64{s.lead: s.end.Offset}})
}

// gateNewPartitions puts behind a barrier the partitions that were announced while it was being
// written. Those that are announced later come after its gate in partition 0.
func (t *transaction) gateNewPartitions(ctx context.Context) error {
	var asked bool
	for stream, s := range t.sequences {
		if !s.barrier {
			continue
		}
		if !asked {
			if err := t.flush(ctx); err != nil {
				return err
			}
			if _, err := t.cluster.catchUp(ctx); err != nil {
				return err
			}
			asked = true
		}
		before := t.topics[stream].partitions
		to, err := t.topic(ctx, stream, 0)
		if err != nil {
			return err
		}
		for p := before; p < to.partitions; p++ {
			t.send(ctx, s.gate(to, p))
		}
	}
	return nil
}
