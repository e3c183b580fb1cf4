package warehouse

import (
	"context"
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/board"
)

// patience is for one step of the work, and not for a whole load, which may rightly take days.
type patience struct {
	// slowAfter is when a wait is shown as a trouble.
	slowAfter time.Duration
	// firstLimit is when it is given up. That doubles each time until a load succeeds, in case the step was only long.
	firstLimit time.Duration
}

var usualPatience = patience{30 * time.Second, time.Hour}

// parting is how long a loader that has been cut off is waited for. MySQL's driver cannot interrupt a commit.
const parting = 5 * time.Second

// vigil times a loader's waits for its warehouse.
type vigil struct {
	// steps has what the loader begins to wait for, and "" when that has succeeded.
	steps chan string
	ended <-chan struct{}
}

// The steps that are treated apart.
const (
	connecting = "a new connection"
	loading    = "a load"
)

func (v *vigil) tell(step string) {
	select {
	case v.steps <- step:
	case <-v.ended:
	}
}

// await does a step.
func (v *vigil) await(step string, do func() error) error {
	v.tell(step)
	err := do()
	if err == nil {
		v.tell("")
	}
	return err
}

// attend runs a loader, shows a long wait as a trouble, and ends one that lasts too long. The next owner's claim ends that session.
func (t *target) attend(ctx context.Context, b *board.Board, load func(context.Context, *board.Board, *vigil) error) error {
	working, cutOff := context.WithCancel(ctx)
	defer cutOff()
	v, done := &vigil{make(chan string), working.Done()}, make(chan error, 1)
	go func() { done <- load(working, b, v) }()

	var step string
	var began time.Time
	var slow <-chan time.Time
	var cause error
	for isShown := false; cause == nil; {
		select {
		case err := <-done:
			return err
		case <-ctx.Done():
			cause = context.Cause(ctx)
		case next := <-v.steps:
			if step == loading && next == "" {
				t.givenUp.Store(0)
			}
			if step, began, slow = next, time.Now(), nil; step != "" {
				slow = time.After(t.slowAfter)
			}
			if isShown {
				b.NoteTrouble(ctx, t.duty(), nil)
				left, _ := board.Duties.Get(b.View, t.duty()) // it is still there if the bus has failed
				isShown = left != nil
			}
		case <-slow:
			if step == connecting && t.File == "" { // only a file may take long to open
				cause = t.unanswered(step, t.slowAfter, "so that was given up")
				break
			}
			limit := t.firstLimit << t.givenUp.Load()
			if time.Since(began) >= limit {
				t.givenUp.Add(1)
				cause = t.unanswered(step, limit, "so that was given up")
				break
			}
			// It is noted again and again, since the duty's last commit may have it withdrawn.
			b.NoteTrouble(ctx, t.duty(), t.unanswered(step, t.slowAfter, fmt.Sprintf("and is given %v", limit)))
			isShown, slow = true, time.After(t.slowAfter)
		}
	}
	cutOff()
	var abandon <-chan time.Time
	if t.File == "" { // a file's owner is always ended, and must be before there is another
		abandon = time.After(parting)
	}
	select {
	case err := <-done:
		b.Log.Debug("a loader has been cut off", "warehouse", t.Name, "cause", err)
	case <-abandon:
	}
	return cause
}

func (t *target) unanswered(step string, waited time.Duration, outcome string) error {
	return &fault.Error{
		Problem: fmt.Sprintf("warehouse %s has not answered %s for %v, %s", t.Name, step, waited, outcome),
		Mend:    "look for a session that holds a lock on its tables, and check the server and any proxy before it",
	}
}
