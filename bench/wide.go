//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"runtime"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/bench/workload"
)

// wide sets tieout against the same job scripted for Polars and DuckDB.
func (b *bench) wide(ctx context.Context) error {
	if err := b.installPeers(ctx); err != nil {
		return err
	}
	j, err := prepare(b.data, workload.Wide, cmp.Or(b.rows, 2_000_000))
	if err != nil {
		return err
	}
	if b.rows != 0 && math.Abs(float64(j.rows())-float64(b.rows)) > 0.05*float64(b.rows)+20 {
		return fmt.Errorf("%s holds about %d rows a side, not %d; leave out ROWS, or give another DATA", j.dir, j.rows(), b.rows)
	}
	// Whoever goes first must not be the one to bring the files into the cache.
	for _, name := range []string{"orders.csv", "ledger.csv"} {
		if err := rig.Copy(io.Discard, filepath.Join(j.dir, name)); err != nil {
			return err
		}
	}
	entrants := []entrant{b.ours("tieout", j)}
	for _, name := range []string{"polars", "duckdb"} {
		peer, err := b.peer(ctx, name, j)
		if err != nil {
			return err
		}
		entrants = append(entrants, peer)
	}
	rounds := roundsFor(j)
	results, err := race(ctx, rounds, entrants...)
	if err != nil {
		return err
	}

	verified, err := b.verify(ctx, rounds, entrants[0])
	if err != nil {
		return err
	}

	fmt.Printf("\nwide: %d orders against %d ledger rows on %d cores, median of %d; every run found the truth\n",
		j.truth.Read["orders"], j.truth.Read["ledger"], runtime.NumCPU(), rounds)
	ours, faster := results[0], results[1]
	if results[2].seconds < faster.seconds {
		faster = results[2]
	}
	var rows []string
	for i, m := range results {
		rows = append(rows, fmt.Sprintf("%s\t%.2f s\t%.2fx\t%s", entrants[i].name, m.seconds, faster.seconds/m.seconds, mebibytes(m.peak)))
	}
	if err := printTable("\ttime\tspeed against the faster peer\tpeak memory", rows); err != nil {
		return err
	}
	var g goals
	g.atLeast("speed against the faster peer", 2, faster.seconds/ours.seconds, against(ours, faster))
	g.add("peak memory", "at most 4096 MiB", mebibytes(ours.peak), ours.peak <= 4<<30)
	g.atMost("time to verify against the run", 5, verified.seconds/ours.seconds, against(verified, ours)+", with "+mebibytes(verified.peak))
	return g.print()
}

// verify times the auditor's check of a run's result. It fails unless the check passes.
func (b *bench) verify(ctx context.Context, rounds int, run entrant) (measure, error) {
	m, err := race(ctx, rounds, entrant{name: "tieout verify", command: []string{b.tieout, "verify", run.out}, check: func([]byte) error { return nil }})
	if err != nil {
		return measure{}, err
	}
	return m[0], nil
}

// roundsFor repeats all but the runs that take minutes.
func roundsFor(j job) int {
	if j.rows() > 5_000_000 {
		return 1
	}
	return 3
}
