package kafka_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tieout/tieout/internal/stream/bus/bustest"
)

func fake(t *testing.T) (*kfake.Cluster, bustest.Kafka) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(3))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster, bustest.NewKafka(t, cluster.ListenAddrs()[0])
}

func TestContract(t *testing.T) {
	bustest.Run(t, func(t *testing.T) bustest.Subject {
		_, k := fake(t)
		return k.Subject()
	})
}
