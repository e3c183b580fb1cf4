package jobs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// The bounds on heavy work that a request waits for, such as verifying a result. It has its own, so that no run holds it up.
const (
	turnsAtOnce = 2
	turnMemory  = 48 << 20
	mostWaiting = 32
	longestWait = time.Minute
)

// ErrBusy says that there was no turn to be had.
var ErrBusy = errors.New("the server is busy")

// InTurn does heavy work for a request, as soon as few enough others are at theirs.
func (r *Runner) InTurn(ctx context.Context, work func(Budget) error) error {
	scratch, err := r.Scratch()
	if err == nil {
		err = r.awaitTurn(ctx)
	}
	if err != nil {
		return err
	}
	defer func() { <-r.turns }()
	return work(Budget{Memory: turnMemory, Workers: 1, Scratch: scratch})
}

func (r *Runner) awaitTurn(ctx context.Context) error {
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) > mostWaiting {
		return ErrBusy
	}
	select {
	case r.turns <- struct{}{}:
		return nil
	case <-time.After(longestWait):
		return ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Scratch returns the folder of every Budget. It is beside the books, since the system's may be in memory.
func (r *Runner) Scratch() (string, error) {
	folder, err := r.books.Folder()
	if err != nil {
		return "", err
	}
	folder = filepath.Join(folder, "job-scratch")
	return folder, os.MkdirAll(folder, 0o700)
}
