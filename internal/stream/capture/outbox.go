package capture

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/state"
)

const (
	// batchBytes of changes make the log wait for the bus.
	batchBytes = 2 << 20
	// Changes gather between commits that are not full, for a share of the heartbeat, but not for longer than longestGap.
	commitsPerBeat = 12
	longestGap     = 250 * time.Millisecond
)

// outbox is what has happened since the committer last took a batch.
type outbox struct {
	batch   bus.Batch
	bytes   []byte // of the batch's records
	index   index.Recorder
	holding bool // the shards have changed
	hurried bool // somebody waits for the commit

	taken, committed int // batches
}

// change makes a change to the runner's state, and has it committed soon.
func (r *runner) change(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
	r.nudge()
}

func (r *runner) nudge() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// wait is called with the lock, and gives it up while something is so.
func (r *runner) wait(ctx context.Context, while func() bool) error {
	defer context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.moved.Broadcast()
	})()
	for while() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.moved.Wait()
	}
	return nil
}

func (r *runner) blocked() bool { return r.paused || len(r.out.bytes) >= batchBytes }

// room is called with the lock, and returns once changes may be published.
func (r *runner) room(ctx context.Context) error {
	if !r.blocked() {
		return nil
	}
	r.nudge()
	return r.wait(ctx, r.blocked)
}

// flush returns once all that has happened is committed.
func (r *runner) flush(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.out.taken + 1
	r.out.hurried = true
	r.nudge()
	return r.wait(ctx, func() bool { return r.out.committed < next })
}

// publish is called with the lock. It times a change as the transaction is timed.
func (r *runner) publish(c *change.Change, partition int32, order bus.Order) {
	o, t := &r.out, &r.txn
	c.Time, c.Seq, c.Committed, c.Txn, c.Position = t.time, t.seq, t.Committed, t.ID, t.Position
	t.seq++
	r.at.Changes++
	start := len(o.bytes)
	o.bytes = c.Identity(o.bytes)
	middle := len(o.bytes)
	o.bytes = c.AppendStored(o.bytes)
	end := len(o.bytes)
	o.batch.Records = append(o.batch.Records, bus.Record{
		Stream: c.Schema.Table, Partition: partition, Order: order, Time: c.Time, Key: o.bytes[start:middle:middle], Value: o.bytes[middle:end:end],
	})
	o.index.Add(c, o.bytes[middle:end])
}

// commitAll commits one batch while the next fills. It does so now and then with nothing new,
// by which a process learns that it has been fenced, and people that the source has one.
func (r *runner) commitAll(ctx context.Context) error {
	idle := time.NewTimer(0)
	defer idle.Stop()
	var spare outbox
	for last := (time.Time{}); ; last = time.Now() {
		select {
		case <-r.wake:
		case <-idle.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		r.gather(ctx, last.Add(min(longestGap, r.Capture.Heartbeat/commitsPerBeat)))
		if err := r.commit(ctx, &spare); err != nil {
			return err
		}
		idle.Reset(2 * r.Capture.Heartbeat)
	}
}

// gather waits until a moment, unless the batch fills or somebody waits for it.
func (r *runner) gather(ctx context.Context, until time.Time) {
	for time.Now().Before(until) && ctx.Err() == nil {
		r.mu.Lock()
		due := r.out.hurried || len(r.out.bytes) >= batchBytes
		r.mu.Unlock()
		if due {
			return
		}
		time.Sleep(min(time.Until(until), 2*time.Millisecond))
	}
}

// commit swaps the outbox's storage with that of spare.
func (r *runner) commit(ctx context.Context, spare *outbox) error {
	routes, err := state.Routing.Get(r.View, "")
	if err != nil {
		return err
	}
	r.mu.Lock()
	select {
	case <-r.wake:
	default:
	}
	r.reroute(routes)
	o := &r.out
	spare.batch, o.batch = o.batch, bus.Batch{Records: spare.batch.Records[:0]}
	spare.bytes, o.bytes = o.bytes, spare.bytes[:0]
	b := &spare.batch
	b.Records = o.index.Drain(b.Records)
	r.checkpoint(b)
	position, session := r.at.Position, r.session
	o.taken, o.holding, o.hurried = o.taken+1, false, false
	r.moved.Broadcast()
	r.mu.Unlock()

	if err := r.writer.Commit(ctx, b); err != nil {
		return err
	}
	if len(spare.bytes) == 0 { // most sources are quiet most of the time
		spare.bytes, b.Records = nil, nil
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	o.committed++
	r.moved.Broadcast()
	if session != nil && session == r.session {
		session.source.Ack(position)
		session.acknowledged = position
	}
	return nil
}

// checkpoint adds the state to a batch.
func (r *runner) checkpoint(b *bus.Batch) {
	r.notePartial()
	if r.out.holding {
		if r.listed {
			r.at.Loading = r.loading()
		}
		state.Holdings.Put(b, r.spec.Name, r.holding)
	}
	r.at.Written = time.Now().UnixMicro()
	state.Checkpoints.Put(b, r.spec.Name, r.at)
}

func (r *runner) loading() []string {
	tables := map[string]bool{}
	for s := range r.allShards {
		if s.due() && s.Snapshot.Hold {
			tables[s.Table] = true
		}
	}
	return slices.Sorted(maps.Keys(tables))
}

// reroute is called as a batch is taken. If a route is draining, that batch is the source's last on it, and says so.
func (r *runner) reroute(routes *state.Routes) {
	if routes == r.routes && !r.paused || routes == nil {
		return
	}
	r.routes, r.paused, r.at.Drained = routes, false, nil
	for _, table := range r.at.Tables {
		if route := (*routes)[table]; route.Draining {
			r.paused = true
			put(&r.at.Drained, table, route.Generation)
		}
	}
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
