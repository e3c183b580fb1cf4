package capture

import (
	"context"
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/index"
)

// Range chooses the changes of a table that are timed from From up to, but not at, To. A zero time is no limit.
type Range struct {
	Table    string
	From, To time.Time
}

// Slice is what the checksum index holds for a stretch of time.
type Slice struct {
	Range
	Count int64
	// Checksum is the sum of [Change.Checksum] over the changes, with overflow.
	Checksum uint64
	// Complete says that the safe point has passed the slice, so its figures are final.
	Complete bool
}

// Entry is what the checksum index holds for one change.
type Entry struct {
	ID        string
	Op        Op
	Time      time.Time
	Namespace string
	// Key has the key's values, with bytes in base64. For a Truncate it has the origins.
	Key      []string
	Checksum uint64
}

// Slices returns the count and checksum of each step of time that has changes, in order. A step
// of 0 is the capture's own slice. To narrow down a difference, ask again with that slice's Range
// and a shorter step, or for its Entries. If From is set and has expired, the error is [ErrExpired].
func (c *Client) Slices(ctx context.Context, r Range, step time.Duration) ([]Slice, error) {
	x, err := c.openIndex(ctx)
	if err != nil {
		return nil, err
	}
	totals, err := x.Slices(ctx, r.query(), step)
	if err == nil {
		err = r.within(totals.Extent)
	}
	if err != nil {
		return nil, err
	}
	slices := make([]Slice, len(totals.Totals))
	for i, t := range totals.Totals {
		slices[i] = Slice{Range{r.Table, t.From, t.To}, t.Count, uint64(t.Checksum), t.Complete}
	}
	return slices, nil
}

// Entries visits the index's entry for each change in a range, in no set order, and
// returns visit's error as it is. If From is set and has expired, the error is [ErrExpired].
func (c *Client) Entries(ctx context.Context, r Range, visit func(Entry) error) error {
	if _, err := c.Slices(ctx, r, 0); err != nil {
		return err
	}
	return c.index.Entries(ctx, r.query(), func(e index.Entry) error {
		return visit(Entry{e.ID, Op(e.Op), e.Time, e.Namespace, e.Key, uint64(e.Checksum)})
	})
}

func (r Range) query() index.Query { return index.Query{Table: r.Table, From: r.From, To: r.To} }

// within refuses a range for which the index would answer with only a part.
func (r Range) within(e index.Extent) error {
	switch {
	case !r.From.IsZero() && r.From.Before(e.KeptFrom):
		return &fault.Error{Problem: fmt.Sprintf("the index of %s is kept only from %s", r.Table, e.KeptFrom.Format(time.RFC3339Nano)), Mend: "ask from then or later", Cause: ErrExpired}
	case e.DamagedBlocks > 0:
		return &fault.Error{Problem: fmt.Sprintf("%d records of the index of %s could not be read, so it may lack changes", e.DamagedBlocks, r.Table), Mend: "run tieout capture verify to see what is affected"}
	}
	return nil
}

func (c *Client) openIndex(ctx context.Context) (_ *index.Index, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, bus.ErrClosed
	}
	if c.index == nil {
		c.index, err = index.Open(ctx, c.resolver, c.file)
	}
	return c.index, err
}
