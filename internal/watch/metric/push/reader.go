package push

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/job"
)

const starting = "its rows have yet to come; tieout watch status says what the watch is waiting for"

const (
	// lookBack is how much of the streams a process reads when it starts, so that the clients of an earlier one can resume.
	lookBack   = 5 * time.Minute
	retryPause = time.Second
)

// follow keeps the views current until the context ends.
func (h *hub) follow(ctx context.Context) {
	for ctx.Err() == nil {
		err := h.followAfresh(ctx)
		if ctx.Err() == nil {
			h.Log.Warn("the metrics are being read anew", "cause", err)
		}
		pause(ctx, retryPause)
	}
}

// followAfresh needs nothing of the streams' beginnings, which may have expired: it has the jobs state their rows again.
func (h *hub) followAfresh(ctx context.Context) error {
	var admitting sync.WaitGroup
	defer admitting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	f, from, err := h.subscribe(ctx)
	if err != nil {
		return err
	}
	turns := map[*view]int{}
	for _, v := range h.views {
		turns[v] = v.withdraw(starting)
	}
	admitting.Go(func() { h.admit(ctx, turns) })
	for {
		from.Position = f.Position()
		batch, err := f.Next(ctx)
		if err != nil {
			f.Close()
			if f, err = h.reopen(ctx, from, err); err != nil {
				return err
			}
			continue
		}
		h.take(batch)
		for v, groups := h.shed(); v != nil; v, groups = h.shed() {
			admitting.Go(func() { h.admitSmaller(ctx, v, groups) })
		}
		h.noteMoved()
	}
}

func (h *hub) subscribe(ctx context.Context) (f *feed.Feed, from bus.Start, err error) {
	for _, v := range h.views {
		from.Streams = append(from.Streams, v.Name)
	}
	if err := h.Bus.Sync(ctx); err != nil {
		return nil, from, err
	}
	progress, err := board.Progressed.Copy(h.View, "")
	if err != nil {
		return nil, from, err
	}
	for _, from.Since = range []int64{max(progress.Through-lookBack.Microseconds(), bus.Beginning), bus.Oldest} {
		if f, err = feed.Open(ctx, h.Bus, from); !errors.Is(err, bus.ErrExpired) {
			break
		}
	}
	return f, from, err
}

// reopen goes on from a position after a failure, as long as the bus has what follows it.
func (h *hub) reopen(ctx context.Context, from bus.Start, cause error) (*feed.Feed, error) {
	for ctx.Err() == nil && !errors.Is(cause, bus.ErrExpired) {
		h.Log.Warn("interrupted, and trying again", "work", "serving metrics", "cause", cause)
		pause(ctx, retryPause)
		f, err := feed.Open(ctx, h.Bus, from)
		if cause = err; err == nil {
			return f, nil
		}
	}
	return nil, cause
}

// take moves the views to a batch's safe points. The batch may go on past them, into a later round.
func (h *hub) take(b *feed.Batch) {
	stage := func(areSafe bool) {
		for i := range b.Changes {
			c := &b.Changes[i]
			if v := h.named[c.Schema.Table]; v != nil && c.Time <= b.Safe[v.Name] == areSafe {
				v.stage(c)
			}
		}
	}
	stage(true)
	for name, through := range b.Safe {
		h.named[name].seal(through)
	}
	stage(false)
}

// admit has the views' rows stated again, and serves each from the first safe point after that.
func (h *hub) admit(ctx context.Context, turns map[*view]int) {
	for ; ctx.Err() == nil; pause(ctx, retryPause) {
		err := h.restate(ctx, turns)
		if h.noteMoved(); err == nil || ctx.Err() != nil {
			return
		}
		h.Log.Warn("interrupted, and trying again", "work", "asking for the metrics' rows", "cause", err)
	}
}

func (h *hub) restate(ctx context.Context, turns map[*view]int) error {
	var orders []job.Order
	for v := range turns {
		orders = append(orders, job.Order{Job: v.Job, Act: job.Restate})
	}
	if err := h.Give(ctx, orders...); err != nil {
		return err
	}
	progress, err := board.Progressed.Copy(h.View, "")
	if err != nil {
		return err
	}
	for v, turn := range turns {
		table, err := board.Tables.Copy(h.View, v.Name)
		if err != nil {
			return err
		}
		schema, err := h.View.Schema(table.Schema)
		if schema == nil {
			return errors.Join(err, fmt.Errorf("the columns of %s have not been published", v.Name))
		}
		v.open(turn, opening{progress.Emitted, schema})
	}
	return nil
}

// shed gives up the largest view, if there is not room for all. It returns that, and how many groups it had.
func (h *hub) shed() (largest *view, groups int) {
	all, most := 0, 0
	for _, v := range h.views {
		bytes, rows := v.size()
		if all += bytes; bytes > most {
			largest, most, groups = v, bytes, rows
		}
	}
	if all <= h.tableBytes {
		return nil, 0
	}
	why := fmt.Sprintf("it has %d groups or more, and a process serves %d MiB of metrics at most; group it more coarsely, or read it from a warehouse, where it is still kept current", groups, h.tableBytes>>20)
	h.Log.Warn("a metric is too large to serve", "metric", largest.Name, "cause", why)
	largest.withdraw(why)
	return largest, groups
}

// admitSmaller tries a view again once it has well under the groups that were too many.
func (h *hub) admitSmaller(ctx context.Context, v *view, tooMany int) {
	pause(ctx, h.patience)
	err := h.Bus.Notes().Await(ctx, func() (bool, error) {
		progress, _ := board.Progressed.Get(h.View, "") // one that cannot be read is waited out
		if progress == nil {
			return false, nil
		}
		groups, known := progress.Figures[v.Job]["groups"]
		return known && groups < int64(tooMany)*3/4, nil
	})
	if err == nil {
		h.admit(ctx, map[*view]int{v: v.withdraw(starting)})
	}
}
