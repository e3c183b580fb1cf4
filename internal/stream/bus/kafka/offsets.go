package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Times with a meaning of their own to offsets.
const (
	atEnd   = -1
	atStart = -2
)

// offsets returns the first offset in each partition that is timed at or after a millisecond, or -1.
// With stable, a partition ends at its first open transaction.
func (k *cluster) offsets(ctx context.Context, t topic, at int64, stable bool) ([]int64, error) {
	offsets := make([]int64, t.partitions)
	return offsets, persist(ctx, func() error {
		request, asked := kmsg.NewPtrListOffsetsRequest(), kmsg.ListOffsetsRequestTopic{Topic: t.name}
		for p := range t.partitions {
			asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: p, CurrentLeaderEpoch: -1, Timestamp: at})
		}
		if request.Topics = append(request.Topics, asked); stable {
			request.IsolationLevel = 1
		}
		response, err := request.RequestWith(ctx, k.client)
		if err != nil {
			return err
		}
		answers := 0
		for _, answered := range response.Topics {
			for _, p := range answered.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return err
				}
				offsets[p.Partition] = p.Offset
				answers++
			}
		}
		if answers < len(offsets) {
			return errLagging
		}
		return nil
	})
}
