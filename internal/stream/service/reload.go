package service

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/tieout/tieout/internal/stream/spec"
)

// Reloading runs a capture, and at each SIGHUP runs it anew as its file then is.
func Reloading(ctx context.Context, c *spec.Capture, log *slog.Logger, run func(context.Context, *spec.Capture) error) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	return reloading(ctx, c, log, hangups, run)
}

func reloading(ctx context.Context, c *spec.Capture, log *slog.Logger, asked <-chan os.Signal, run func(context.Context, *spec.Capture) error) error {
	for {
		running, stop := context.WithCancel(ctx)
		next := make(chan *spec.Capture, 1)
		go func() {
			defer stop()
			next <- awaitFile(running, c, log, asked)
		}()
		err := run(running, c)
		stop()
		if c = <-next; c == nil {
			return err
		}
	}
}

// awaitFile returns the next good file that it is asked to read, or nil at the end of the context.
func awaitFile(ctx context.Context, was *spec.Capture, log *slog.Logger, asked <-chan os.Signal) *spec.Capture {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-asked:
		}
		switch c, err := spec.Load(was.File); {
		case err != nil:
			log.Error("the file has a mistake, so the last one stays in force", "cause", err)
		case c.Name != was.Name || c.State != was.State || (c.Kafka == nil) != (was.Kafka == nil):
			log.Error("the file now describes another capture, so the last one stays in force", "mend", "keep name:, state: and the use of kafka: as they were, or restart")
		default:
			log.Info("the file has been read again")
			return c
		}
	}
}
