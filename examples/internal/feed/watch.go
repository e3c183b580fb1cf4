package feed

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/adapter"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/watch/service"
)

// Watch is one that runs in this process, as with tieout watch --capture.
type Watch struct {
	*service.Service
	// URL is where it listens.
	URL string
	// Running ends when the watch does, with its error as the cause.
	Running context.Context

	stop context.CancelCauseFunc
	done chan error
}

// Watch starts the watch in a file, on a port of this machine; 0 takes any that is free. Warnings go to standard error.
func (d *Databases) Watch(ctx context.Context, path, port string, args plan.Args) (*Watch, error) {
	file, err := service.Load(path, args)
	if err != nil {
		return nil, err
	}
	s, err := service.Open(ctx, file, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil {
		return nil, err
	}
	if m, inMemory := d.backend.(*memory); inMemory {
		s.Capturing.Open = func(_ context.Context, from *spec.Source) (source.Source, error) {
			return m.bySource[from.Name].Open(adapter.SourceOptions(s.Resolver, file.Capture, from).Wanted), nil
		}
	}
	w, listening := &Watch{Service: s, done: make(chan error, 1)}, make(chan string, 1)
	w.Running, w.stop = context.WithCancelCause(ctx)
	go func() {
		err := s.Run(w.Running, service.Options{Capture: true, Listen: port, Listening: func(url string) { listening <- url }})
		if w.Running.Err() != nil {
			err = nil
		}
		w.stop(err)
		w.done <- err
	}()
	select {
	case w.URL = <-listening:
		return w, nil
	case <-w.Running.Done():
		return nil, errors.Join(w.Stop(), ctx.Err())
	}
}

// Stop ends the watch, and gives up what its capture made the servers keep, such as replication slots.
func (w *Watch) Stop() error {
	w.stop(nil)
	err := <-w.done
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	for _, from := range w.Watch.Capture.Sources {
		opened, failed := w.Capturing.Open(ctx, from)
		if failed == nil {
			failed = opened.(source.Database).Release(ctx)
			opened.Close()
		}
		err = errors.Join(err, failed)
	}
	w.Close()
	return err
}
