package debezium_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/connect/broker/brokertest"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/debezium"
	"github.com/tieout/tieout/internal/stream/sink/debezium/debeziumtest"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fake(t *testing.T) string {
	cluster := must(brokertest.NewCluster(kfake.NumBrokers(1)))
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

func TestSuite(t *testing.T) { sinktest.Run(t, debeziumtest.Harness(fake(t))) }

var memos = change.NewSchema(change.Schema{Table: "trades", Columns: []change.Column{{Name: "id", Kind: change.Integer}, {Name: "memo", Kind: change.Text}}, Key: []int{0}})

func inserts(count, size int, at bus.Position) *feed.Batch {
	b := &feed.Batch{Position: at}
	for n := range count {
		id := strconv.Itoa(n)
		b.Changes = append(b.Changes, change.Change{Op: change.Insert, Schema: memos, Origin: "east/pay.trades", Key: change.RowOf(id), After: change.RowOf(id, strings.Repeat(id[:1], size))})
	}
	return b
}

func claim(t *testing.T, o sink.Options, broker string) (sink.Sink, bus.Position) {
	o.Spec.URL = "kafka://" + broker
	s := must(debezium.Open(t.Context(), o))
	t.Cleanup(s.Close)
	return s, must(s.Claim(t.Context()))
}

// The batch is larger than all the loads, so their bytes are used again while others are on their way.
func TestALargeBatchIsCommittedThoughNoneFollows(t *testing.T) {
	broker := fake(t)
	s, _ := claim(t, sinktest.Options(t), broker)
	const count, size = 2000, 10_000
	if err := s.Apply(t.Context(), inserts(count, size, "end")); err != nil {
		t.Fatal(err)
	}
	messages := must(debeziumtest.Committed(t.Context(), broker, "trades"))
	for _, m := range messages {
		id := strings.Trim(string(m.Key), `{"id:}`)
		if !strings.Contains(string(m.Value), `{"id":`+id+`,"memo":"`+strings.Repeat(id[:1], size)+`"}`) {
			t.Fatalf("row %s was overwritten", id)
		}
	}
	if len(messages) != count {
		t.Errorf("%d messages", len(messages))
	}
}

func TestAMessageThatTheTopicRefuses(t *testing.T) {
	broker, o := fake(t), sinktest.Options(t)
	client := must(kgo.NewClient(kgo.SeedBrokers(broker)))
	defer client.Close()
	must(kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, map[string]*string{"max.message.bytes": new("5000")}, "trades"))
	s, _ := claim(t, o, broker)
	err := s.Apply(t.Context(), inserts(1, 5000, "end"))
	if stop, ok := errors.AsType[*sink.Stop](err); !ok || !strings.Contains(stop.Fault.Mend, "max.message.bytes") {
		t.Fatal(err)
	}
	s.Close()
	if _, at := claim(t, o, broker); at != "" {
		t.Errorf("the position is %q", at)
	}
}

func TestThePositionIsFoundBehindManyAborts(t *testing.T) {
	broker, o := fake(t), sinktest.Options(t)
	s, _ := claim(t, o, broker)
	if err := s.Apply(t.Context(), inserts(1, 1, "kept")); err != nil {
		t.Fatal(err)
	}
	s.Close()
	client := must(kgo.NewClient(kgo.SeedBrokers(broker), kgo.TransactionalID("other"), kgo.DefaultProduceTopic(o.Capture.Name+"._sink.copy")))
	defer client.Close()
	for range 12 {
		err := errors.Join(client.BeginTransaction(), client.ProduceSync(t.Context(), kgo.KeyStringRecord("progress", "aborted")).FirstErr(), client.EndTransaction(t.Context(), kgo.TryAbort))
		if err != nil {
			t.Fatal(err)
		}
	}
	if _, at := claim(t, o, broker); at != "kept" {
		t.Errorf("the position is %q", at)
	}
}
