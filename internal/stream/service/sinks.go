package service

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/stream/adapter"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/deliver"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// delivery is how a sink is doing.
type delivery struct {
	log *slog.Logger
	mu  sync.Mutex
	*state.Delivery
}

// deliver feeds a sink, and keeps its note up to date for status and metrics.
func (s *Service) deliver(ctx context.Context, log *slog.Logger, to *spec.Sink) error {
	writer, err := s.Bus.Claim(ctx, string(state.Deliveries)+to.Name)
	if err != nil {
		return err
	}
	defer writer.Close()
	d := &delivery{log: log}
	if d.Delivery, err = state.Deliveries.Copy(s.View, to.Name); err != nil {
		return err
	}
	d.Problem, d.Stopped = "", false
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.report(ctx, writer, to.Name, 2*s.Capture.Heartbeat) })
	group.Go(func() error {
		return again(ctx, func() error {
			opened, err := adapter.OpenSink(ctx, sink.Options{Resolver: s.resolver, Capture: s.Capture, Spec: to, Bus: s.Bus})
			if err != nil {
				return err
			}
			defer opened.Close()
			return deliver.Run(ctx, opened, s.Bus, to, d.applied)
		}, d.failed)
	})
	return group.Wait()
}

func (d *delivery) applied(b *feed.Batch) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.Problem != "" {
		d.log.Info("delivering again")
	}
	if d.Safe == nil {
		d.Safe = map[string]int64{}
	}
	maps.Copy(d.Safe, b.Safe)
	d.Changes, d.Problem, d.Stopped = d.Changes+int64(len(b.Changes)), "", false
}

func (d *delivery) failed(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var stop *sink.Stop
	switch d.Stopped = errors.As(err, &stop); {
	case err.Error() == d.Problem:
	case d.Stopped:
		d.log.Error("stopped", "cause", stop.Fault.Problem, "mend", stop.Fault.Mend)
	default:
		d.log.Warn("interrupted, and trying again", "cause", err)
	}
	d.Problem = err.Error()
}

func (d *delivery) report(ctx context.Context, writer bus.Writer, name string, every time.Duration) error {
	for {
		var b bus.Batch
		d.mu.Lock()
		d.Written = time.Now().UnixMicro()
		state.Deliveries.Put(&b, name, d.Delivery)
		d.mu.Unlock()
		if err := writer.Commit(ctx, &b); err != nil {
			return err
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
