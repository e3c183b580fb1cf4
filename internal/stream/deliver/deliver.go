// Package deliver carries a feed to a sink.
package deliver

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/spec"
)

// Run claims a sink and applies its tables' changes, until an error or the end of the context. It reads
// while the sink works, and hands over all that has waited as one batch, so a slow sink gets few and large ones.
// applied, which may be nil, hears of each batch that the sink has taken.
//
// An error that is a *sink.Stop needs a person. After any other, close the sink and open it again.
func Run(ctx context.Context, s sink.Sink, b bus.Bus, spec *spec.Sink, applied func(*feed.Batch)) error {
	position, err := s.Claim(ctx)
	if err != nil {
		return err
	}
	f, err := feed.Open(ctx, b, bus.Start{Streams: spec.Tables, Position: position, Since: spec.Since})
	if err != nil {
		return unreadable(spec, err)
	}
	defer f.Close()

	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	apply := func(batch *feed.Batch) error {
		err := s.Apply(ctx, batch)
		if err == nil && applied != nil {
			applied(batch)
		}
		return err
	}
	// The start is stored at once, or a sink that starts from the latest change would skip some if it failed before its first batch.
	if start := f.Position(); start != position {
		if err := apply(&feed.Batch{Position: start}); err != nil {
			return err
		}
	}
	merged := make(chan *feed.Batch)
	var readErr error
	reading.Go(func() {
		defer close(merged)
		readErr = gather(ctx, f.Next, merged)
	})
	for batch := range merged {
		if err := apply(batch); err != nil {
			return err
		}
	}
	return unreadable(spec, readErr)
}

// unreadable makes a *sink.Stop of a feed's error that would come again.
func unreadable(spec *spec.Sink, err error) error {
	switch {
	case errors.Is(err, bus.ErrExpired):
		return &sink.Stop{Fault: fault.Error{
			Problem: fmt.Sprintf("sink %s cannot go on: %v", spec.Name, err), Cause: err,
			Mend: "give the sink a new name and since: oldest, then fill it with tieout capture snapshot, or mend a copy with tieout capture verify --repair",
		}}
	case errors.Is(err, change.ErrDamaged):
		return &sink.Stop{Fault: fault.Error{Problem: err.Error(), Cause: err}}
	}
	return err
}
