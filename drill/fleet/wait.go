//go:build integration

package fleet

import (
	"context"
	"fmt"
	"time"
)

// Patience is the longest wait for anything that should follow a fault.
const Patience = 90 * time.Second

// Pause returns early with the context's cause.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Await asks until the answer is nil, and gives the last one if patience runs out.
func Await(ctx context.Context, every time.Duration, ask func() error) error {
	for deadline := time.Now().Add(Patience); ; {
		err := ask()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %v, %w", Patience, err)
		}
		if err := Pause(ctx, every); err != nil {
			return err
		}
	}
}
