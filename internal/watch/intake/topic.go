package intake

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/source/topic"
)

// messages is the source of an input in Kafka.
type messages struct {
	*duty
	plain   *topic.Plain
	offsets *topic.Offsets
	began   time.Time // the round
	// waiting says that the round is not over. Were its ends moved on, some transaction might always be open before them.
	waiting bool
}

func openTopic(ctx context.Context, d *duty) (_ source, err error) {
	if d.at.Topics[d.in.topic] == nil {
		d.at.Topics = map[string]*topic.Offsets{d.in.topic: {}}
	}
	m := &messages{duty: d, offsets: d.at.Topics[d.in.topic]}
	if m.plain, err = topic.OpenPlain(ctx, d.Resolver, d.in.address, d.in.topic, m.offsets); err != nil {
		return nil, err
	}
	m.plain.FromNow = d.in.fromNow
	return m, nil
}

func (m *messages) close() { m.plain.Close() }

// store has nothing to add, since the offsets are the checkpoint's own.
func (m *messages) store(*bus.Batch) {}

func (m *messages) prefix() string {
	if m.offsets.Generation > 0 {
		return m.in.topic + "~" + strconv.Itoa(m.offsets.Generation+1) + "/"
	}
	return m.in.topic + "/"
}

func (m *messages) pass(ctx context.Context) (asOf time.Time, why string, failed error) {
	if !m.waiting {
		if err := m.begin(ctx); err != nil {
			return asOf, err.Error(), nil
		}
	}
	m.reached(time.Now())
	prefix := m.prefix()
	err := m.plain.Drain(ctx, func(r *kgo.Record) error {
		m.takeRecord(prefix+strconv.Itoa(int(r.Partition))+"/"+strconv.FormatInt(r.Offset, 10), r)
		failed = m.spill(ctx)
		return failed
	})
	if m.waiting = errors.Is(err, topic.ErrOpen); err != nil {
		m.isDown = !m.waiting
		return asOf, err.Error(), failed
	}
	return m.began, "", nil
}

func (m *messages) begin(ctx context.Context) error {
	if m.began = time.Now(); m.offsets.ID == "" {
		m.unsaved++ // where it starts
	}
	partitions, err := m.plain.Begin(ctx, func(where, problem string) { m.lose(m.prefix()+where, "topic "+m.in.topic+": "+problem) })
	if m.beats != nil && m.in.heartbeat.senders == nil && partitions > 0 {
		m.beats.uncounted = false
		for partition := range partitions {
			m.beats.expect(m.in.laneOf("", partition))
		}
	}
	return err
}

func (m *messages) takeRecord(position string, r *kgo.Record) {
	one := message{position: position, text: r.Value, partition: int(r.Partition), arrived: m.began.UnixMicro()}
	if m.in.time < 0 && r.Timestamp.UnixMicro() > 0 {
		one.arrived = min(one.arrived, r.Timestamp.UnixMicro())
	}
	switch lines := bytes.TrimRight(r.Value, "\r\n"); {
	case r.Value == nil:
		one.position, one.text, one.tombstone = position+tombstoneMark, r.Key, true
		m.take(&one)
	case m.in.isJSON && !bytes.HasPrefix(lines, []byte("[")) && bytes.IndexByte(lines, '\n') < 0, len(bytes.TrimSpace(lines)) == 0:
		m.take(&one)
	default:
		nth := 0
		for one.text = range messagesOf(r.Value, m.in.isJSON) {
			if nth++; nth > 1 {
				one.position = position + "/" + strconv.Itoa(nth)
			}
			m.take(&one)
		}
	}
}
