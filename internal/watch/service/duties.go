package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
)

// The pauses between a duty's tries. One that has run for steady is taken to be well again.
const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 5 * time.Second
	steady        = 5 * time.Second
)

// lead does every duty until the context ends.
func (s *Service) lead(ctx context.Context) {
	var running sync.WaitGroup
	for _, p := range s.Parts {
		for _, d := range p.Duties {
			running.Go(func() { s.persist(ctx, d) })
		}
	}
	running.Wait()
}

func (s *Service) persist(ctx context.Context, d board.Duty) {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		done := make(chan error, 1)
		go func() { done <- d.Run(ctx, s.Board) }()
		var err error
		select {
		case err = <-done:
		case <-time.After(steady):
			s.NoteTrouble(ctx, d.Name, nil)
			err, pause = <-done, shortestPause
		}
		if ctx.Err() != nil || err == nil {
			return
		}
		if errors.Is(err, bus.ErrFenced) {
			pause = longestPause // time enough to learn that another process leads
		} else {
			s.NoteTrouble(ctx, d.Name, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
