// Package service runs a whole capture, or one process's share of it.
package service

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/stream/adapter"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/capture"
	"github.com/tieout/tieout/internal/stream/compare"
	"github.com/tieout/tieout/internal/stream/control"
	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/lease"
	"github.com/tieout/tieout/internal/stream/safepoint"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/status"
	"github.com/tieout/tieout/internal/stream/transport"
)

// Service is a capture whose bus is open. Opening one starts nothing.
type Service struct {
	control.Control
	resolver *connect.Resolver
}

// Open reaches the bus.
func Open(ctx context.Context, r *connect.Resolver, c *spec.Capture) (*Service, error) {
	b, err := transport.Open(ctx, r, c)
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context, s *spec.Source) (source.Source, error) {
		return adapter.OpenSource(ctx, adapter.SourceOptions(r, c, s))
	}
	return &Service{control.Control{Capture: c, Bus: b, View: &state.View{Notes: b.Notes()}, Open: open}, r}, nil
}

// Close is for after Run has returned.
func (s *Service) Close() { s.Bus.Close() }

// Live returns a logical table as its shards hold it.
func (s *Service) Live(table string) compare.Live {
	return &control.Live{Control: &s.Control, Table: s.Capture.Table(table)}
}

// Status speaks of all the capture's processes.
func (s *Service) Status(ctx context.Context) (*status.Status, error) {
	if err := s.Bus.Sync(ctx); err != nil {
		return nil, err
	}
	return status.Read(s.Capture, s.View, time.Now())
}

// NameOwners adds which process has each source and sink, if they share through leases.
func (s *Service) NameOwners(ctx context.Context, st *status.Status) error {
	if s.Capture.Leases == nil {
		return nil
	}
	owners, err := lease.Owners(ctx, s.resolver, s.Capture)
	for i := range st.Sources {
		st.Sources[i].Owner = owners[sourceUnit+st.Sources[i].Name]
	}
	for i := range st.Sinks {
		st.Sinks[i].Owner = owners[sinkUnit+st.Sinks[i].Name]
	}
	return err
}

// The units of work that processes share.
const (
	pointsUnit = "points"
	indexUnit  = "index"
	sourceUnit = "source/"
	sinkUnit   = "sink/"
)

// chunksAtOnce bounds the memory of all a process's snapshots.
const chunksAtOnce = 4

// Run works until the context ends, and then returns nil. A fault stops only the source or the sink that meets it.
func (s *Service) Run(ctx context.Context, log *slog.Logger) error {
	if b, ok := s.Bus.(interface{ Caution(context.Context) string }); ok {
		if caution := b.Caution(ctx); caution != "" {
			log.Warn("this release of Kafka is not safe to restart", "cause", caution)
		}
	}
	units := []string{pointsUnit, indexUnit}
	for _, source := range s.Capture.Sources {
		units = append(units, sourceUnit+source.Name)
	}
	for _, sink := range s.Capture.Sinks {
		units = append(units, sinkUnit+sink.Name)
	}
	options := capture.Options{Capture: s.Capture, Bus: s.Bus, View: s.View, Open: s.Open, Log: log, Chunks: make(chan struct{}, chunksAtOnce)}
	err := lease.Share(ctx, s.resolver, s.Capture, units, log, func(ctx context.Context, unit string) {
		s.persist(ctx, log.With("work", unit), func() error {
			if name, ok := strings.CutPrefix(unit, sourceUnit); ok {
				return capture.Run(ctx, options, s.Capture.Source(name))
			}
			if name, ok := strings.CutPrefix(unit, sinkUnit); ok {
				return s.deliver(ctx, log.With("sink", name), s.Capture.Sink(name))
			}
			if unit == indexUnit {
				return index.File(ctx, s.resolver, s.Capture, s.Bus)
			}
			return safepoint.Run(ctx, s.Capture, s.Bus, s.View, log)
		})
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// persist runs a unit until it is fenced or the context ends.
func (s *Service) persist(ctx context.Context, log *slog.Logger, run func() error) {
	said := ""
	err := again(ctx, run, func(err error) {
		if err.Error() != said {
			said = err.Error()
			log.Warn("interrupted, and trying again", "cause", err)
		}
	})
	if ctx.Err() == nil {
		log.Info("taken over", "cause", err)
	}
}

// again calls run until it is fenced or the context ends, with longer pauses while it fails at once.
func again(ctx context.Context, run func() error, failed func(error)) error {
	const shortest, longest = 250 * time.Millisecond, 5 * time.Second
	for pause := shortest; ; pause = min(2*pause, longest) {
		start := time.Now()
		err := run()
		if ctx.Err() != nil || errors.Is(err, bus.ErrFenced) || err == nil {
			return err
		}
		if failed(err); time.Since(start) > longest {
			pause = shortest
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
