package capture

import (
	"context"
	"errors"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/feed"
)

// Position is a place between two batches, as text to be stored and given back. Store it in
// the same transaction as a batch's effect, and each change takes effect exactly once.
type Position string

// Start says what a subscription delivers. The zero value is all that is still kept, of every table.
type Start struct {
	Tables []string
	// Position goes on from an earlier subscription. The other fields then count only for tables that it did not have.
	Position Position
	// Since leaves out the changes timed before it. If later ones have expired, the error is [ErrExpired].
	Since time.Time
	// Latest leaves out all that was published before Subscribe returned.
	Latest bool
}

// Batch is some changes, and where they leave the subscriber. It belongs to the caller.
type Batch struct {
	Changes []Change
	// Safe has the tables whose safe point has risen. It holds once Changes
	// are applied. A new subscription may repeat the last one.
	Safe     map[string]time.Time
	Position Position
}

// Subscription is not for concurrent use.
type Subscription struct {
	feed *feed.Feed
	// After an error the feed's own may be past changes that were never delivered.
	position Position
}

// Subscribe starts a subscription. A table that has no changes yet is waited for.
func (c *Client) Subscribe(ctx context.Context, from Start) (*Subscription, error) {
	tables, err := c.file.TablesNamed(from.Tables)
	if err != nil {
		return nil, err
	}
	start := bus.Start{Streams: tables, Position: bus.Position(from.Position), Since: bus.Oldest}
	switch {
	case from.Latest && !from.Since.IsZero():
		return nil, errors.New("a subscription cannot start both from Since and from Latest")
	case from.Latest:
		start.Since = bus.Latest
	case !from.Since.IsZero():
		start.Since = max(micros(from.Since), bus.Beginning)
	}
	f, err := feed.Open(ctx, c.bus, start)
	if err != nil {
		return nil, err
	}
	return &Subscription{f, Position(f.Position())}, nil
}

// micros rounds up, since no change is timed between two microseconds.
func micros(t time.Time) int64 { return t.Add(time.Microsecond - 1).UnixMicro() }

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// Next waits for changes or a later safe point. After an error, also that of ctx,
// close the subscription, and start another from the last position.
func (s *Subscription) Next(ctx context.Context) (*Batch, error) {
	from, err := s.feed.Next(ctx)
	if err != nil {
		return nil, err
	}
	b := &Batch{Changes: make([]Change, len(from.Changes)), Safe: make(map[string]time.Time, len(from.Safe)), Position: Position(from.Position)}
	for i := range from.Changes {
		b.Changes[i] = Change{&from.Changes[i]}
	}
	for table, safe := range from.Safe {
		b.Safe[table] = timeOf(safe)
	}
	s.position = b.Position
	return b, nil
}

// Position returns the place after the last batch, or the start if there has been none.
func (s *Subscription) Position() Position { return s.position }

// Close ends the subscription.
func (s *Subscription) Close() { s.feed.Close() }
