package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/feed"
)

var (
	// patience is how long a stream may be silent, while its bus answers, before it is taken to have ended.
	patience = 15 * time.Second
	// linger is how long to read on behind the safe point, for what should not be there.
	linger = time.Second
)

// Verify reads a table's stream back, up to the index's safe point, and tells of each difference:
// first the damaged records, and then the rest in order of time. It returns tell's error as it is.
func (x *Index) Verify(ctx context.Context, b bus.Bus, q Query, tell func(Finding) error) (*Report, error) {
	return x.compare(ctx, q, tell, func(c *comparison) error {
		delivered, err := c.readBack(ctx, b, cmp.Or(c.from, bus.Oldest))
		if !delivered && errors.Is(err, bus.ErrExpired) {
			_, err = c.readBack(ctx, b, bus.Oldest) // the comparison will name what is gone
		}
		c.expiredBefore = x.horizon()
		return err
	})
}

func (c *comparison) readBack(ctx context.Context, b bus.Bus, since int64) (delivered bool, failed error) {
	f, err := feed.Open(ctx, b, bus.Start{Streams: []string{c.Table}, Since: since, Salvage: true})
	if err != nil {
		return false, err
	}
	defer f.Close()
	f.Damaged = func(r bus.Record, cause error) {
		if failed == nil && (r.Time == 0 || r.Time >= c.from && (c.To.IsZero() || r.Time < c.to)) {
			failed = c.damaged(fmt.Sprintf("table %s, partition %d, offset %d", r.Stream, r.Partition, r.Offset), cause)
		}
	}
	var s summer
	var passed time.Time // when the stream's safe point reached the end of the range
	for ; ; delivered = true {
		deadline := time.Now().Add(patience)
		if !passed.IsZero() {
			deadline = passed.Add(linger)
		}
		batch, err := nextBefore(ctx, f, deadline)
		switch {
		case failed != nil || err != nil:
			return delivered, cmp.Or(failed, err)
		case batch == nil && passed.IsZero():
			return delivered, c.endedEarly(ctx, b)
		case batch == nil:
			return delivered, nil
		}
		for i := range batch.Changes {
			if change := &batch.Changes[i]; c.has(change.Time) {
				e := s.entry(change)
				if err := c.found.add(&e); err != nil {
					return true, err
				}
			}
		}
		if passed.IsZero() && batch.Safe[c.Table] >= c.to-1 {
			passed = time.Now()
		}
	}
}

// nextBefore returns no batch once the deadline has passed.
func nextBefore(ctx context.Context, f *feed.Feed, deadline time.Time) (*feed.Batch, error) {
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if waiting.Err() != nil {
		return nil, context.Cause(ctx)
	}
	batch, err := f.Next(waiting)
	if err != nil && waiting.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return batch, err
}

// endedEarly makes sure that it was the stream that fell silent, and not the bus.
func (c *comparison) endedEarly(ctx context.Context, b bus.Bus) error {
	ctx, cancel := context.WithTimeout(ctx, max(patience, time.Second))
	defer cancel()
	if err := b.Sync(ctx); err != nil {
		return fmt.Errorf("the stream of %s cannot be read to its end: %w", c.Table, err)
	}
	c.note("the stream gave nothing for %v, and had not reached the index's safe point: its end is lost, or a partition is offline", patience)
	return nil
}
