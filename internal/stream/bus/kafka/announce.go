package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// announce comes before a process's first write to a partition. It tells writers of the count, by a note, and
// readers, by a mark in partition 0. It holds the others behind that mark, and so behind every earlier barrier.
func (k *cluster) announce(ctx context.Context, t topic) error {
	k.announcing.Lock()
	defer k.announcing.Unlock()
	if known := k.announced[t.name]; known.id == t.id && known.partitions >= t.partitions {
		return nil
	}
	if err := k.publish(ctx, k.noteRecord(partitionsKey(t), []byte{}, "")); err != nil {
		return err
	}
	k.client.PurgeTopicsFromProducing(t.name) // it may know of fewer partitions, or of an earlier topic
	mark := controlRecord(t, 0, control{})
	if err := k.publish(ctx, mark); err != nil {
		return err
	}
	if err := awaitPartitions(ctx, k.client, t); err != nil {
		return err
	}
	var gates []*kgo.Record
	for p := int32(1); p < t.partitions; p++ {
		gates = append(gates, controlRecord(t, p, control{After: map[int32]int64{0: mark.Offset}}))
	}
	if err := k.publish(ctx, gates...); err != nil {
		return err
	}
	k.announced[t.name] = t
	return nil
}

// publish writes outside any transaction.
func (k *cluster) publish(ctx context.Context, records ...*kgo.Record) error {
	return persist(ctx, func() error { return k.client.ProduceSync(ctx, records...).FirstErr() })
}

// awaitPartitions returns once a client that has written to a topic knows of all its partitions.
func awaitPartitions(ctx context.Context, client *kgo.Client, t topic) error {
	return persist(ctx, func() error {
		if leader, _, _ := client.PartitionLeader(t.name, t.partitions-1); leader >= 0 {
			return nil
		}
		client.ForceMetadataRefresh()
		return errLagging
	})
}
