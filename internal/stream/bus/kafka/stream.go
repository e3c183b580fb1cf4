package kafka

import (
	"encoding/json"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/bus"
)

const (
	deliveryBytes = 2 << 20
	// recordBytes is about what a record costs a reader besides its key and value.
	recordBytes = 256
	// maxPartitions is far above what a cluster holds in one topic.
	maxPartitions = 1 << 16
)

// stream is a reader's place in a topic. A position holds its exported fields.
type stream struct {
	Topic      string       `json:"topic"` // its id, or "" until it is there
	Since      int64        `json:"since,omitempty"`
	Partitions []*partition `json:"partitions"`

	name     string
	reported int64
	turn     int
	misses   int
	share    *bus.Share
}

type partition struct {
	Next int64 `json:"next"`
	// Epoch is the leader's at the last record, by which Kafka shows a log that was cut back and has grown again.
	Epoch int32 `json:"epoch"`
	Safe  int64 `json:"safe,omitempty"`

	queue   []*kgo.Record
	bytes   int
	fetched int64 // the offset after the queue
	paused  bool
	role    role
}

type delivery struct {
	bus.Delivery
	room, expected int
	// limit leaves alone the partitions whose safe point is above it.
	limit int64
}

func sizeOf(r *kgo.Record) int { return len(r.Key) + len(r.Value) + recordBytes }

func (p *partition) enqueue(records []*kgo.Record) (size int) {
	if len(p.queue) == 0 {
		p.queue = records
	} else {
		p.queue = append(p.queue, records...)
	}
	for _, r := range records {
		size += sizeOf(r)
	}
	p.bytes, p.fetched = p.bytes+size, records[len(records)-1].Offset+1
	return size
}

// grow adds partitions. They have no record behind any safe point that was written without them.
func (s *stream) grow(partitions int32, safe int64) {
	for len(s.Partitions) < int(partitions) {
		s.Partitions = append(s.Partitions, &partition{Epoch: -1, Safe: safe, role: s.roleOf(len(s.Partitions))})
	}
}

func (s *stream) safe() int64 {
	if len(s.Partitions) == 0 {
		return 0
	}
	least := int64(math.MaxInt64)
	for _, p := range s.Partitions {
		if p.role != others {
			least = min(least, p.Safe)
		}
	}
	return least
}

// advance passes records until the delivery is full, or every partition is empty or at a gate.
func (s *stream) advance(d *delivery) error {
	for idle := 0; idle < len(s.Partitions) && d.room > 0; idle++ {
		s.turn = (s.turn + 1) % len(s.Partitions)
		for p := s.Partitions[s.turn]; len(p.queue) > 0 && d.room > 0 && p.Safe <= d.limit; idle = 0 {
			r := p.queue[0]
			if passed, err := s.pass(p, r, d); err != nil {
				return err
			} else if !passed {
				break
			}
			p.Next, p.Epoch, p.bytes = r.Offset+1, r.LeaderEpoch, p.bytes-sizeOf(r)
			p.queue[0], p.queue = nil, p.queue[1:]
		}
	}
	return nil
}

// pass acts on the record at the head of a partition, unless it must wait.
func (s *stream) pass(p *partition, r *kgo.Record, d *delivery) (bool, error) {
	if r.Attrs.IsControl() {
		return true, nil // the end of a transaction
	}
	switch kind := string(header(r, kindHeader)); kind {
	case "", copyKind, copiedKind:
		// A share has no order across partitions, and so takes the original in place of its copy.
		if p.role == scouted || kind != "" && (kind == copiedKind) != (s.share != nil) {
			return true, nil
		}
		if record := delivered(s.name, r); s.Since == 0 || record.Time >= s.Since {
			if d.Records == nil {
				d.Records = make([]bus.Record, 0, min(d.expected, deliveryBytes/sizeOf(r)+1))
			}
			d.Records, d.room = append(d.Records, record), d.room-sizeOf(r)
		}
		return true, nil
	case controlKind:
		return s.obey(p, r)
	}
	return false, unreadable(r)
}

func (s *stream) obey(p *partition, r *kgo.Record) (bool, error) {
	var c control
	if json.Unmarshal(r.Value, &c) != nil || c.Partitions <= r.Partition || c.Partitions > maxPartitions {
		return false, unreadable(r)
	}
	s.grow(c.Partitions, p.Safe)
	for other, offset := range c.After {
		if other < 0 || other >= c.Partitions {
			return false, unreadable(r)
		}
		if s.share == nil && s.Partitions[other].Next <= offset {
			return false, nil
		}
	}
	p.Safe = max(p.Safe, c.Safe)
	for _, later := range s.Partitions[c.Partitions:] {
		later.Safe = max(later.Safe, c.Safe)
	}
	return true, nil
}
