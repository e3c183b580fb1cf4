//go:build integration

package capturing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/drill/fleet"
)

// status is what the drill reads of "tieout capture status --json".
type status struct{ Tables, Sources, Sinks parts }

type parts []part

type part struct {
	Name, State, Problem string
	Safe                 time.Time
	HeldBy               string `json:"held_by"`
}

func (all parts) named(name string) part {
	for _, p := range all {
		if p.Name == name {
			return p
		}
	}
	return part{}
}

func (p part) stopped() bool { return p.State == "stopped" }

func statusOf(ctx context.Context, f *fleet.Fleet) (s status, err error) {
	out, code, err := f.Ask(ctx, "capture", "status", "FILE", "--json")
	if err != nil && code != 1 { // which says only that something is unwell
		return s, err
	}
	return s, json.Unmarshal(out, &s)
}

// sinksCatchUp waits until every sink has been given all that was committed before the call.
func (t *trial) sinksCatchUp(ctx context.Context) error {
	start := time.Now()
	return fleet.Await(ctx, 500*time.Millisecond, func() error {
		now, err := statusOf(ctx, t.fleet)
		for _, r := range t.readers() {
			if s := now.Sinks.named(r.sink); s.Safe.Before(start) {
				err = errors.Join(err, fmt.Errorf("sink %s is behind: %+v", r.sink, s))
			}
		}
		return err
	})
}

// checkPartitions asks Kafka whether changes go to the last of the partitions.
func (t *trial) checkPartitions(ctx context.Context) error {
	isOwn := func(h kgo.RecordHeader) bool { return h.Key == "tieout" } // as a safe point is
	for _, table := range tables {
		changes, err := t.messages(ctx, "drill."+table, func(r *kgo.Record) bool {
			return int(r.Partition) == t.partitions-1 && !slices.ContainsFunc(r.Headers, isOwn)
		})
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			return fmt.Errorf("no change of %s has gone to partition %d", table, t.partitions-1)
		}
	}
	return nil
}

// messages returns some of those that a topic has committed, in the order of each partition.
func (e *estate) messages(ctx context.Context, topic string, wanted func(*kgo.Record) bool) (found []*kgo.Record, err error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(e.kafka.Addr), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, fleet.Patience)
	defer cancel()
	offsets, err := kadm.NewClient(client).ListCommittedOffsets(ctx, topic)
	if err = errors.Join(err, offsets.Error()); err != nil {
		return nil, err
	}
	ends := map[int32]int64{}
	offsets.Each(func(o kadm.ListedOffset) {
		if o.Offset > 0 {
			ends[o.Partition] = o.Offset
		}
	})
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("reading %s: %w", topic, err)
		}
		fetches.EachRecord(func(r *kgo.Record) {
			if !r.Attrs.IsControl() && wanted(r) {
				found = append(found, r)
			}
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		})
	}
	return found, nil
}
