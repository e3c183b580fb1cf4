//go:build integration

package bus_test

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/bustest"
)

func TestKafka(t *testing.T) {
	server, secure := guardedKafka(t)
	contract := func(t *testing.T) {
		bustest.Run(t, func(t *testing.T) bustest.Subject { return bustest.NewKafka(t, server.Addr).Subject() })
	}
	t.Run("contract", contract)
	run := func(name string, test func(*bustest.Bench, bustest.Kafka)) {
		t.Run(name, func(t *testing.T) {
			k := bustest.NewKafka(t, server.Addr)
			test(bustest.NewBench(t, k.Subject()), k)
		})
	}
	run("a dead writer", func(b *bustest.Bench, k bustest.Kafka) { testDeadWriter(b, k, server.Addr) })
	run("compacted notes", func(b *bustest.Bench, k bustest.Kafka) { testCompaction(b, k, server.Addr) })
	run("a deleted topic", testDeletedTopic)
	run("settings", testSettings)
	run("the largest record", testLargestRecord)
	run("signing in", func(b *bustest.Bench, k bustest.Kafka) { testSigningIn(b, k, secure) })
	run("restarts", func(b *bustest.Bench, _ bustest.Kafka) { testRestarts(b, server) })
	useOldTransactions(t, server.Addr)
	t.Run("contract with the transactions of Kafka 3", contract)
}

func useOldTransactions(t *testing.T, address string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(address))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	const safeDowngrade = 2
	request := kmsg.NewPtrUpdateFeaturesRequest()
	request.FeatureUpdates = []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: "transaction.version", MaxVersionLevel: 1, UpgradeType: safeDowngrade}}
	if response, err := request.RequestWith(t.Context(), client); err != nil || response.ErrorCode != 0 {
		t.Fatal(response, err)
	}
}

// testDeadWriter leaves a transaction open for longer than the test may take.
func testDeadWriter(b *bustest.Bench, k bustest.Kafka, address string) {
	living, name := b.Writer("living", 1), k.Capture.Name
	dead, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.TransactionalID(name+".dead"), kgo.TransactionTimeout(10*time.Minute))
	b.Must(err)
	defer dead.Close()
	b.Must(dead.BeginTransaction())
	b.Must(dead.ProduceSync(b.Ctx, &kgo.Record{Topic: name + ".t", Value: []byte("never")}, &kgo.Record{
		Topic: name + "._notes", Key: []byte("note/dead"), Value: []byte("never"),
		Headers: []kgo.RecordHeader{{Key: "tieout", Value: []byte("note")}, {Key: "writer", Value: []byte(name + ".dead")}},
	}).FirstErr())

	b.Commit(living, 1, "a")
	b.Must(living.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"living": {1}}}))
	if b.Must(b.There.Sync(b.Ctx)); b.There.Notes().Get("living") == nil {
		b.Error("the open transaction hides a later note")
	}
	b.Commit(b.Writer("dead", 1), 2, "b")
	if b.Expect(b.Reader(bus.Start{}), 2, "a", "b"); b.Here.Notes().Get("dead") != nil {
		b.Error("an aborted note shows")
	}
}

// testCompaction writes until the broker has removed an aborted note and its marker.
func testCompaction(b *bustest.Bench, k bustest.Kafka, address string) {
	notes := k.Capture.Name + "._notes"
	_, first := k.Admin.AlterTopicConfigs(b.Ctx, []kadm.AlterConfig{{Name: "segment.ms", Value: new("50")}, {Name: "delete.retention.ms", Value: new("500")}}, notes)
	_, second := k.Admin.CreateTopic(b.Ctx, 1, 1, map[string]*string{"max.message.bytes": new("2000")}, k.Capture.Name+".small")
	b.Must(cmp.Or(first, second, b.Here.Prepare(b.Ctx, "small", 1)))
	w := b.Writer("w", 3)
	b.Must(w.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"old": []byte("kept"), "gone": {1}}}))
	if w.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"old": []byte("aborted")}, Records: []bus.Record{{Stream: "small", Value: noise(5000)}}}) == nil {
		b.Fatal("the broker took too large a record")
	}
	w = b.Writer("w", 3)
	b.Must(w.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"gone": nil}}))
	var last string
	for n := 0; n == 0 || holdsAnAbort(b, address, notes); n++ {
		last = strconv.Itoa(n)
		b.Must(w.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"last": []byte(last)}}))
	}
	fresh, err := b.Open(b.Ctx)
	b.Must(err)
	defer fresh.Close()
	if got := fresh.Notes().Under(""); len(got) != 2 || string(got["old"]) != "kept" || string(got["last"]) != last || last == "0" {
		b.Errorf("after %s commits the notes are %q", last, got)
	}
}

func holdsAnAbort(b *bustest.Bench, address, topic string) bool {
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ConsumeTopics(topic), kgo.KeepControlRecords())
	b.Must(err)
	defer client.Close()
	for {
		fetches := client.PollFetches(b.Ctx)
		b.Must(fetches.Err())
		for r := range fetches.RecordsAll() {
			if abort := r.Attrs.IsControl() && r.Key[3] == 0; abort || string(r.Key) == "note/last" {
				return abort
			}
		}
	}
}

func testDeletedTopic(b *bustest.Bench, k bustest.Kafka) {
	w, gone, replaced := b.Writer("w", 1), b.Reader(bus.Start{}), b.Reader(bus.Start{})
	b.Commit(w, 1, "old")
	b.Expect(gone, 1, "old")
	b.Expect(replaced, 1, "old")
	saved := gone.Position()
	_, err := k.Admin.DeleteTopic(b.Ctx, k.Capture.Name+".t")
	b.Must(err)
	failures := []error{b.End(gone), b.Failure(bus.Start{Position: saved})}

	b.Commit(b.Writer("anew", 1), 2, slices.Repeat([]string{"new"}, 20)...)
	for i, err := range append(failures, b.End(replaced), b.Failure(bus.Start{Position: saved})) {
		if !errors.Is(err, bus.ErrExpired) {
			b.Errorf("reader %d got %v", i, err)
		}
	}
}

func testSettings(b *bustest.Bench, k bustest.Kafka) {
	b.Must(b.Here.Prepare(b.Ctx, "t", 1))
	k.Capture.Retention = 3 * time.Hour
	b.Must(b.Here.Prepare(b.Ctx, "t", 1))
	for changed := false; !changed; { // the broker hears of it after the controller
		described, err := k.Admin.DescribeTopicConfigs(b.Ctx, k.Capture.Name+".t")
		b.Must(err)
		changed = slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == "retention.ms" && c.MaybeValue() == "10800000" })
	}
	refused := func(err error, want string) {
		if b.Helper(); err == nil || !strings.Contains(err.Error(), want) {
			b.Errorf("got %v, want %q", err, want)
		}
	}
	_, first := k.Admin.CreateTopic(b.Ctx, 1, 1, map[string]*string{"cleanup.policy": new("compact")}, k.Capture.Name+".compact")
	_, second := k.Admin.CreateTopic(b.Ctx, 1, 1, map[string]*string{"max.message.bytes": new("2000")}, k.Capture.Name+".small")
	b.Must(cmp.Or(first, second, b.Here.Prepare(b.Ctx, "small", 1)))
	refused(b.Here.Prepare(b.Ctx, "compact", 1), "cleanup.policy=compact")

	// The broker takes the first record, and refuses the second.
	batch := &bus.Batch{Records: []bus.Record{{Stream: "t", Value: []byte("lost")}, {Stream: "small", Value: noise(5000)}}}
	refused(b.Writer("w", 1).Commit(b.Ctx, batch), "max.message.bytes")
	b.Commit(b.Writer("other", 1), 1, "kept")
	b.Expect(b.Reader(bus.Start{}), 1, "kept")

	k.Capture.Kafka.Replication = 3
	refused(b.Here.Prepare(b.Ctx, "wide", 1), "set replication:")
}

func noise(size int) []byte {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value)
	return value
}

func testLargestRecord(b *bustest.Bench, _ bustest.Kafka) {
	value := string(noise(bus.MaxRecord))
	b.Commit(b.Writer("w", 1), 1, "small", value)
	if got := b.Until(b.Reader(bus.Start{}), 1); len(got) != 2 || string(got[1].Value) != value {
		b.Errorf("got %d records, or other bytes", len(got))
	}
}

// testRestarts writes as capture does: after any error it claims again, and goes on from its note.
func testRestarts(b *bustest.Bench, server *servers.Server) {
	w, r := b.Writer("w", 3), b.Reader(bus.Start{})
	var want []string
	for round, stop := range []func(){server.Halt, server.Kill} {
		restarted := make(chan error, 1)
		go func() { stop(); restarted <- server.Resume() }()
		for up := false; !up; {
			up = len(restarted) > 0
			n := strconv.Itoa(len(want))
			err := w.Commit(b.Ctx, &bus.Batch{Notes: map[string][]byte{"n": []byte(n)}, Records: []bus.Record{
				{Stream: "t", Partition: int32(len(want) % 3), Order: bus.Barrier, Value: []byte(n)},
			}})
			if errors.Is(err, bus.ErrFenced) {
				b.Errorf("nobody took over, yet: %v", err)
			}
			if err != nil {
				b.Log(err)
				if w = b.Writer("w", 3); string(b.Here.Notes().Get("n")) != n {
					continue
				}
			}
			want = append(want, n)
		}
		b.Must(<-restarted)
		b.Commit(w, int64(round+1))
	}
	b.Expect(r, 2, want...)
	if b.Must(b.There.Sync(b.Ctx)); string(b.There.Notes().Get("n")) != want[len(want)-1] {
		b.Errorf("the last note is %s", b.There.Notes().Get("n"))
	}
}
