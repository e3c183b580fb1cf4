//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tieout/tieout"
	"github.com/tieout/tieout/bench/workload"
)

// Dropping every row leaves little but the reading, and the summary still totals them.
const readingPlan = `sides:
  in:
    from: %s
    %s
    amount: amount
    clean: [drop when amount > 0]
  none: {from: none.csv, fields: {amount: decimal(2)}}
match: [where: '"in".amount = none.amount']
`

// readers measures the reading of the same payments in each way that they can be stored.
func (b *bench) readers(ctx context.Context) error {
	const budget = 256 << 20
	rows := int64(max(cmp.Or(b.rows, 500_000), 10))
	var g goals
	var table []string
	entrants := map[string]entrant{}
	for _, layout := range workload.Layouts {
		small, _, err := b.reading(layout, rows/10, budget)
		large, size, failed := b.reading(layout, rows, budget)
		if err = errors.Join(err, failed); err != nil {
			return err
		}
		m, err := race(ctx, 3, small, large)
		if err != nil {
			return err
		}
		entrants[layout.Name] = large
		table = append(table, fmt.Sprintf("%s\t%s\t%.2f s\t%.0f", layout.Name, mebibytes(size), m[1].seconds, float64(rows)/m[1].seconds))
		g.atMost(layout.Name+": time for ten times the rows", 13, m[1].seconds/m[0].seconds, against(m[1], m[0]))
		g.atMost(layout.Name+": peak memory against "+mebibytes(budget), 1.25, float64(m[1].peak)/budget, mebibytes(m[1].peak))
	}
	m, err := race(ctx, 9, entrants["csv"], entrants["csv, GB18030"])
	if err != nil {
		return err
	}
	g.atLeast("GB18030: speed against UTF-8", 0.5, m[0].seconds/m[1].seconds, against(m[1], m[0]))
	fmt.Printf("\nreaders: %d rows on %d cores; every run found the count and the total\n", rows, runtime.NumCPU())
	return errors.Join(printTable("\tsize\ttime\trows a second", table), g.print())
}

func (b *bench) reading(layout workload.Layout, rows, budget int64) (_ entrant, size int64, err error) {
	dir, err := os.MkdirTemp(b.work, "reading-")
	if err != nil {
		return entrant{}, 0, err
	}
	plan, out, file := filepath.Join(dir, workload.PlanFile), filepath.Join(b.work, "result"), filepath.Join(dir, layout.File)
	err = errors.Join(
		layout.Write(file, rows),
		os.WriteFile(plan, fmt.Appendf(nil, readingPlan, layout.File, layout.Settings), 0o644),
		os.WriteFile(filepath.Join(dir, "none.csv"), []byte("amount\n"), 0o644),
	)
	if info, missing := os.Stat(file); missing == nil {
		size = info.Size()
	}
	return entrant{
		name: fmt.Sprintf("%s, %d rows", layout.Name, rows), out: out,
		command: []string{b.tieout, "run", plan, "--out", out, "--memory", mebibytes(budget)},
		check: func([]byte) error {
			s, err := tieout.ReadSummary(out)
			if err != nil {
				return err
			}
			if got, want := s.Sides["in"].DroppedBy[0], workload.PaymentsTotal(rows); got.Records != rows || *got.Amount != want {
				return fmt.Errorf("wrong result: %d rows of %s, not %d of %s", got.Records, *got.Amount, rows, want)
			}
			return nil
		},
	}, size, err
}
