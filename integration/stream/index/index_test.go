//go:build integration

package index

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/transport"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var trades = change.NewSchema(change.Schema{Table: "trades", Key: []int{0}, Columns: []change.Column{{Name: "id", Kind: change.Integer}}})

// await returns the totals once the index has a safe point.
func await(ctx context.Context, c *spec.Capture, safe int64) *index.Totals {
	for ; ; time.Sleep(50 * time.Millisecond) {
		check(ctx.Err())
		if x, err := index.Open(ctx, &connect.Resolver{}, c); err == nil {
			totals := must(x.Slices(ctx, index.Query{Table: "trades"}, 0))
			if x.Close(); totals.Safe.UnixMicro() >= safe {
				return totals
			}
		}
	}
}

func TestAnIndexInPostgreSQLNamesWhatKafkaLost(t *testing.T) {
	db, broker := servers.For(t, servers.Postgres), servers.For(t, servers.NewestKafka)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	r, c := &connect.Resolver{}, &spec.Capture{
		Name: "pay", State: t.TempDir(), Slice: time.Second, Retention: time.Hour, Tables: []*spec.Table{{Name: "trades"}},
		Kafka:  &spec.Kafka{Address: spec.Address{URL: "kafka://" + broker.Addr}, Producing: spec.Producing{Compression: "lz4"}},
		Leases: &spec.Leases{Address: spec.Address{URL: servers.PostgresURL(db, "postgres")}},
	}
	b := must(transport.Open(ctx, r, c))
	defer b.Close()
	check(errors.Join(b.Prepare(ctx, "trades", 2), b.Prepare(ctx, index.Stream("trades"), 1)))
	writer, recorder := must(b.Claim(ctx, "east")), index.Recorder{Slice: c.Slice}
	defer writer.Close()
	var all []change.Change
	dawn := time.Now().Add(-time.Minute).UnixMicro()
	publish := func() (safe int64) {
		batch := &bus.Batch{Notes: map[string][]byte{trades.ID().Note(): trades.Stored()}}
		for range 10_000 {
			n := len(all)
			row := change.RowOf(strconv.Itoa(n))
			safe = dawn + int64(n)*500
			all = append(all, change.Change{Op: change.Insert, Schema: trades, Origin: "east/pay.trades", Time: safe, Key: row, After: row})
			recorder.Add(&all[n], nil)
			batch.Records = append(batch.Records, bus.Record{Stream: "trades", Partition: int32(n % 2), Time: safe, Value: all[n].AppendStored(nil)})
		}
		batch.Records, batch.Safe = recorder.Drain(batch.Records), map[string]int64{"trades": safe, index.Stream("trades"): safe}
		check(writer.Commit(ctx, batch))
		return safe
	}

	// Two owners start at once, on a database with no tables, and one of them is fenced.
	ended := make(chan error, 3)
	file := func(ctx context.Context, c *spec.Capture) { ended <- index.File(ctx, r, c, b) }
	filing, stop := context.WithCancel(ctx)
	defer stop()
	go file(filing, c)
	go file(filing, c)
	for len(ended) == 0 {
		await(ctx, c, publish())
	}
	if err := <-ended; !errors.Is(err, bus.ErrFenced) {
		t.Fatal(err)
	}
	var count int64
	var sum index.Sum
	for _, total := range await(ctx, c, publish()).Totals {
		count, sum = count+total.Count, sum+total.Checksum
	}
	for i := range all {
		count, sum = count-1, sum-index.Checksum(&all[i])
	}
	if count != 0 || sum != 0 {
		t.Fatalf("the index is out by %d changes, and %v", count, sum)
	}

	x := must(index.Open(ctx, r, c))
	defer x.Close()
	verify := func(q index.Query, want ...string) {
		t.Helper()
		var got []string
		report := must(x.Verify(ctx, b, q, func(f index.Finding) error {
			if got = append(got, f.Kind); f.Entry != nil {
				got[len(got)-1] += fmt.Sprint(f.Key)
			}
			return nil
		}))
		if !slices.Equal(got, want) || report.Indexed == 0 {
			t.Errorf("%v: %.20q", report, got)
		}
	}
	verify(index.Query{Table: "trades"})
	client := must(kgo.NewClient(kgo.SeedBrokers(broker.Addr), kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"pay.trades": {1: kgo.NewOffset().AtStart()}})))
	defer client.Close()
	var cut kadm.Offsets
	for len(cut) == 0 && ctx.Err() == nil {
		if record := client.PollRecords(ctx, 1).Records(); len(record) > 0 && slices.Equal(record[0].Value, all[7].AppendStored(nil)) {
			cut.AddOffset("pay.trades", 1, record[0].Offset, -1)
		}
	}
	check(must(kadm.NewClient(client).DeleteRecords(ctx, cut)).Error())
	check(client.ProduceSync(ctx, &kgo.Record{Topic: "pay.trades", Value: []byte("junk")}, &kgo.Record{Topic: "pay.trades", Value: all[8].AppendStored(nil)}).FirstErr())
	verify(index.Query{Table: "trades"}, "damaged", "missing[1]", "missing[3]", "missing[5]", "extra[8]")
	verify(index.Query{Table: "trades", From: time.UnixMicro(all[2].Time), To: time.UnixMicro(all[4].Time)}, "missing[3]")

	stop()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	brief := *c
	brief.Retention = time.Millisecond
	go file(ctx, &brief)
	for await(ctx, c, 0).KeptFrom.IsZero() {
		publish()
		time.Sleep(c.Slice)
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
