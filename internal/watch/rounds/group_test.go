package rounds_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/tieout/tieout/internal/watch/rounds/roundstest"
)

func fakeKafka(t *testing.T) string {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

func TestCrashesInAGroup(t *testing.T) { roundstest.New(t, 1, fakeKafka(t)).Crashes(3, 4) }

func TestHandover(t *testing.T) { roundstest.New(t, 1, fakeKafka(t)).Handover() }
