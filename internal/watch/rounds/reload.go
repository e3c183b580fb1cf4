package rounds

import (
	"context"
	"maps"
	"slices"
	"strings"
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
func (l *leader) followReloads() (err error) {
	if c := l.checkpoint; len(c.Reloading) > 0 && c.Reloaded == 0 {
		c.Reloaded, err = l.Capture.SnapshotsEnded(c.Reloading)
	}
	return err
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
