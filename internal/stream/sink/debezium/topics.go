package debezium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// largest is the most that one message may hold. A topic that the sink makes allows it.
const largest = 64 << 20

// usualLimit is what a topic takes unless it says otherwise.
const usualLimit = 1 << 20

// topic is a table's.
type topic struct {
	name       string
	partitions int
	limit      int // the bytes of a batch
}

// prepare makes the missing topics, and returns the largest batch that each takes. One that is
// there keeps its partitions, since another count would send a row's changes out of order.
func (s *Sink) prepare(ctx context.Context) (limits map[string]int32, err error) {
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.MetadataMinAge(10 * time.Millisecond)}, s.dial...)...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	s.topics, limits = map[string]*topic{}, map[string]int32{}
	small := "1048576"
	own, err := s.ensure(ctx, admin, s.name(), 1, map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": &small})
	if err != nil {
		return nil, err
	}
	limits[own.name] = int32(own.limit)
	for _, table := range s.Spec.Tables {
		partitions := cmp.Or(s.Spec.Partitions, s.Capture.Table(table).Partitions)
		t, err := s.ensure(ctx, admin, s.Spec.PlaceOf(table), partitions, map[string]*string{"max.message.bytes": new(strconv.Itoa(largest))})
		if err != nil {
			return nil, err
		}
		s.topics[table], limits[t.name] = t, int32(t.limit)
	}
	return limits, nil
}

func (s *Sink) ensure(ctx context.Context, admin *kadm.Client, name string, partitions int, settings map[string]*string) (*topic, error) {
	t, err := describe(ctx, admin, name)
	if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return t, err
	}
	_, err = admin.CreateTopic(ctx, int32(partitions), int16(cmp.Or(s.Spec.Replication, -1)), settings, name)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return nil, fmt.Errorf("creating the topic %s: %w", name, err)
	}
	// The brokers hear of a new topic a moment later.
	return backoff.Retry(ctx, func() (*topic, error) { return describe(ctx, admin, name) },
		backoff.WithBackOff(backoff.NewConstantBackOff(25*time.Millisecond)), backoff.WithMaxElapsedTime(10*time.Second))
}

func describe(ctx context.Context, admin *kadm.Client, name string) (*topic, error) {
	details, err := admin.ListTopics(ctx, name)
	if err != nil {
		return nil, err
	}
	t := &topic{name: name, partitions: len(details[name].Partitions), limit: usualLimit}
	if t.partitions == 0 {
		return nil, fmt.Errorf("topic %s: %w", name, cmp.Or[error](details[name].Err, kerr.UnknownTopicOrPartition))
	}
	described, err := admin.DescribeTopicConfigs(ctx, name)
	if err != nil {
		return nil, err
	}
	for _, settings := range described {
		if settings.Err != nil {
			return nil, fmt.Errorf("the settings of topic %s: %w", name, settings.Err)
		}
		for _, setting := range settings.Configs {
			if n, err := strconv.Atoi(setting.MaybeValue()); err == nil && setting.Key == "max.message.bytes" {
				t.limit = min(n, largest)
			}
		}
	}
	return t, nil
}
