package lease

import (
	"context"
	"sync"
	"time"
)

// crew is the work that is running in this process. A unit never runs twice at once.
type crew struct {
	work func(context.Context, string)
	rest time.Duration
	// ended is signalled when some work has returned.
	ended chan struct{}

	mu      sync.Mutex
	running map[string]context.CancelFunc
	resting map[string]time.Time // until when
	until   time.Time            // the end of the term, by this process's clock
	lapse   *time.Timer
}

func newCrew(work func(context.Context, string), rest time.Duration) *crew {
	return &crew{work: work, rest: rest, ended: make(chan struct{}, 1), running: map[string]context.CancelFunc{}, resting: map[string]time.Time{}}
}

// extend lets work run until a time. All of it stops then, whatever else this process is waiting for.
func (c *crew) extend(until time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.until = until; c.lapse == nil {
		c.lapse = time.AfterFunc(time.Until(until), func() { c.keep(nil) })
	} else {
		c.lapse.Reset(time.Until(until))
	}
}

// start reports whether the unit is running, which it cannot be once the term is over.
func (c *crew) start(ctx context.Context, unit string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running[unit] != nil || !time.Now().Before(c.until) {
		return c.running[unit] != nil
	}
	ctx, cancel := context.WithCancel(ctx)
	c.running[unit] = cancel
	go func() {
		defer cancel()
		c.work(ctx, unit)
		c.mu.Lock()
		defer c.mu.Unlock()
		if delete(c.running, unit); ctx.Err() == nil {
			c.resting[unit] = time.Now().Add(c.rest)
		}
		select {
		case c.ended <- struct{}{}:
		default:
		}
	}()
	return true
}

// keep asks all work to stop but that of some units.
func (c *crew) keep(units map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for unit, cancel := range c.running {
		if !units[unit] {
			cancel()
		}
	}
}

// state says whether a unit's work has yet to return, and whether it returned by itself a short while ago.
func (c *crew) state(unit string) (running, resting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running[unit] != nil, time.Now().Before(c.resting[unit])
}

func (c *crew) idle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.running) == 0
}
