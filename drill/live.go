//go:build integration

package main

import (
	"context"
	"os"

	"github.com/tieout/tieout/drill/watching"
)

// live kills and disturbs a watch of real shards, in which faults are planted.
func (d *drill) live(ctx context.Context) error {
	w := watching.Drill{Tieout: d.tieout, Work: d.work, Rows: int(d.rows), Kills: d.rounds, Seed: d.seed}
	return w.Run(ctx, os.Stdout)
}
