package kafka_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tieout/tieout/internal/connect/broker/brokertest"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/bustest"
)

func fake(t *testing.T) (*kfake.Cluster, bustest.Kafka) {
	cluster, err := brokertest.NewCluster(kfake.NumBrokers(3))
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

func TestATimeoutIsNoTakeover(t *testing.T) {
	cluster, k := fake(t)
	b := bustest.NewBench(t, k.Subject())
	w := b.Writer("w", 1)
	cluster.ControlKey(int16(kmsg.EndTxn), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.ProducerFenced.Code
		return response, nil, true
	})
	err := w.Commit(b.Ctx, &bus.Batch{Records: []bus.Record{{Stream: "t", Value: []byte("lost")}}})
	if !errors.Is(err, kerr.ProducerFenced) || errors.Is(err, bus.ErrFenced) {
		t.Errorf("got %v", err)
	}
	b.Commit(b.Writer("w", 1), 1, "kept")
	b.Expect(b.Reader(bus.Start{}), 1, "kept")
}

func outsider(b *bustest.Bench, cluster *kfake.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(cluster.ListenAddrs()...))...)
	b.Must(err)
	b.Cleanup(client.Close)
	return client
}

func TestALaterFormatIsRefused(t *testing.T) {
	cluster, k := fake(t)
	b := bustest.NewBench(t, k.Subject())
	b.Must(b.Here.Prepare(b.Ctx, "t", 1))
	later := []kgo.RecordHeader{{Key: "tieout", Value: []byte("control2")}}
	b.Must(outsider(b, cluster).ProduceSync(b.Ctx, &kgo.Record{Topic: k.Capture.Name + ".t", Headers: later}).FirstErr())
	first := b.Failure(bus.Start{})
	b.Must(outsider(b, cluster).ProduceSync(b.Ctx, &kgo.Record{Topic: k.Capture.Name + "._notes", Key: []byte("k"), Headers: later}).FirstErr())
	for _, err := range []error{first, b.There.Sync(b.Ctx)} {
		if err == nil || !strings.Contains(err.Error(), "a later release") {
			t.Errorf("got %v", err)
		}
	}
}

// A tool that reads one partition finds its changes there, even those of a sequence, and then the safe point.
func TestAPartitionStandsAlone(t *testing.T) {
	cluster, k := fake(t)
	b := bustest.NewBench(t, k.Subject())
	b.Must(b.Writer("w", 2).Commit(b.Ctx, &bus.Batch{Safe: map[string]int64{"t": 7}, Records: []bus.Record{
		{Stream: "t", Key: []byte("1"), Value: []byte("old")},
		{Stream: "t", Key: []byte("2"), Value: []byte("new"), Partition: 1, Order: bus.Follows},
	}}))
	client := outsider(b, cluster, kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{k.Capture.Name + ".t": {1: kgo.NewOffset().AtStart()}}))
	var got string
	for !strings.Contains(got, "safe") {
		fetches := client.PollFetches(b.Ctx)
		b.Must(fetches.Err())
		for r := range fetches.RecordsAll() {
			if r.Key != nil || strings.Contains(string(r.Value), "safe") {
				got += string(r.Key) + "=" + string(r.Value) + " "
			}
		}
	}
	if want := `2=new ={"partitions":2,"safe":7} `; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
