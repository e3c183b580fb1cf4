// Package group shares a watch's partitions among its processes, in a Kafka consumer group, and carries
// their mail and the logs of their state.
//
// The group only decides who tries. A process that wrongly believes it has a partition spoils nothing, since
// only a commit on the watch's bus makes anything count.
package group

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect/broker"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus/kafka"
)

const (
	// silence is how long a process keeps its partitions without a word. Brokers allow no less than 6 seconds by default.
	silence   = 10 * time.Second
	heartbeat = 500 * time.Millisecond
	// farewell is how long a process that stops tries to tell the group.
	farewell = 2 * time.Second
)

// Each has a partition for each of the state's. The group is named after the first, and shares out its partitions.
var (
	stateSettings = map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "segment.bytes": "134217728"}
	mailSettings  = map[string]string{"cleanup.policy": "delete", "retention.ms": "600000", "segment.ms": "600000", "segment.bytes": "134217728"}
)

// Options are all needed.
type Options struct {
	// Compression is the codec of the logs and the mail.
	Compression string
	Cluster     kafka.Cluster
	Partitions  int
	// Instance stays the same over a restart, so that a process that is killed has its partitions again at once.
	Instance string
	// Trouble hears why the group cannot be joined.
	Trouble func(error)
}

// Term is a process's hold on some partitions, from one rebalance to the next.
type Term struct {
	Generation int32
	Partitions []int // in order, and at least one
	StateTopic string

	mailTopic string
	cluster   kafka.Cluster
	producer  *kgo.Client
}

type member struct {
	Options
	stateTopic, mailTopic string

	mu      sync.Mutex
	endTerm context.CancelFunc
	// next holds the latest assignment, until the last term's work has returned.
	next chan assignment
}

type assignment struct {
	ctx        context.Context
	generation int32
	partitions []int
}

// Run calls work for each term, one at a time, with a context that ends with the term. It returns with work's first error, or with the context.
func Run(ctx context.Context, o Options, work func(context.Context, *Term) error) (err error) {
	m := &member{Options: o, endTerm: func() {}, next: make(chan assignment, 1)}
	if m.stateTopic, err = o.Cluster.Topic(ctx, "_state", o.Partitions, stateSettings); err != nil {
		return err
	}
	if m.mailTopic, err = o.Cluster.Topic(ctx, "_mail", o.Partitions, mailSettings); err != nil {
		return err
	}
	revoked := func(context.Context, *kgo.Client, map[string][]int32) { m.revoke() }
	client, err := o.Cluster.Client(
		kgo.ConsumerGroup(m.stateTopic), kgo.ConsumeTopics(m.stateTopic), kgo.InstanceID(o.Instance), kgo.Balancers(kgo.StickyBalancer()),
		kgo.SessionTimeout(silence), kgo.RebalanceTimeout(silence), kgo.HeartbeatInterval(heartbeat), kgo.DisableAutoCommit(),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()), kgo.OnPartitionsRevoked(revoked), kgo.OnPartitionsLost(revoked), kgo.WithHooks(m),
		kgo.OnPartitionsAssigned(func(_ context.Context, c *kgo.Client, given map[string][]int32) {
			m.assign(ctx, c, given[m.stateTopic])
		}),
	)
	if err != nil {
		return err
	}
	defer m.leave(ctx, client)
	client.PauseFetchTopics(m.stateTopic) // a log is read only from where a commit says
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case a := <-m.next:
			if err := m.serve(a, work); err != nil && a.ctx.Err() == nil {
				return err
			}
		}
	}
}

func (m *member) serve(a assignment, work func(context.Context, *Term) error) error {
	producer, err := m.Cluster.Client(append(broker.Compression(m.Compression), kgo.ProducerBatchMaxBytes(pieceBytes+64<<10))...)
	if err != nil {
		return err
	}
	defer producer.Close()
	return work(a.ctx, &Term{a.generation, a.partitions, m.stateTopic, m.mailTopic, m.Cluster, producer})
}

func (m *member) assign(ctx context.Context, client *kgo.Client, given []int32) {
	m.revoke()
	m.mu.Lock()
	defer m.mu.Unlock()
	var a assignment
	_, a.generation = client.GroupMetadata()
	for _, p := range given {
		if int(p) < m.Partitions { // an earlier watch of this name may have had more
			a.partitions = append(a.partitions, int(p))
		}
	}
	if slices.Sort(a.partitions); len(a.partitions) > 0 {
		a.ctx, m.endTerm = context.WithCancel(ctx)
		m.next <- a
	}
}

func (m *member) revoke() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.endTerm()
	select {
	case <-m.next:
	default:
	}
}

// OnGroupManageError is a hook of the client, which goes on trying to join.
func (m *member) OnGroupManageError(err error) {
	switch {
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.IllegalGeneration): // it was silent too long
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		m.Trouble(&fault.Error{Problem: "Kafka refuses the group " + m.stateTopic, Mend: "grant this user Read on it", Cause: err})
	case errors.Is(err, kerr.FencedInstanceID):
		m.Trouble(&fault.Error{Problem: "another process has a copy of this one's state folder", Mend: "stop one, and remove its copy", Cause: err})
	default:
		m.Trouble(m.Cluster.Explain("join the group "+m.stateTopic, err))
	}
}

// leave spares the others the wait for its silence.
func (m *member) leave(ctx context.Context, client *kgo.Client) {
	client.Close()
	client, err := m.Cluster.Client()
	if err != nil {
		return
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
	defer cancel()
	_, _ = kadm.NewClient(client).LeaveGroup(ctx, kadm.LeaveGroup(m.stateTopic).InstanceIDs(m.Instance))
}

// bounds returns the first offset of a partition, and the one after its last.
func (t *Term) bounds(ctx context.Context, topic string, partition int) (start, end int64, err error) {
	admin := kadm.NewClient(t.producer)
	starts, err := admin.ListStartOffsets(ctx, topic)
	ends, endErr := admin.ListEndOffsets(ctx, topic)
	first, listed := starts.Lookup(topic, int32(partition))
	last, listedEnd := ends.Lookup(topic, int32(partition))
	if err = cmp.Or(err, endErr, first.Err, last.Err); err == nil && (!listed || !listedEnd) {
		err = kerr.UnknownTopicOrPartition
	}
	if err != nil {
		err = t.cluster.Explain("read the topic "+topic, err)
	}
	return first.Offset, last.Offset, err
}
