//go:build integration

package main

import (
	"context"
	"os"

	"github.com/tieout/tieout/drill/capturing"
)

// capture kills and disturbs a capture of real shards, and then gives others logs that they must not go on with.
func (d *drill) capture(ctx context.Context) error {
	c := capturing.Drill{Tieout: d.tieout, Work: d.work, Rows: int(d.rows), Kills: d.rounds, Seed: d.seed}
	return c.Run(ctx, os.Stdout)
}
