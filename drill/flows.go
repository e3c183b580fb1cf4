//go:build integration

package main

import (
	"context"
	"os"

	"github.com/tieout/tieout/drill/flowing"
)

// flows kills schedulers and their tasks during a backfill.
func (d *drill) flows(ctx context.Context) error {
	f := flowing.Drill{Tieout: d.tieout, Work: d.work, Rows: int(d.rows), Kills: d.rounds, Seed: d.seed}
	return f.Run(ctx, os.Stdout)
}
