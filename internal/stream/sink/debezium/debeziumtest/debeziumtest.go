// Package debeziumtest puts the sink through the suite of all sinks, on a fake Kafka or a real one.
package debeziumtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/envelope"
	"github.com/tieout/tieout/internal/stream/envelope/decode"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/debezium"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Harness writes with schemas and precise decimals, and reads that back with the decoder.
func Harness(broker string) sinktest.Harness {
	return sinktest.Harness{
		Atomic: true,
		Refuses: func(c change.Column, value string) bool {
			return c.Kind == change.Decimal && value == "NaN" || c.Kind == change.Timestamp && len(value) > len("2026-11-30 23:59:59.123456")
		},
		Spells: func(c change.Column, value string) (string, bool) {
			return value, (c.Kind == change.Date || c.Kind == change.Timestamp) && strings.Contains(value, "-00-")
		},
		New: func(t *testing.T, o sink.Options) sinktest.Target {
			o.Spec.URL, o.Spec.Into, o.Spec.Schemas, o.Spec.Decimals = "kafka://"+broker, o.Capture.Name+".{table}", true, "precise"
			return sinktest.Target{
				Open:   func() (sink.Sink, error) { return debezium.Open(t.Context(), o) },
				Settle: func(s sink.Sink) error { return s.(*debezium.Sink).Settle() },
				Log: func(s *change.Schema) ([]sinktest.Record, error) {
					messages, err := Committed(t.Context(), broker, o.Spec.PlaceOf(s.Table))
					if err != nil {
						return nil, err
					}
					return recordsOf(messages)
				},
			}
		},
	}
}

// Committed returns a topic's messages, once the transactions that are open have ended.
func Committed(ctx context.Context, broker, topic string) (messages []*kgo.Record, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(10*time.Millisecond), kgo.MetadataMinAge(10*time.Millisecond))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	admin, next := kadm.NewClient(client), map[int32]int64{}
	for {
		ends, err := admin.ListEndOffsets(ctx, topic)
		if err = errors.Join(err, ends.Error()); err != nil {
			return nil, err
		}
		behind := false
		ends.Each(func(end kadm.ListedOffset) { behind = behind || next[end.Partition] < end.Offset })
		if !behind {
			return messages, nil
		}
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for r := range fetches.RecordsAll() {
			if next[r.Partition] = r.Offset + 1; !r.Attrs.IsControl() {
				messages = append(messages, r)
			}
		}
	}
}

var ops = map[decode.What]change.Op{
	decode.Read: change.Read, decode.Insert: change.Insert, decode.Update: change.Update, decode.Delete: change.Delete, decode.Truncate: change.Truncate,
}

func recordsOf(messages []*kgo.Record) (records []sinktest.Record, err error) {
	decoder, err := decode.New(&spec.Source{Format: "debezium"})
	if err != nil {
		return nil, err
	}
	deleted, homes := map[int32]string{}, map[string]int32{}
	for _, m := range messages {
		identity := gjson.GetBytes(m.Key, "payload").Raw
		if home, seen := homes[identity]; seen && home != m.Partition {
			return nil, fmt.Errorf("the row %s is in two partitions", identity)
		}
		homes[identity] = m.Partition
		if awaited := deleted[m.Partition]; awaited != "" || m.Value == nil {
			if delete(deleted, m.Partition); m.Value != nil || awaited != string(m.Key) {
				return nil, fmt.Errorf("deletes and tombstones are not in pairs at the row %s", identity)
			}
			continue
		}
		record, err := recordOf(decoder, m)
		if err != nil {
			return nil, err
		}
		if records = append(records, record); record.Op == change.Delete {
			deleted[m.Partition] = string(m.Key)
		}
	}
	if len(deleted) > 0 {
		return nil, errors.New("a delete has no tombstone")
	}
	return records, nil
}

func recordOf(decoder *decode.Decoder, m *kgo.Record) (record sinktest.Record, err error) {
	events, err := decoder.Parse(nil, m.Key, m.Value)
	if err != nil {
		return record, err
	}
	origin := gjson.GetBytes(m.Value, "payload.source")
	sequence := gjson.Parse(origin.Get("sequence").Str).Array()
	record = sinktest.Record{
		ID: origin.Get("server").Str + ":" + sequence[0].Str + ":" + sequence[1].Str, Op: ops[events[0].What],
		Namespace: gjson.GetBytes(m.Key, "payload."+envelope.NamespaceField).Str,
	}
	if record.Op == change.Truncate {
		for _, name := range origin.Get("origins").Array() {
			record.Origins = append(record.Origins, name.Str)
		}
		return record, nil
	}
	rows, err := decoder.Rows(&events[0])
	if err != nil {
		return record, err
	}
	err = rows.Each(func(t *source.Table, before, after change.Row) error {
		images := sinktest.RecordOf(&change.Change{Op: record.Op, Schema: &change.Schema{Columns: t.Columns}, Before: before, After: after})
		record.Before, record.After = images.Before, images.After
		return nil
	})
	return record, err
}
