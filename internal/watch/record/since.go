package record

import (
	"context"
	"errors"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/rounds"
)

// noteSince keeps the earliest moment of which the running jobs have had a whole picture. A gate through
// an earlier one would find nothing open only because nobody was looking.
func (r *recorder) noteSince(ctx context.Context) error {
	if r.mark.Since == 0 { // the notes may be behind the stream
		if err := r.Bus.Sync(ctx); err != nil {
			return err
		}
	}
	history, lacking, err := rounds.Footing(r.View)
	if err != nil {
		return err
	}
	progress, err := board.Progressed.Get(r.View, "")
	if progress == nil {
		return err
	}
	m := &r.mark
	if m.History != history && m.History != 0 {
		m.Since, m.Afresh, m.Before = 0, progress.Through, nil
	}
	if m.History = history; m.Since != 0 || lacking || progress.Through <= m.Afresh {
		return nil
	}
	since := progress.Through
	if m.Afresh == 0 {
		if since, err = r.beginning(ctx, progress); err != nil {
			return err
		}
	}
	m.Since, m.Before = since, nil
	return nil
}

// beginning is for a new watch, whose first whole round may be at the end of a long backlog. It has
// seen everything from its tables' first change, or from the end of their first snapshots.
func (r *recorder) beginning(ctx context.Context, progress *board.Progress) (int64, error) {
	first, loaded := progress.Through, int64(0)
	for table := range progress.Tables {
		from, stream, isCaptured := r.Bus, board.InputStream(table), r.Watch.IsCaptured(table)
		if isCaptured {
			from, stream = r.Capture.Bus, table
		} else if !r.Watch.IsInput(table) {
			continue
		}
		err := untilSafe(ctx, from, stream, func(c *change.Change) {
			if first = min(first, c.Time); isCaptured && c.Op == change.Read {
				loaded = max(loaded, c.Time)
			}
		})
		if errors.Is(err, bus.ErrExpired) {
			return progress.Through, nil
		} else if err != nil {
			return 0, err
		}
	}
	return min(max(first, loaded, 1), progress.Through), nil
}

// untilSafe visits a stream's changes up to its first safe point, which it must have.
func untilSafe(ctx context.Context, b bus.Bus, stream string, visit func(*change.Change)) error {
	changes, err := feed.Open(ctx, b, bus.Start{Streams: []string{stream}, Since: bus.Beginning, Salvage: true})
	if err != nil {
		return err
	}
	defer changes.Close()
	changes.Damaged = func(bus.Record, error) {} // the rounds put it in quarantine
	for {
		batch, err := changes.Next(ctx)
		if err != nil {
			return err
		}
		for i := range batch.Changes {
			visit(&batch.Changes[i])
		}
		if batch.Safe[stream] > 0 {
			return nil
		}
	}
}
