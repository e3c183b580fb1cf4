// Package safepointtest times safe points over more sources than there are servers to hand.
package safepointtest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/bus/journal"
	"github.com/tieout/tieout/internal/stream/capture"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/safepoint"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/source/sourcetest"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// simulation is a capture in which only the databases are not real.
type simulation struct {
	capture *spec.Capture
	servers map[string]*sourcetest.Server
	clock   atomic.Int64
	bus     bus.Bus
	keeper  *safepoint.Keeper
	reader  bus.Reader
	view    *state.View
}

// Rounds returns, shortest first, the times from a heartbeat in the log of each source, through its checkpoint and the
// keeper, until a consumer has the new safe point of every table. The bus is a journal in dir.
func Rounds(ctx context.Context, dir string, sources, tables, rounds int) (took []time.Duration, err error) {
	s := simulate(sources, tables)
	if s.bus, err = journal.Open(ctx, dir, time.Hour); err != nil {
		return nil, err
	}
	defer s.bus.Close()
	s.view = &state.View{Notes: s.bus.Notes()}
	if s.keeper, err = safepoint.Claim(ctx, s.capture, s.bus, s.view); err != nil {
		return nil, err
	}
	defer s.keeper.Close()

	done := errors.New("done")
	group, ctx := errgroup.WithContext(ctx)
	options := capture.Options{
		Capture: s.capture, Bus: s.bus, View: s.view, Log: slog.New(slog.DiscardHandler), Chunks: make(chan struct{}, sources),
		Open: func(_ context.Context, from *spec.Source) (source.Source, error) {
			return s.servers[from.Name].Open(func(source.Name) bool { return true }), nil
		},
	}
	for _, from := range s.capture.Sources {
		group.Go(func() error { return capture.Run(ctx, options, from) })
	}
	group.Go(func() (err error) {
		if took, err = s.measure(ctx, rounds); err != nil {
			return err
		}
		return done
	})
	if err := group.Wait(); !errors.Is(err, done) {
		return nil, err
	}
	return took, nil
}

func simulate(sources, tables int) *simulation {
	// The simulation writes the heartbeats itself, so that it can time one round of them.
	s := &simulation{capture: &spec.Capture{Name: "simulated", Heartbeat: time.Hour, Slice: time.Minute, Chunk: 1}, servers: map[string]*sourcetest.Server{}}
	s.clock.Store(time.Now().UnixMicro())
	var names []string
	for i := range sources {
		names = append(names, fmt.Sprintf("s%07d", i))
		s.capture.Sources = append(s.capture.Sources, &spec.Source{Name: names[i]})
		s.servers[names[i]] = &sourcetest.Server{Clock: s.clock.Load}
	}
	for i := range tables {
		name := source.Name{Space: "pay", Table: fmt.Sprintf("table_%d", i)}
		s.capture.Tables = append(s.capture.Tables, &spec.Table{Name: name.Table, From: []string{name.String()}, Sources: names, Partitions: 8})
		for _, server := range s.servers {
			server.Do(func(tx *sourcetest.Tx) { tx.Create(name, change.Column{Name: "id", Kind: change.Integer}) })
		}
	}
	return s
}

func (s *simulation) measure(ctx context.Context, rounds int) (took []time.Duration, err error) {
	for ready := false; !ready; {
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if err := s.keeper.Round(ctx); err != nil {
			return nil, err
		}
		points, err := state.Published.Copy(s.view, "")
		if err != nil {
			return nil, err
		}
		ready = true
		for _, t := range s.capture.Tables {
			ready = ready && (*points)[t.Name].Safe > 0
		}
	}
	var streams []string
	for _, t := range s.capture.Tables {
		streams = append(streams, t.Name)
	}
	if s.reader, err = s.bus.Read(ctx, bus.Start{Streams: streams, Since: bus.Latest}); err != nil {
		return nil, err
	}
	defer s.reader.Close()
	took = make([]time.Duration, 1+rounds) // the first clears away what starting left
	for i := range took {
		if took[i], err = s.round(ctx); err != nil {
			return nil, err
		}
	}
	return slices.Sorted(slices.Values(took[1:])), nil
}

func (s *simulation) round(ctx context.Context) (time.Duration, error) {
	beat, payload := s.clock.Add(time.Second.Microseconds()), state.Marker{Act: state.Beat}.Payload()
	start := time.Now()
	for _, server := range s.servers {
		if err := server.Open(nil).Mark(ctx, payload); err != nil {
			return 0, err
		}
	}
	next := s.capture.Sources
	err := s.view.Notes.Await(ctx, func() (bool, error) {
		for ; len(next) > 0; next = next[1:] {
			if at, err := state.Checkpoints.Get(s.view, next[0].Name); err != nil || at.Safe < beat {
				return false, err
			}
		}
		return true, nil
	})
	if err != nil {
		return 0, err
	}
	if err := s.keeper.Round(ctx); err != nil {
		return 0, err
	}
	for reached := map[string]bool{}; len(reached) < len(s.capture.Tables); {
		d, err := s.reader.Next(ctx)
		if err != nil {
			return 0, err
		}
		for table, safe := range d.Safe {
			if safe > beat {
				return 0, fmt.Errorf("the safe point of %s is %d, past the last heartbeat at %d", table, safe, beat)
			} else if safe == beat {
				reached[table] = true
			}
		}
	}
	return time.Since(start), nil
}
