// Package control gives orders to a capture, from any process, and whether or not it is running.
package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// Control is safe for concurrent use.
type Control struct {
	Capture *spec.Capture
	Bus     bus.Bus
	View    *state.View
	Open    func(context.Context, *spec.Source) (source.Source, error)
}

func refusal(mend, format string, args ...any) error {
	return &fault.Error{Problem: fmt.Sprintf(format, args...), Mend: mend}
}

func (c *Control) source(name string) (*spec.Source, error) {
	if s := c.Capture.Source(name); s != nil {
		return s, nil
	}
	var names []string
	for _, s := range c.Capture.Sources {
		names = append(names, s.Name)
	}
	return nil, refusal(fault.DidYouMean(name, names), "%s has no source %s", c.Capture.File, fault.Quote(name))
}

func needsDatabase(name string) error {
	return refusal("", "source %s is a stream of topics, and this needs a database", name)
}

// with opens a source that is a database.
func (c *Control) with(ctx context.Context, name string, use func(source.Database) error) error {
	s, err := c.source(name)
	if err != nil {
		return err
	}
	if s.Format != "" {
		return needsDatabase(name)
	}
	src, err := c.Open(ctx, s)
	if err == nil {
		defer src.Close()
		err = use(src.(source.Database))
	}
	if _, plain := err.(*fault.Error); err != nil && !plain { //nolint:errorlint // our own refusals name their place
		return fmt.Errorf("source %s: %w", name, err)
	}
	return err
}

// order commits some notes. Of two commands that do so at once, one fails.
func (c *Control) order(ctx context.Context, write func(*bus.Batch) error) error {
	return c.commit(ctx, "orders", write)
}

func (c *Control) commit(ctx context.Context, writer string, write func(*bus.Batch) error) error {
	w, err := c.Bus.Claim(ctx, writer)
	if err != nil {
		return err
	}
	defer w.Close()
	var b bus.Batch
	if err := write(&b); err != nil {
		return err
	}
	if err := w.Commit(ctx, &b); errors.Is(err, bus.ErrFenced) {
		return &fault.Error{Problem: "another process changed the capture at the same moment", Mend: "run this again", Cause: err}
	} else if err != nil {
		return err
	}
	return c.Bus.Sync(ctx)
}

// checkpoint is never nil.
func (c *Control) checkpoint(ctx context.Context, name string) (*state.Checkpoint, error) {
	if err := c.Bus.Sync(ctx); err != nil {
		return nil, err
	}
	return state.Checkpoints.Copy(c.View, name)
}

// mark writes a marker through a source's log, and returns its ID.
func (c *Control) mark(ctx context.Context, name string, m state.Marker) (string, error) {
	at, err := state.Checkpoints.Get(c.View, name)
	if err != nil {
		return "", err
	}
	if at == nil || at.Position == "" || at.Retired {
		return "", refusal("run tieout capture FILE with it in the file, or see tieout capture status FILE", "source %s is not being captured", name)
	}
	m.ID = rand.Text()
	return m.ID, c.with(ctx, name, func(db source.Database) error { return db.Mark(ctx, m.Payload()) })
}

// silence is how long a source may commit nothing before a command gives up on it.
func (c *Control) silence() time.Duration {
	if c.Capture.Leases != nil {
		return 20*c.Capture.Heartbeat + 3*c.Capture.Leases.Term
	}
	return 5*time.Second + 10*c.Capture.Heartbeat
}

// answer waits until a source has reached a marker.
func (c *Control) answer(ctx context.Context, name, marker string) (answer state.Answer, err error) {
	err = c.watch(ctx, name, func(now *state.Checkpoint) (bool, error) {
		i := slices.IndexFunc(now.Answers, func(a state.Answer) bool { return a.Marker == marker })
		if i >= 0 {
			answer = now.Answers[i]
		}
		return i >= 0, nil
	})
	return answer, err
}

// watch waits until a source has done something, for as long as it is making its way there.
func (c *Control) watch(ctx context.Context, name string, done func(*state.Checkpoint) (bool, error)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silent := errors.New("silent")
	timer := time.AfterFunc(c.silence(), func() { cancel(silent) })
	defer timer.Stop()
	last, s := &state.Checkpoint{}, c.Capture.Source(name)
	quiet := s != nil && s.Format != "" // nothing of ours moves its position
	err := c.View.Notes.Await(ctx, func() (bool, error) {
		now, err := state.Checkpoints.Get(c.View, name)
		if now == nil {
			return false, err
		}
		if now.Position != last.Position || now.Changes != last.Changes || quiet && now.Written != last.Written && now.Problem == "" {
			timer.Reset(c.silence())
		}
		last = now
		return done(now)
	})
	if errors.Is(err, silent) {
		if why := last.Problem + last.Waiting; why != "" {
			return refusal("", "source %s is not moving: %s", name, why)
		}
		return refusal("run tieout capture FILE", "no process is capturing source %s", name)
	}
	return err
}

// atOnce is how many sources a command talks to at a time.
const atOnce = 32

// Now writes a marker through each source of some tables. A safe point at or past the result covers
// all that was committed before the call. This machine's clock plays no part.
func (c *Control) Now(ctx context.Context, tables ...*spec.Table) (now int64, err error) {
	if err := c.Bus.Sync(ctx); err != nil {
		return 0, err
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, s := range c.Capture.Sources {
		at, err := state.Checkpoints.Get(c.View, s.Name)
		if err != nil {
			return 0, errors.Join(err, group.Wait())
		}
		if at != nil && at.Retired || !slices.ContainsFunc(tables, func(t *spec.Table) bool { return t.FedBy(s.Name) }) {
			continue
		}
		group.Go(func() error {
			ping := c.ping
			if s.Format != "" {
				ping = c.outwait
			}
			at, err := ping(ctx, s.Name)
			mu.Lock()
			defer mu.Unlock()
			now = max(now, at)
			return err
		})
	}
	err = group.Wait()
	return now, err
}

func (c *Control) ping(ctx context.Context, name string) (int64, error) {
	marker, err := c.mark(ctx, name, state.Marker{Act: state.Ping})
	if err != nil {
		return 0, err
	}
	answer, err := c.answer(ctx, name, marker)
	return answer.Time, err
}

// outwait stands in for a marker in other people's topics, which take none. The second new checkpoint was begun after
// the call, so it has a later moment by the clock that the source's lateness is measured on. Once the source
// is through that, and has moved since, it has handed over all that came before, and timed it no later than its clock.
func (c *Control) outwait(ctx context.Context, name string) (now int64, err error) {
	last, err := state.Checkpoints.Copy(c.View, name)
	if err != nil {
		return 0, err
	}
	var seen int
	var after int64
	err = c.watch(ctx, name, func(at *state.Checkpoint) (bool, error) {
		if at.Written != last.Written {
			if seen++; seen == 2 {
				after = max(at.Written, at.Safe+1)
			}
		}
		last, now = at, at.Clock
		return seen >= 2 && at.Safe >= after, nil
	})
	return now, err
}

// Snapshot has every shard of some tables read again.
func (c *Control) Snapshot(ctx context.Context, tables []string) error {
	return c.order(ctx, func(b *bus.Batch) error {
		sources, err := state.Checkpoints.All(c.View)
		if err != nil {
			return err
		}
		for _, table := range tables {
			last, err := state.Reloads.Copy(c.View, table)
			if err != nil {
				return err
			}
			order := &state.Order{ID: rand.Text()}
			for _, at := range sources { // one that has yet to obey the last order will see only this
				if !at.Retired && slices.Contains(at.Tables, table) && at.Reloaded[table] != last.ID {
					order.After = last.After
				}
			}
			state.Reloads.Put(b, table, order)
		}
		return nil
	})
}

// Resync has a source give up its position, truncate its shards for consumers, and start afresh.
func (c *Control) Resync(ctx context.Context, name string) error {
	if _, err := c.source(name); err != nil {
		return err
	}
	return c.order(ctx, func(b *bus.Batch) error {
		state.Resyncs.Put(b, name, &state.Order{ID: rand.Text()})
		return nil
	})
}
