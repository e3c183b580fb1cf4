//go:build integration

package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/tieout/tieout/bench/flows"
)

// flows times the scheduler, and sync.
func (b *bench) flows(ctx context.Context) error {
	f, err := flows.Start(b.tieout, b.work)
	if err != nil {
		return err
	}
	defer f.Stop()
	var g goals
	milliseconds := func(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

	gaps, err := f.Gaps(ctx, 1000)
	if err != nil {
		return fmt.Errorf("gaps: %w", err)
	}
	p99 := gaps[len(gaps)*99/100]
	g.add("one task's end to the next one's start", "p99 under 100 ms", "p50 "+milliseconds(gaps[len(gaps)/2])+", p99 "+milliseconds(p99), p99 < 100*time.Millisecond)

	waits, err := f.CoreWaits(ctx, 20)
	if err != nil {
		return fmt.Errorf("priorities: %w", err)
	}
	worst := waits[len(waits)-1]
	g.add("a core task's wait behind a full queue", "under 1 s", "p50 "+milliseconds(waits[len(waits)/2])+", at worst "+milliseconds(worst), worst < time.Second)

	peak, share, err := f.Idle(ctx, 10_000, 15*time.Second)
	if err != nil {
		return fmt.Errorf("idle flows: %w", err)
	}
	g.add("10,000 idle flows", "under 300 MiB and 1% of a core", fmt.Sprintf("%s, %.2f%%", mebibytes(peak), 100*share), peak < 300<<20 && share < 0.01)

	rows := int64(cmp.Or(b.rows, 5_000_000))
	s, err := f.Sync(ctx, rows)
	if err != nil {
		return fmt.Errorf("sync: %w", err)
	}
	beside := func(what string, ours, bare time.Duration) {
		g.atLeast(fmt.Sprintf("sync of %d rows from %s", rows, what), 0.7, bare.Seconds()/ours.Seconds(), fmt.Sprintf("%.2f s against %.2f s", ours.Seconds(), bare.Seconds()))
	}
	beside("a file, beside COPY of that file", s.File, s.Copy)
	beside("a table, beside COPY piped to COPY", s.Table, s.Piped)
	beside("a table, beside COPY of the file", s.Table, s.Copy)
	beside("a file, replacing a table, beside COPY of that file", s.FileAgain, s.Copy)
	beside("a file, replacing a partition, beside COPY of that file", s.PartitionAgain, s.Copy)
	beside("a table, replacing a table, beside COPY piped to COPY", s.TableAgain, s.Piped)

	chains := flows.Chains{Count: 100, Length: 10}
	ours, err := f.Tieout(ctx, chains)
	if err != nil {
		return fmt.Errorf("trivial tasks: %w", err)
	}
	version, theirs, err := f.Airflow(ctx, chains)
	if err != nil {
		return fmt.Errorf("the peer: %w", err)
	}
	g.atLeast("trivial tasks a second, beside Airflow "+version, 20, ours.Rate()/theirs.Rate(),
		fmt.Sprintf("%d in %.2f s against %d in %.0f s", ours.Tasks, ours.Took.Seconds(), theirs.Tasks, theirs.Took.Seconds()))

	fmt.Printf("\nflows: on %d cores, which PostgreSQL shares; every result was the truth\n", runtime.NumCPU())
	return g.print()
}
