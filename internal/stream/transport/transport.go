// Package transport opens the bus that a capture's file asks for.
package transport

import (
	"context"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/bus/kafka"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Open returns the capture's Kafka, or else the journal in its state folder.
func Open(ctx context.Context, r *connect.Resolver, c *spec.Capture) (bus.Bus, error) {
	if c.Kafka != nil {
		return kafka.Open(ctx, r, c)
	}
	dir, err := r.Path(c.State, true)
	if err != nil {
		return nil, err
	}
	return journal.Open(ctx, dir, c.Retention)
}
