package compare

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/feed"
	"github.com/tieout/tieout/internal/stream/sink"
)

const (
	// stillLooks is how many looks in a row must find the same difference, and mostLooks when to give up.
	stillLooks, mostLooks = 3, 6
	// rowsAtOnce is how many whole rows are asked for together.
	rowsAtOnce = 500
	pollEvery  = 50 * time.Millisecond
)

// sighting is what one side holds under an identity.
type sighting struct {
	rows   int
	digest change.Row
}

func (s sighting) same(other sighting) bool {
	return s.rows == other.rows && bytes.Equal(s.digest, other.digest)
}

// suspect is a row that may differ.
type suspect struct {
	identity   change.Row
	live, copy sighting
	// still counts the looks in a row that found both sides as they are, and since is the time of the first.
	still int
	since int64
}

func (s *suspect) equal() bool   { return s.live.rows <= 1 && s.live.same(s.copy) }
func (s *suspect) settled() bool { return s.still >= stillLooks }

// confirm returns the suspects that are never seen to be equal.
func (c *comparison) confirm(ctx context.Context, suspects []*suspect) ([]*suspect, error) {
	for _, s := range suspects {
		s.still = 0
	}
	open := slices.Clone(suspects)
	for look := 0; look < mostLooks && len(open) > 0; look++ {
		now, err := c.catchUp(ctx)
		if err == nil {
			err = c.look(ctx, open, now)
		}
		if err != nil {
			return nil, err
		}
		if open = slices.DeleteFunc(open, func(s *suspect) bool { return s.equal() || s.settled() }); c.report.Behind {
			break
		}
	}
	differing := slices.DeleteFunc(slices.Clone(suspects), (*suspect).equal)
	return differing, c.unsettleChanged(ctx, differing)
}

// catchUp waits until the copy has all that is committed by now, and returns that time.
// A copy that has once failed to is not waited for again.
func (c *comparison) catchUp(ctx context.Context) (now int64, err error) {
	if c.report.Behind {
		return 0, nil
	}
	err = c.patiently(ctx, func(ctx context.Context) (err error) {
		if now, err = c.Live.Now(ctx); err != nil {
			return err
		}
		for {
			if safe, err := c.copy.Safe(ctx, c.schema.Table); err != nil || safe >= now {
				return err
			}
			select {
			case <-time.After(pollEvery):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	return now, err
}

// patiently notes in the report that a wait was too long, and that is then no error.
func (c *comparison) patiently(ctx context.Context, wait func(context.Context) error) error {
	tooLong := errors.New("the copy is behind")
	ctx, cancel := context.WithTimeoutCause(ctx, c.Patience, tooLong)
	defer cancel()
	err := wait(ctx)
	if err != nil && errors.Is(context.Cause(ctx), tooLong) {
		c.report.Behind = true
		return nil
	}
	return err
}

// places finds suspects by the rows that either side gives.
type places struct {
	schema         *change.Schema
	byName         map[string]int
	identity, name change.Row
}

func placesOf(schema *change.Schema, suspects []*suspect) *places {
	p := &places{schema: schema, byName: make(map[string]int, len(suspects))}
	for i, s := range suspects {
		p.byName[string(appendName(p.name[:0], schema, s.identity))] = i
	}
	return p
}

func (p *places) of(c *change.Change) (int, bool) {
	// A change from before the key was altered is of no row that can be named now.
	if len(c.Schema.Key) != len(p.schema.Key) || c.Schema.Namespaced != p.schema.Namespaced {
		return 0, false
	}
	p.identity = c.Identity(p.identity[:0])
	p.name = appendName(p.name[:0], p.schema, p.identity)
	at, ok := p.byName[string(p.name)]
	return at, ok
}

func identitiesOf(suspects []*suspect) []change.Row {
	identities := make([]change.Row, len(suspects))
	for i, s := range suspects {
		identities[i] = s.identity
	}
	return identities
}

// look reads some suspects on both sides, once the copy is complete up to now.
func (c *comparison) look(ctx context.Context, suspects []*suspect, now int64) error {
	finder, finds := c.copy.(sink.Finder)
	step := len(suspects)
	if finds {
		step = rowsAtOnce // the closer together a row's two readings are, the likelier they agree
	}
	for some := range slices.Chunk(suspects, step) {
		places, identities := placesOf(c.schema, some), identitiesOf(some)
		live, copied := make([]sighting, len(some)), make([]sighting, len(some))
		note := func(in []sighting, row *change.Change) {
			if at, ok := places.of(row); ok {
				// Of several rows the least is kept, so their order does not count.
				if digest := appendDigest(nil, c.schema, row.After); in[at].rows == 0 || bytes.Compare(digest, in[at].digest) < 0 {
					in[at].digest = digest
				}
				in[at].rows++
			}
		}
		for wanted := range slices.Chunk(identities, rowsAtOnce) {
			rows, err := c.Live.Lookup(ctx, wanted)
			if err != nil {
				return err
			}
			for i := range rows {
				note(live, &rows[i])
			}
		}
		var err error
		if visit := func(row *change.Change) error { note(copied, row); return nil }; finds {
			err = finder.Find(ctx, c.schema, identities, visit)
		} else {
			err = c.copy.Scan(ctx, c.schema, visit)
		}
		if err != nil {
			return err
		}
		for i, s := range some {
			if s.still == 0 || !s.live.same(live[i]) || !s.copy.same(copied[i]) {
				s.live, s.copy, s.still, s.since = live[i], copied[i], 0, now
			}
			if !c.report.Behind {
				s.still++
			}
		}
	}
	return nil
}

// unsettleChanged asks the feed which suspects changed while they seemed to stand still. Any other was
// the same in the live table from before its first look to after its last, and the copy had caught up with that.
func (c *comparison) unsettleChanged(ctx context.Context, suspects []*suspect) error {
	suspects = slices.DeleteFunc(slices.Clone(suspects), func(s *suspect) bool { return !s.settled() })
	if c.Bus == nil || len(suspects) == 0 {
		return nil
	}
	places, since, heard := placesOf(c.schema, suspects), suspects[0].since, false
	for _, s := range suspects {
		since = min(since, s.since)
	}
	err := c.patiently(ctx, func(ctx context.Context) error {
		now, err := c.Live.Now(ctx)
		if err != nil {
			return err
		}
		f, err := feed.Open(ctx, c.Bus, bus.Start{Streams: []string{c.schema.Table}, Since: since + 1})
		if err != nil {
			return err
		}
		defer f.Close()
		for !heard {
			b, err := f.Next(ctx)
			if err != nil {
				return err
			}
			for i := range b.Changes {
				var touched []*suspect
				if b.Changes[i].Op == change.Truncate {
					touched = suspects
				} else if at, ok := places.of(&b.Changes[i]); ok {
					touched = suspects[at : at+1]
				}
				for _, s := range touched {
					if b.Changes[i].Time > s.since {
						s.still = 0
					}
				}
			}
			heard = b.Safe[c.schema.Table] >= now
		}
		return nil
	})
	for i := 0; i < len(suspects) && !heard; i++ {
		suspects[i].still = 0
	}
	return err
}
