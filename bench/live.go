//go:build integration

package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/tieout/tieout/bench/streams"
)

// live times a watch: through a backlog, to an alert, to a page, and into a warehouse.
func (b *bench) live(ctx context.Context) error {
	changes := int64(cmp.Or(b.rows, 4_000_000))
	if changes < 100_000 {
		return fmt.Errorf("%d changes are too few to time; give ROWS=100000 or more", changes)
	}
	s, err := streams.Start(b.tieout, b.work)
	if err != nil {
		return err
	}
	defer s.Stop()
	var g goals

	backlog, err := s.Backlog(ctx, changes)
	if err != nil {
		return fmt.Errorf("the backlog: %w", err)
	}
	tenth, whole := backlog.Tenth, backlog.Whole
	g.add("a backlog through the wide plan", "200,000 a second a core", fmt.Sprintf("%.0f, beside %.0f that are only decoded", whole.PerCore(), backlog.Decoded.PerCore()), whole.PerCore() >= 200_000)
	g.atMost("peak memory, at 10 times the length", 1.25, float64(whole.Peak)/float64(tenth.Peak), mebibytes(whole.Peak)+" against "+mebibytes(tenth.Peak))
	g.add("peak memory", "under 512 MiB", mebibytes(whole.Peak), whole.Peak < 512<<20)

	const clients, lasting = 1000, 20 * time.Second
	alerts, err := s.Alerts(ctx, lasting)
	if err != nil {
		return fmt.Errorf("alerts: %w", err)
	}
	g.delays(fmt.Sprintf("commit to alert, beyond the window: %d changes a second", streams.AlertLoad), 3*time.Second, alerts)
	pushes, err := s.Pushes(ctx, clients, lasting)
	if err != nil {
		return fmt.Errorf("pushes: %w", err)
	}
	g.delays(fmt.Sprintf("commit to wide row and push: %d clients, %d changes a second", clients, streams.PushLoad), 2*time.Second, pushes)

	loads, err := s.Loads(ctx)
	if err != nil {
		return fmt.Errorf("warehouses: %w", err)
	}
	for _, l := range loads {
		g.atLeast(fmt.Sprintf("%s: batches of %d against single upserts", l.Name, streams.LoadBatch), 10, l.Batched/l.Singly, fmt.Sprintf("%.0f a second against %.0f", l.Batched, l.Singly))
	}

	fmt.Printf("\nlive: on %d cores, which the databases, Kafka and the clients share; every result was the truth\n", runtime.NumCPU())
	row := func(name string, p streams.Pass, peak string) string {
		return fmt.Sprintf("%s\t%d\t%.2f s\t%.0f\t%.2f s\t%.0f\t%s", name, p.Changes, p.Took.Seconds(), float64(p.Changes)/p.Took.Seconds(), p.CPU.Seconds(), p.PerCore(), peak)
	}
	rows := []string{row("only decoded", backlog.Decoded, ""), row("watch", whole, mebibytes(whole.Peak)), row("watch", tenth, mebibytes(tenth.Peak))}
	if err := printTable("\tchanges\ttime\ta second\tCPU\ta second a core\tpeak memory", rows); err != nil {
		return err
	}
	return g.print()
}

func (g *goals) delays(what string, goal time.Duration, d streams.Delays) {
	g.add(what, fmt.Sprintf("p99 under %g s", goal.Seconds()), fmt.Sprintf("p50 %.2f s, p99 %.2f s", d.At(50).Seconds(), d.At(99).Seconds()), d.At(99) < goal)
}
