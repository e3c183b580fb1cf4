package intake

import (
	"context"

	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Read reads this part of a watch's file.
func Read(*spec.Watch) board.Part { return board.Part{} }

// Now passes a marker through each of the watch's inputs. A safe point at or past the result covers all
// that had happened before the call. It is 0 if there are no inputs.
func Now(context.Context, *board.Board) (int64, error) { return 0, nil }
