package warehouse

import (
	"context"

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
	err = c.View.Notes.Await(ctx, func() (_ bool, err error) {
		last, err = c.SnapshotsEnded(tables)
		return last > 0, err
	})
	return last, err
}
