package warehouse

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// askForRows has every row of some tables published again, and returns a time by which they all have been.
func (l *loader) askForRows(ctx context.Context, tables []string) (floor int64, err error) {
	l.log.Info("asking for all rows", "tables", tables)
	var orders []job.Order
	var captured []string
	for _, table := range tables {
		if from := l.origins[table]; from.snapshot {
			captured = append(captured, table)
		} else {
			orders = append(orders, job.Order{Job: from.job, Act: job.Restate})
		}
	}
	var through int64
	if captured != nil {
		if through, err = l.snapshot(ctx, captured); err != nil {
			return 0, err
		}
	}
	if orders != nil {
		if err := l.board.Give(ctx, orders...); err != nil {
			return 0, err
		}
	}
	err = l.board.View.Notes.Await(ctx, func() (bool, error) {
		progress, err := board.Progressed.Get(l.board.View, "")
		if progress == nil {
			return false, err
		}
		floor = progress.Emitted
		return progress.Through >= through, nil
	})
	return floor, err
}

// snapshot has captured tables read again, and returns the time of their last rows.
func (l *loader) snapshot(ctx context.Context, tables []string) (last int64, err error) {
	c := l.board.Capture
	if err := c.Snapshot(ctx, tables); err != nil {
		return 0, err
	}
	err = c.View.Notes.Await(ctx, func() (bool, error) {
		for _, source := range c.Capture.Sources {
			for _, table := range tables {
				if !c.Capture.Table(table).FedBy(source.Name) {
					continue
				}
				clock, err := snapshotEnd(c.View, source.Name, table)
				if last = max(last, clock); clock < 0 {
					return false, err
				}
			}
		}
		return true, nil
	})
	return last, err
}

// snapshotEnd returns a source's clock if it has obeyed the last order for a table, and else -1.
func snapshotEnd(v *state.View, source, table string) (int64, error) {
	order, err := state.Reloads.Get(v, table)
	if order == nil {
		return -1, err
	}
	at, err := state.Checkpoints.Get(v, source)
	switch {
	case at != nil && at.Retired:
		return 0, nil
	case at == nil || at.Reloaded[table] != order.ID:
		return -1, err
	}
	held, err := state.Holdings.Get(v, source)
	if err != nil || held != nil && slices.ContainsFunc(held.Shards, func(s *state.Shard) bool { return s.Table == table && shard.Due(s) }) {
		return -1, err
	}
	// The notes may have moved on meanwhile.
	if at, err = state.Checkpoints.Get(v, source); at == nil {
		return -1, err
	}
	return at.Clock, nil
}
