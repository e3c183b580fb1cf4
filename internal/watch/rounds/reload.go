package rounds

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/state"
)

// orderSnapshots comes before the commit that counts on them, so after a crash they are only ordered twice.
func (l *leader) orderSnapshots(ctx context.Context, tables []string) error {
	if len(tables) == 0 {
		return nil
	}
	c := l.checkpoint
	slices.Sort(tables)
	tables = slices.Compact(tables)
	c.Reloading, c.Reloaded = slices.Compact(slices.Sorted(slices.Values(append(c.Reloading, tables...)))), 0
	l.Log.Info("ordering a snapshot, for jobs that need every row", "tables", tables)
	return l.Capture.Snapshot(ctx, tables)
}

// followReloads notes a time by which the ordered snapshots had ended, once they all have.
func (l *leader) followReloads() error {
	c, latest := l.checkpoint, int64(1)
	if len(c.Reloading) == 0 || c.Reloaded != 0 {
		return nil
	}
	for _, table := range c.Reloading {
		order, err := state.Reloads.Copy(l.Capture.View, table)
		if err != nil {
			return err
		}
		for _, s := range l.Capture.Capture.Sources {
			if s.Format != "" || !l.Capture.Capture.Table(table).FedBy(s.Name) {
				continue
			}
			clock, ended, err := reloaded(l.Capture.View, s.Name, table, order.ID)
			if !ended {
				return err
			}
			latest = max(latest, clock)
		}
	}
	c.Reloaded = latest
	return nil
}

// reloaded reads each note after the one whose news it must include.
func reloaded(v *state.View, source, table, order string) (clock int64, ended bool, err error) {
	at, err := state.Checkpoints.Get(v, source)
	if at == nil || at.Retired || at.Reloaded[table] != order {
		return 0, at != nil && at.Retired, err
	}
	holding, err := state.Holdings.Get(v, source)
	if err != nil || holding != nil && slices.ContainsFunc(holding.Shards, func(s *state.Shard) bool { return s.Table == table && shard.Due(s) }) {
		return 0, false, err
	}
	if at, err = state.Checkpoints.Get(v, source); at == nil {
		return 0, false, err
	}
	return at.Clock, true, nil
}

// supplied reports whether the jobs that lacked rows have them all, in a whole round through a time.
func (c *checkpoint) supplied(through int64) bool {
	return !c.Again && (len(c.Reloading) == 0 || c.Reloaded != 0 && through >= c.Reloaded)
}

func (c *checkpoint) lacking() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Jobs)), func(j jobState) bool { return j.Lacking })
}

func (c *checkpoint) whyLacking(job string) string {
	if len(c.Reloading) == 0 {
		return job + " is being given all its rows"
	}
	return job + " is waiting for a new snapshot of " + strings.Join(c.Reloading, ", ")
}
