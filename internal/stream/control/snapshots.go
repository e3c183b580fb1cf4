package control

import (
	"slices"

	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/state"
)

// SnapshotsEnded returns a time by which the snapshots last ordered of some tables had ended, or 0 if one has not.
func (c *Control) SnapshotsEnded(tables []string) (int64, error) {
	latest := int64(1)
	for _, table := range tables {
		order, err := state.Reloads.Copy(c.View, table)
		if err != nil {
			return 0, err
		}
		for _, s := range c.Capture.Sources {
			if !c.Capture.Table(table).FedBy(s.Name) {
				continue
			}
			clock, err := c.snapshotEnded(s.Name, table, order.ID)
			if latest = max(latest, clock); clock == 0 {
				return 0, err
			}
		}
	}
	return latest, nil
}

func (c *Control) snapshotEnded(source, table, order string) (int64, error) {
	at, err := state.Checkpoints.Get(c.View, source)
	switch {
	case at != nil && at.Retired:
		return 1, nil
	case at == nil || at.Reloaded[table] != order:
		return 0, err
	}
	held, err := state.Holdings.Get(c.View, source)
	if err != nil || held != nil && slices.ContainsFunc(held.Shards, func(s *state.Shard) bool { return s.Table == table && shard.Due(s) }) {
		return 0, err
	}
	// The checkpoint that was read may be older than the shards.
	if at, err = state.Checkpoints.Get(c.View, source); at == nil {
		return 0, err
	}
	return max(at.Clock, 1), nil
}
