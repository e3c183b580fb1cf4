package topic_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tieout/tieout/internal/connect/broker/brokertest"
	"github.com/tieout/tieout/internal/stream/source/topic/topictest"
)

func TestOnAFakeKafka(t *testing.T) {
	cluster, err := brokertest.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	topictest.Run(t, cluster.ListenAddrs()[0])
}
