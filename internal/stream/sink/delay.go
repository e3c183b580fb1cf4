package sink

import (
	"context"
	"sync"
	"time"
)

// Delay has a sink store what it has gathered in good time, even if no batch follows, as when a shard stalls.
// The sink does all its work through Do, so that the two never overlap.
type Delay struct {
	store  func(context.Context) error
	life   context.Context
	end    context.CancelFunc
	mu     sync.Mutex
	timer  *time.Timer
	failed error
}

// NewDelay takes what stores the gathered changes.
func NewDelay(store func(context.Context) error) *Delay {
	d := &Delay{store: store}
	d.life, d.end = context.WithCancel(context.Background())
	return d
}

// Do does some work, unless earlier work has failed, and then it returns that error.
func (d *Delay) Do(work func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failed == nil {
		d.failed = work()
	}
	return d.failed
}

// After, within Do, sees that the store comes no later than a wait, or than one that is running.
func (d *Delay) After(wait time.Duration) {
	if d.timer != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(wait, func() {
		_ = d.Do(func() error { // the next batch hears of an error
			if d.timer != timer {
				return nil
			}
			return d.Now(d.life)
		})
	})
	d.timer = timer
}

// Cancel, within Do, says that nothing waits any more.
func (d *Delay) Cancel() {
	if d.timer != nil {
		d.timer.Stop()
		d.timer = nil
	}
}

// Now, within Do, stores at once.
func (d *Delay) Now(ctx context.Context) error {
	d.Cancel()
	return d.store(ctx)
}

// Close stores what is waiting, if that can be done within some time. The next owner is sent it otherwise.
func (d *Delay) Close(patience time.Duration) {
	defer d.end()
	defer time.AfterFunc(patience, d.end).Stop()
	_ = d.Do(func() error {
		if d.timer != nil {
			_ = d.Now(d.life)
		}
		return context.Canceled
	})
}
