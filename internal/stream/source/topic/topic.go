// Package topic follows the changes that Debezium, Canal or GoldenGate write to Kafka.
//
// It reads in rounds. A round asks the brokers where each partition ends, and hands over all that
// lies before those ends, merged in order of commit time. So whatever was in the topics when a round
// began has been handed over when it finishes, and only then is anything said of time: see through.go.
package topic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/broker"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/source"
)

// topics is one source.
type topics struct {
	source.Options
	connection *connect.Connection
	dial       []kgo.Opt
	admin      *kadm.Client
	names      []string // with that of the heartbeats
}

// Open reaches nothing yet. The source joins no consumer group, and writes nothing.
func Open(_ context.Context, o source.Options) (source.Source, error) {
	t := &topics{Options: o, names: slices.Clone(o.Spec.Topics)}
	if h := o.Spec.Heartbeats; h != "" && !slices.Contains(t.names, h) {
		t.names = append(t.names, h)
	}
	var err error
	if t.connection, err = o.Spec.Resolve(o.Resolver); err != nil {
		return nil, err
	}
	if t.dial, err = broker.Options(o.Resolver, t.connection); err != nil {
		return nil, err
	}
	// The client must not answer a round with the partitions that it found for the last one.
	client, err := kgo.NewClient(append(slices.Clone(t.dial), kgo.MetadataMinAge(10*time.Millisecond))...)
	if err != nil {
		return nil, t.failed(err)
	}
	t.admin = kadm.NewClient(client)
	return t, nil
}

// Start returns the oldest messages that are kept.
func (t *topics) Start(ctx context.Context) (source.Position, error) {
	extents, err := t.look(ctx)
	if err != nil {
		return "", err
	}
	at := &position{Format: positionFormat, Topics: map[string]*progress{}}
	for _, name := range t.Spec.Topics {
		at.Topics[name] = &progress{ID: extents[name].id, Next: extents[name].starts}
	}
	return at.text(), nil
}

// Ack does nothing, since the topics' owner decides how long they keep messages.
func (t *topics) Ack(source.Position) {}

func (t *topics) Close() { t.admin.Close() }

// extent is what a topic holds, for each partition.
type extent struct {
	id           string
	starts, ends []int64
}

// look asks what the topics hold now. An end lies beyond the messages of open transactions too.
func (t *topics) look(ctx context.Context) (map[string]extent, error) {
	details, err := t.admin.ListTopics(ctx, t.names...)
	if err != nil {
		return nil, t.failed(err)
	}
	for _, name := range t.names {
		if d, ok := details[name]; !ok || errors.Is(d.Err, kerr.UnknownTopicOrPartition) {
			return nil, &fault.Error{Place: t.Spec.Place, Problem: "there is no topic " + name + " at " + t.connection.Address(), Mend: "create it, or mend its name"}
		} else if d.Err != nil {
			return nil, t.failed(fmt.Errorf("topic %s: %w", name, d.Err))
		}
	}
	starts, startErr := t.admin.ListStartOffsets(ctx, t.names...)
	ends, endErr := t.admin.ListEndOffsets(ctx, t.names...)
	if err := errors.Join(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return nil, t.failed(err)
	}
	extents := map[string]extent{}
	for _, name := range t.names {
		e := extent{id: details[name].ID.String()}
		for p := range int32(len(details[name].Partitions)) {
			start, hasStart := starts.Lookup(name, p)
			end, hasEnd := ends.Lookup(name, p)
			if !hasStart || !hasEnd {
				return nil, t.failed(fmt.Errorf("topic %s has no offsets for partition %d", name, p))
			}
			e.starts, e.ends = append(e.starts, start.Offset), append(e.ends, end.Offset)
		}
		extents[name] = e
	}
	return extents, nil
}

// failed is an error of Kafka's, which may pass.
func (t *topics) failed(err error) error {
	return &fault.Error{
		Place: t.Spec.Place, Problem: "Kafka at " + t.connection.Address() + ": " + t.connection.Scrub(err.Error()),
		Mend: "see that the brokers are up, and that this user may describe and read the topics", Cause: err,
	}
}

// lost is the Stop for messages that are gone.
func (t *topics) lost(problem string) error {
	return source.Stopped(problem, "have the topic's writer send a new snapshot; then, to go on from the oldest messages that are kept, run: tieout capture resync FILE "+t.Spec.Name)
}
