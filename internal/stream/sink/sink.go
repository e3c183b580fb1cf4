// Package sink is what capture asks of a place to which it delivers changes.
//
// A sink commits its position with its effect, or gives the same result when it is
// sent a batch again. No error holds a secret.
package sink

import (
	"context"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Options is what a sink is opened with. Opening one takes nothing from an owner that is running.
type Options struct {
	Resolver *connect.Resolver
	Capture  *spec.Capture
	Spec     *spec.Sink
	// Bus is where a sink that cannot store a position keeps it, in a Bookmark.
	Bus bus.Bus
}

// Sink is not for concurrent use.
type Sink interface {
	// Claim takes the sink from any earlier owner, and returns the position to go on from, or "" at first.
	Claim(ctx context.Context) (bus.Position, error)
	// Apply delivers a batch. A sink may gather several before it stores their position. After a later
	// Claim it fails with bus.ErrFenced, and spoils nothing. After any error, the sink is closed.
	Apply(ctx context.Context, b *feed.Batch) error
	Close()
}

// Checker is a sink that can test its grants, with no Claim and no change.
type Checker interface {
	Check(ctx context.Context) ([]source.Finding, error)
}

// Copy is a sink that holds each table's rows as they are now, and can be read back without a Claim.
type Copy interface {
	Sink
	// Safe returns the safe point up to which the copy of a table is complete, or 0.
	Safe(ctx context.Context, table string) (int64, error)
	// Scan visits each row in any order, as a Read with Namespace, Key and After in the given schema.
	// A column that the copy lacks is null. The change is the visitor's only during the call.
	Scan(ctx context.Context, s *change.Schema, visit func(*change.Change) error) error
	// Repair, after a Claim, stores Reads and Deletes that came from no feed, and leaves the
	// position alone. A Delete has only its identity. Changes that are applied later replace them.
	Repair(ctx context.Context, changes []change.Change) error
}
