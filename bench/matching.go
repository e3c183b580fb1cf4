//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/tieout/tieout/bench/workload"
)

const littleMemory = 256 << 20

// matching measures groups, subsets and the text indexes.
func (b *bench) matching(ctx context.Context) error {
	rows := max(cmp.Or(b.rows, 1_000_000), 1000)
	var g goals
	for _, measure := range []func(context.Context, uint64, *goals) error{b.payouts, b.subsets, b.texts} {
		if err := measure(ctx, rows, &g); err != nil {
			return errors.Join(err, g.print())
		}
	}
	fmt.Printf("\nmatching: %d rows on %d cores; every run matched exactly the true rows, and no budget or worker count changed a CSV file\n", rows, runtime.NumCPU())
	return g.print()
}

func (b *bench) generated(name string, generate workload.Generator, rows uint64) (job, error) {
	return prepare(filepath.Join(b.data, fmt.Sprintf("%s-%d", name, rows)), generate, rows)
}

// vary times a job in turns with any others. It then runs it with little memory, and perhaps with one worker.
func (b *bench) vary(ctx context.Context, rounds int, name string, j job, alsoAlone bool, others ...entrant) (times []measure, thrifty measure, err error) {
	identical := sameOutput()
	if times, err = race(ctx, rounds, append([]entrant{identical(b.ours(name, j, "--workers", "2"))}, others...)...); err != nil {
		return nil, thrifty, err
	}
	again := []entrant{identical(b.ours(name+", within "+mebibytes(littleMemory), j, "--memory", mebibytes(littleMemory)))}
	if alsoAlone {
		again = append(again, identical(b.ours(name+", one worker", j, "--workers", "1")))
	}
	m, err := race(ctx, 1, again...)
	if err != nil {
		return nil, thrifty, err
	}
	return times, m[0], nil
}

func (b *bench) payouts(ctx context.Context, rows uint64, g *goals) error {
	groups, err := b.generated("payouts", workload.Payouts(1000), rows)
	if err != nil {
		return err
	}
	pairs, err := b.generated("pairs", workload.Payouts(1), rows)
	if err != nil {
		return err
	}
	m, thrifty, err := b.vary(ctx, 5, "payouts", groups, true, b.ours("one to one", pairs, "--workers", "2"))
	if err == nil {
		g.atMost(fmt.Sprintf("payouts: time for %d against one to one", rows/1000), 1, m[0].seconds/m[1].seconds, against(m[0], m[1]))
		g.peakWithin("payouts", littleMemory, thrifty)
	}
	return err
}

func (b *bench) subsets(ctx context.Context, rows uint64, g *goals) error {
	j, err := b.generated("subsets", workload.Subsets, rows/10)
	if err != nil {
		return err
	}
	m, thrifty, err := b.vary(ctx, 1, "subsets", j, true)
	if err == nil { // any other subset, or a target out of steps, has failed the run's check
		g.add("subsets: up to 5 among 200", "exact, within max_steps", fmt.Sprintf("%d targets, %d with a subset, in %.2f s", j.truth.Read["ledger"], j.truth.Passes["subset"], m[0].seconds), true)
		g.peakWithin("subsets", littleMemory, thrifty)
	}
	return err
}

func (b *bench) texts(ctx context.Context, rows uint64, g *goals) error {
	small, err := b.generated("texts", workload.Texts, rows/10)
	if err != nil {
		return err
	}
	large, err := b.generated("texts", workload.Texts, rows)
	if err != nil {
		return err
	}
	for _, p := range workload.TextPlans {
		small.plan, large.plan = p.File, p.File
		// One worker gets only the smaller job, for the sake of time.
		tenth, _, err := b.vary(ctx, 3, p.Name+", a tenth", small, true)
		if err != nil {
			return err
		}
		m, thrifty, err := b.vary(ctx, 1, p.Name, large, false)
		if err != nil {
			return err
		}
		g.atMost(p.Name+": time for ten times the rows", 20, m[0].seconds/tenth[0].seconds, against(m[0], tenth[0]))
		g.peakWithin(p.Name, littleMemory, thrifty)
	}
	return nil
}
