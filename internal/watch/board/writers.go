package board

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/state"
)

// A bus remembers each writer's name for good, so all who leave orders share a few.
const (
	sharedWriters = 16
	// On Kafka, a claim that loses a race is not always told so. Other errors are therefore tried again too, but less often.
	mostTries, mostFailures = 16, 3
	keptReceipts            = 32
)

// receipts are by shared writer.
const receipts state.Note[receipt] = "receipt/"

// receipt names a writer's last commits. One that fails may yet have taken effect, and its orders may have been done and removed since.
type receipt struct {
	Commits int64    `json:"commits"`
	Last    []string `json:"last"`
}

// errUntold is for a commit whose receipt would have been dropped by now.
var errUntold = errors.New("so many others gave orders at the same moment that it cannot be told whether these were left; look at what they are for, and give them again if need be")

// sharedCommit is a batch on its way. With an ID, it takes effect once at most.
type sharedCommit struct {
	*bus.Batch
	id     string
	writer string
	// doubted is the receipt as it was before a try that may have taken effect.
	doubted *receipt
}

func (b *Board) commitShared(ctx context.Context, batch *bus.Batch, id string) error {
	c := sharedCommit{Batch: batch, id: id}
	for tries, failures, pause := 1, 0, 4*time.Millisecond; ; tries, pause = tries+1, min(2*pause, time.Second) {
		if c.doubted == nil { // only a new claim of the same writer settles a doubt
			c.writer = fmt.Sprint("order/", rand.N(sharedWriters))
		}
		err := c.try(ctx, b)
		if !errors.Is(err, bus.ErrFenced) {
			failures++
		}
		if err == nil || errors.Is(err, errUntold) || tries == mostTries || failures == mostFailures {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return err
		}
	}
}

func (c *sharedCommit) try(ctx context.Context, b *Board) error {
	w, err := b.claim(ctx, c.writer)
	if err != nil {
		return err
	}
	defer w.Close()
	if c.id != "" {
		was, err := receipts.Copy(b.View, c.writer)
		switch {
		case err != nil, slices.Contains(was.Last, c.id):
			return err
		case c.doubted != nil && was.Commits-c.doubted.Commits > keptReceipts:
			return errUntold
		}
		last := append(was.Last, c.id)
		receipts.Put(c.Batch, c.writer, &receipt{was.Commits + 1, last[max(len(last)-keptReceipts, 0):]})
		c.doubted = was
	}
	return w.Commit(ctx, c.Batch)
}
