package gate

import (
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/spec"
)

// Read reads this part of a watch's file.
func Read(*spec.Watch) board.Part { return board.Part{} }
