//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/tieout/tieout/bench/rig"
	"github.com/tieout/tieout/bench/workload"
)

// shape is a workload, with the goals that it has to meet.
type shape struct {
	name     string
	generate workload.Generator
	growth   float64 // the most that ten times the rows may multiply the time by
	speedUp  float64 // the least that a second worker must gain; 0 for no goal
}

// scale measures tieout against itself: with more rows, more workers and less memory.
func (b *bench) scale(ctx context.Context) error {
	rows := max(cmp.Or(b.rows, 4_000_000), 10)
	var g goals
	for _, s := range []shape{{"wide", workload.Wide, 13, 1.7}, {"one-key", workload.OneKey, 20, 0}} {
		if err := b.scaleShape(ctx, s, rows, &g); err != nil {
			return errors.Join(err, g.print())
		}
	}
	fmt.Printf("\nscale: %d rows a side on %d cores; every run found the truth, and no budget or worker count changed a CSV file\n", rows, runtime.NumCPU())
	return g.print()
}

func (b *bench) scaleShape(ctx context.Context, s shape, rows uint64, g *goals) error {
	var jobs [2]job
	for i, n := range []uint64{rows / 10, rows} {
		var err error
		if jobs[i], err = b.generated(s.name, s.generate, n); err != nil {
			return err
		}
	}
	small, large := jobs[0], jobs[1]
	identical := sameOutput()

	entrants := []entrant{
		b.ours(s.name+", a tenth of the rows", small, "--workers", "2"),
		identical(b.ours(s.name+", two workers", large, "--workers", "2")),
	}
	if s.speedUp > 0 {
		entrants = append(entrants, identical(b.ours(s.name+", one worker", large, "--workers", "1")))
	}
	m, err := race(ctx, roundsFor(large), entrants...)
	if err != nil {
		return err
	}
	g.atMost(s.name+": time for ten times the rows", s.growth, m[1].seconds/m[0].seconds, against(m[1], m[0]))
	if s.speedUp > 0 {
		g.atLeast(s.name+": two workers against one", s.speedUp, m[2].seconds/m[1].seconds, against(m[1], m[2]))
	}

	for _, budget := range []int64{256 << 20, 512 << 20, 1 << 30} {
		m, err := race(ctx, 1, identical(b.ours(s.name+", within "+mebibytes(budget), large, "--memory", mebibytes(budget))))
		if err != nil {
			return err
		}
		g.peakWithin(s.name, budget, m[0])
	}
	return nil
}

// sameOutput returns a wrapper whose entrants must all write the same CSV files.
func sameOutput() func(entrant) entrant {
	var first string
	return func(e entrant) entrant {
		check := e.check
		e.check = func(stdout []byte) error {
			got, err := rig.Fingerprint(e.out, ".csv")
			if err != nil {
				return err
			}
			if first = cmp.Or(first, got); got != first {
				return errors.New("wrong result: the CSV files differ from an earlier run's")
			}
			return check(stdout)
		}
		return e
	}
}
