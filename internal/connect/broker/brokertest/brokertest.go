// Package brokertest simulates Kafka for quick tests.
package brokertest

import (
	"math"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// NewCluster is kfake's, less a fault. When a fetch reaches its limit for all partitions, kfake leaves out the
// last one's aborted transactions, whose records then pass for committed. Here only each partition's limit counts.
func NewCluster(options ...kfake.Opt) (*kfake.Cluster, error) {
	cluster, err := kfake.NewCluster(options...)
	if err == nil {
		cluster.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
			request.(*kmsg.FetchRequest).MaxBytes = math.MaxInt32
			return nil, nil, false
		})
	}
	return cluster, err
}
