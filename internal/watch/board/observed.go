package board

import (
	"context"

	"github.com/tieout/tieout/internal/stream/bus"
)

// Observed returns a board for one duty, which tells of each of that duty's commits.
func (b *Board) Observed(committed func()) *Board {
	own := *b
	own.Bus, own.committed = observedBus{b.Bus, committed}, committed
	return &own
}

// Committed is for a duty that commits elsewhere than on the bus. Only commits show that a duty is over its trouble.
func (b *Board) Committed() {
	if b.committed != nil {
		b.committed()
	}
}

// claim is for troubles and orders, which are no sign that a duty is getting anywhere.
func (b *Board) claim(ctx context.Context, writer string) (bus.Writer, error) {
	if o, ok := b.Bus.(observedBus); ok {
		return o.Bus.Claim(ctx, writer)
	}
	return b.Bus.Claim(ctx, writer)
}

type observedBus struct {
	bus.Bus
	committed func()
}

func (o observedBus) Claim(ctx context.Context, name string) (bus.Writer, error) {
	w, err := o.Bus.Claim(ctx, name)
	if err != nil {
		return nil, err
	}
	return observedWriter{w, o.committed}, nil
}

type observedWriter struct {
	bus.Writer
	committed func()
}

func (o observedWriter) Commit(ctx context.Context, b *bus.Batch) error {
	err := o.Writer.Commit(ctx, b)
	if err == nil {
		o.committed()
	}
	return err
}
