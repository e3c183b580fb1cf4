package intake_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tieout/tieout/internal/connect/broker/brokertest"
	"github.com/tieout/tieout/internal/watch/intake/intaketest"
)

func fakeKafka(t *testing.T) string {
	t.Parallel()
	cluster, err := brokertest.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

func TestTopics(t *testing.T) { intaketest.RunTopics(t, fakeKafka(t)) }

func TestPostsThroughKafka(t *testing.T) {
	r := intaketest.New(t, "kafka: kafka://"+fakeKafka(t)+payments+"    key: ref\n    lateness: 20ms")
	post(t, r.Listen(), `{"ref":"A"}`)
	r.Start().Settle()
	post(t, r.Listen(), `{"ref":"B"}`)
	r.Start().Settle()
	r.Expect("insert A - -", "insert B - -")
}
