// Package rounds reads a watch's tables, cuts their changes into rounds, and commits and publishes what the jobs make of each.
package rounds

import (
	"context"
	"errors"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

// Options say what rounds run.
type Options struct {
	Jobs []job.Job
	// Inputs are the schemas of the watch's own. Those of captured tables come from the capture.
	Inputs []*change.Schema
	// Wanted are the outputs to publish.
	Wanted []string
	// Memory is the whole process's budget in bytes.
	Memory int64
	// Reset names jobs whose state is dropped if their digest has changed.
	Reset []string
	// Lead runs while this process has the first partition, and returns once its context has ended.
	Lead func(ctx context.Context)
}

// Run works until the context ends, and then returns nil. It returns an error only for a fault that waiting will not mend.
func Run(context.Context, *board.Board, Options) error { return errors.ErrUnsupported }
