//go:build integration

package main

import (
	"context"
	"os"

	"github.com/tieout/tieout/drill/serving"
)

// server tries the guards of tieout serve, kills it under writes, and times it on large books.
func (d *drill) server(ctx context.Context) error {
	s := serving.Drill{Tieout: d.tieout, Work: d.work, Breaks: int(d.rows), Kills: d.rounds, Seed: d.seed}
	return s.Run(ctx, os.Stdout)
}
