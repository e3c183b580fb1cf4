package brokertest

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestASmallFetchLeavesOutWhatWasAborted(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	must(err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.TransactionalID("w"), kgo.DefaultProduceTopic("t"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(1))
	must(err)
	defer client.Close()
	for _, value := range []string{"aborted", "committed"} {
		must(client.BeginTransaction())
		must(client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		must(client.EndTransaction(t.Context(), value == "committed"))
	}
	client.AddConsumeTopics("t")
	fetches := client.PollRecords(t.Context(), 1)
	must(fetches.Err())
	if got := string(fetches.Records()[0].Value); got != "committed" {
		t.Errorf("the first record read is %q", got)
	}
}
