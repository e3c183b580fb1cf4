//go:build integration

package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"time"

	"github.com/tieout/tieout/bench/streams"
	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/safepoint/safepointtest"
)

// capture sets change capture against Debezium, and times its safe points.
func (b *bench) capture(ctx context.Context) error {
	changes := int(cmp.Or(b.rows, 600_000))
	if changes < 20_000 {
		return fmt.Errorf("%d changes are too few to time; give ROWS=20000 or more", changes)
	}
	s, err := streams.Start(b.tieout, b.work)
	if err != nil {
		return err
	}
	defer s.Stop()

	var g goals
	var rows []string
	for _, from := range []streams.Database{streams.MySQL, streams.Postgres} {
		ours, theirs, err := s.Drain(ctx, from, changes)
		if err != nil {
			return fmt.Errorf("%s: %w", from.Name, err)
		}
		row := func(name string, d streams.Drained) string {
			return fmt.Sprintf("%s, %s\t%.2f s\t%.0f\t%d", from.Name, name, d.Took.Seconds(), float64(changes)/d.Took.Seconds(), d.Bytes/int64(changes))
		}
		rows = append(rows, row("Debezium", theirs)+"\t\t", row("tieout", ours)+fmt.Sprintf("\t%s\t%.2f", mebibytes(ours.Peak), ours.CPU.Seconds()*1e6/float64(changes)))
		g.atLeast(from.Name+": rate against Debezium", 3, theirs.Took.Seconds()/ours.Took.Seconds(), against(measure{seconds: ours.Took.Seconds()}, measure{seconds: theirs.Took.Seconds()}))
		g.add(from.Name+": peak memory", "under 256 MiB", mebibytes(ours.Peak), ours.Peak < 256<<20)
	}

	log.Printf("timing safe points under %d changes a second", streams.PerSecond)
	delays, err := s.Delays(ctx, min(changes, 30*streams.PerSecond))
	if err != nil {
		return fmt.Errorf("safe points: %w", err)
	}
	median, tail := delays[len(delays)/2], delays[len(delays)*99/100]
	g.add(fmt.Sprintf("commit to safe point: %d changes a second, %d of %d shards idle", streams.PerSecond, streams.Shards-streams.BusyShards, streams.Shards),
		"p99 under 2 s", fmt.Sprintf("p50 %.2f s, p99 %.2f s", median.Seconds(), tail.Seconds()), tail < 2*time.Second)

	const sources, tables = 10_000, 30
	log.Printf("timing a round of safe points for %d sources", sources)
	rounds, err := safepointtest.Rounds(ctx, filepath.Join(b.work, "round"), sources, tables, 9)
	if err != nil {
		return fmt.Errorf("a round of safe points: %w", err)
	}
	round := rounds[len(rounds)/2]
	g.add(fmt.Sprintf("a round of safe points: %d sources of %d tables", sources, tables), "under 1 s",
		fmt.Sprintf("%.2f s at the median of %d, and %.2f s at worst", round.Seconds(), len(rounds), rounds[len(rounds)-1].Seconds()), round < time.Second)

	fmt.Printf("\ncapture: a backlog of %d changes on %d cores, which the database and Kafka share, against Debezium %s; every topic held the truth\n",
		changes, runtime.NumCPU(), servers.DebeziumVersion)
	if err := printTable("\ttime\tchanges a second\tbytes a change\tpeak memory\tCPU seconds a million", rows); err != nil {
		return err
	}
	return g.print()
}
