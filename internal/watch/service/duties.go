package service

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/board"
)

// The pauses between a duty's tries. One that still commits after steady is well again.
const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 5 * time.Second
	steady        = 5 * time.Second
)

// lead does every duty until the context ends.
func (s *Service) lead(ctx context.Context) {
	var running sync.WaitGroup
	present := []string{"rounds"}
	for _, p := range s.Parts {
		for _, d := range p.Duties {
			present = append(present, d.Name)
			running.Go(func() { s.persist(ctx, d) })
		}
	}
	// A duty sees to the names below its own, as alerts does for its channels.
	isPresent := func(trouble string) bool {
		return slices.ContainsFunc(present, func(name string) bool { return trouble == name || strings.HasPrefix(trouble, name+"/") })
	}
	for s.KeepTroubles(ctx, isPresent) != nil && rest(ctx, longestPause) {
	}
	running.Wait()
}

func rest(ctx context.Context, pause time.Duration) (goOn bool) {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *Service) persist(ctx context.Context, d board.Duty) {
	var lasted time.Duration // the last try, if it never got well
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		wasWell, err := s.try(ctx, d, steady+2*lasted)
		if ctx.Err() != nil || err == nil {
			return
		}
		if lasted = time.Since(began); wasWell == byCommit {
			lasted, pause = 0, shortestPause
		}
		if errors.Is(err, bus.ErrFenced) {
			pause = longestPause // time enough to learn that another process leads
		} else {
			s.NoteTrouble(ctx, d.Name, err)
		}
		if !rest(ctx, pause) {
			return
		}
	}
}

// proof is how a try has shown that it is well. Time alone is none, since a try may take long to fail.
type proof int

const (
	none proof = iota
	// byLasting is for a duty with nothing to do: it committed at its start, and has far outlasted the try that failed.
	byLasting
	byCommit
)

// try runs a duty once, and withdraws its trouble when it is well.
func (s *Service) try(ctx context.Context, d board.Duty, outlast time.Duration) (well proof, err error) {
	commits, done := make(chan struct{}, 1), make(chan error, 1)
	b := s.Observed(func() {
		select {
		case commits <- struct{}{}:
		default:
		}
	})
	go func() { done <- d.Run(ctx, b) }()
	began := time.Now()
	var outlasted <-chan time.Time
	for well != byCommit {
		select {
		case err := <-done:
			return well, err
		case <-outlasted:
			well = byLasting
		case <-commits:
			if outlasted = time.After(outlast - time.Since(began)); time.Since(began) >= steady {
				well = byCommit
			}
		}
		if well != none {
			s.NoteTrouble(ctx, d.Name, nil)
		}
	}
	for { // in case the withdrawal failed
		select {
		case err := <-done:
			return well, err
		case <-commits:
			s.NoteTrouble(ctx, d.Name, nil)
		}
	}
}
