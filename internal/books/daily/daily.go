// Package daily records runs in the books.
package daily

import (
	"context"
	"errors"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/recon/engine"
	"github.com/tieout/tieout/internal/recon/plan"
)

// Report says what a run did to the books.
type Report struct{}

// Record runs a plan for its date, publishes the result, and records it.
func Record(ctx context.Context, s books.Session, p *plan.Plan, o engine.Options) (*Report, error) {
	return nil, errors.ErrUnsupported
}
