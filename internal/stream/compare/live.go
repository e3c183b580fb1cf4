// Package compare holds a live table against its copy while writes go on, and can repair the copy.
package compare

import (
	"context"

	"github.com/tieout/tieout/internal/stream/change"
)

// Live is a logical table as its shards hold it now. Its methods are called one at a time.
type Live interface {
	// Schema returns the shape in which Scan and Lookup give rows.
	Schema(ctx context.Context) (*change.Schema, error)
	// Scan visits the rows of all shards in any order, as Reads. The change is the visitor's only during the call.
	Scan(ctx context.Context, visit func(*change.Change) error) error
	// Lookup returns a Read, with its Origin, for each of these rows that exists now. They belong to the caller.
	// An identity is as Change.Identity spells it.
	Lookup(ctx context.Context, identities []change.Row) ([]change.Change, error)
	// Now writes a marker through every source. A safe point at or past
	// the result covers all that was committed before the call.
	Now(ctx context.Context) (int64, error)
}
