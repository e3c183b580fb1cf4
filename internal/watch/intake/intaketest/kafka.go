package intaketest

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/watch/job"
)

// writer is somebody else's, with a topic of its own that an input reads.
type writer struct {
	*Rig
	topic, address string
	client         *kgo.Client
	admin          *kadm.Client
}

func newWriter(t *testing.T, address string, ownBus bool, settings string) *writer {
	t.Parallel()
	w := &writer{topic: "t" + strings.ToLower(rand.Text()[:8]), address: address}
	text := fmt.Sprintf("name: %s\ninputs:\n  pay:\n    topic: %[1]s\n    fields: {id: integer, at: timestamp}\n    %s\n", w.topic, strings.ReplaceAll(settings, "; ", "\n    "))
	if ownBus {
		text += "kafka: kafka://" + address
	} else {
		text += "    url: kafka://" + address
	}
	w.Rig = New(t, text)
	w.client = w.connect()
	w.admin = kadm.NewClient(w.client)
	return w
}

func (w *writer) connect(more ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(more, kgo.SeedBrokers(w.address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond), kgo.UnknownTopicRetries(-1))...)
	w.Must(err)
	w.T.Cleanup(client.Close)
	return client
}

func (w *writer) create(partitions int32) {
	_, err := w.admin.CreateTopic(w.T.Context(), partitions, 1, nil, w.topic)
	w.Must(err)
}

func (w *writer) send(partition int32, values ...string) {
	w.T.Helper()
	for _, value := range values {
		r := &kgo.Record{Topic: w.topic, Partition: partition, Value: []byte(value)}
		if key, isTombstone := strings.CutPrefix(value, "tombstone "); isTombstone {
			r.Key, r.Value = []byte(key), nil
		}
		w.Must(w.client.ProduceSync(w.T.Context(), r).FirstErr())
	}
}

// RunTopics tests topics as inputs, on a broker that asks for no password.
func RunTopics(t *testing.T, address string) {
	t.Run("revisions, tombstones and what cannot be read", func(t *testing.T) {
		w := newWriter(t, address, false, "key: id; lateness: 20ms")
		if w.Start().ExpectWhy("there is no topic"); w.Stored() != 0 {
			t.Error("a safe point with no topic")
		}
		w.create(1)
		w.send(0, `{"id":1}`, "{\n\"id\":\"01\",\"at\":\"2026-01-05\"}", "junk", `[{"id":2},{"id":3}]`, "tombstone 1", `tombstone {"id":2}`, "tombstone x", "")
		w.Settle()
		w.ExpectOpen(w.topic+"/0/2", w.topic+"/0/6/tombstone", w.topic+"/0/7")
		w.Must(w.Give(t.Context(), job.Order{Job: "input/pay", Act: job.Replay, Key: w.topic + "/0/6/tombstone", Raw: []byte(`"3"`)}))
		w.Expect("insert 1 -", "insert 1 2026-01-05T00:00:00Z", "insert 2 -", "insert 3 -", "delete 1 -", "delete 2 -", "delete 3 -")
	})
	t.Run("only what is committed, once, across restarts", func(t *testing.T) {
		w := newWriter(t, address, true, "lateness: 20ms")
		w.create(3)
		w.client = w.connect(kgo.TransactionalID(w.topic))
		committed := 0
		for round := range 6 {
			w.Must(w.client.BeginTransaction())
			for partition := range int32(3) {
				w.send(partition, fmt.Sprintf(`{"id":%d}`, round))
			}
			if round%2 == 0 {
				w.Start()
				committed += 3
			}
			w.Must(w.client.EndTransaction(t.Context(), round%2 == 0))
			w.Until("the commit", func() bool { return len(w.Changes) >= committed })
		}
		w.Settle()
		for round := range 6 {
			if n := strings.Count(w.Rows(), fmt.Sprintf("insert %d ", round)); n != 3*(1-round%2) {
				t.Errorf("round %d has %d changes", round, n)
			}
		}
	})
	t.Run("heartbeats from each partition, and a new one", func(t *testing.T) {
		w := newWriter(t, address, false, "time: at; heartbeat: true")
		beat := func(partition int32, second int) int64 {
			at := time.Date(2026, 1, 5, 10, 0, second, 0, time.UTC)
			w.send(partition, `{"heartbeat":"`+at.Format(time.RFC3339)+`"}`)
			return at.UnixMicro()
		}
		w.create(2)
		beat(0, 9)
		w.Start().ExpectWhy("no heartbeat has come from partition 1")
		first := beat(1, 5)
		w.Until("a safe point", func() bool { return w.Safe == first })
		w.Start()
		w.send(1, "junk")
		if w.ExpectOpen(w.topic + "/1/1"); w.Stored() != first {
			t.Fatalf("a restart moved the safe point from %d to %d", first, w.Stored())
		}
		_, err := w.admin.UpdatePartitions(t.Context(), 3, w.topic)
		w.Must(err)
		w.ExpectWhy("no heartbeat has come from partition 2")
		beat(1, 30)
		w.client = w.connect()
		w.send(2, `{"id":1,"at":"2026-01-05 10:00:06"}`)
		next := beat(2, 7)
		if w.Until("the next", func() bool { return w.Safe > first }); w.Safe != next || len(w.Changes) != 1 {
			t.Errorf("safe %d after %s", w.Safe, w.Rows())
		}
	})
	t.Run("messages that expire unread", func(t *testing.T) {
		w := newWriter(t, address, false, "key: id; lateness: 20ms; since: now")
		w.create(1)
		w.send(0, `{"id":0}`)
		w.Start().Settle()
		w.Stop()
		w.send(0, `{"id":1}`, `{"id":2}`, `{"id":3}`)
		var before kadm.Offsets
		before.AddOffset(w.topic, 0, 3, -1)
		_, err := w.admin.DeleteRecords(t.Context(), before)
		w.Must(err)
		w.Start().Expect("insert 3 -")
		w.ExpectOpen(w.topic + "/0/1-2")
		_, err = w.admin.DeleteTopic(t.Context(), w.topic)
		w.Must(err)
		w.ExpectWhy("topic")
		w.create(1)
		w.client = w.connect()
		w.send(0, `{"id":4}`)
		w.Expect("insert 3 -", "insert 4 -")
		w.ExpectOpen(w.topic+"/0/1-2", w.topic+"/remade")
	})
}

// RunOpenTransaction takes the five seconds after which a wait is explained.
func RunOpenTransaction(t *testing.T, address string) {
	w := newWriter(t, address, false, "key: id; lateness: 1s")
	w.create(1)
	w.client = w.connect(kgo.TransactionalID(w.topic))
	w.Must(w.client.BeginTransaction())
	w.send(0, `{"id":1}`)
	if w.Start().ExpectWhy("may still be open"); w.Stored() != 0 {
		t.Error("a safe point behind an open transaction")
	}
	w.Must(w.client.EndTransaction(t.Context(), kgo.TryCommit))
	w.Must(w.client.BeginTransaction())
	w.send(0, `{"id":2}`)
	w.Until("a safe point", func() bool { return w.Safe > 0 })
	w.Expect("insert 1 -")
}
