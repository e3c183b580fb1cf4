package capture

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/state"
)

func (s *session) Row(t *source.Table, before, after change.Row) error {
	if t != s.last {
		s.last, s.lastShards = t, s.shardsOf(t.Name)
	}
	for _, to := range s.lastShards {
		if err := s.row(to, t, before, after); err != nil {
			return err
		}
	}
	return nil
}

// image is one side of a change.
type image struct {
	row, key  change.Row // empty if there is none, or it is not published
	namespace string
	departed  bool
}

func (s *session) image(to *shardState, physical change.Row, rowBuf, keyBuf *change.Row) (im image, err error) {
	if len(physical) == 0 {
		return im, nil
	}
	standing, namespace, err := to.rules.Place(physical)
	if err != nil {
		return im, err
	}
	row := to.shape.Project(rowBuf, physical)
	key, err := to.shape.Key(keyBuf, to.origin, row)
	if err != nil {
		return im, err
	}
	s.snapshots.touch(to, key)
	if standing != shard.Here {
		return image{departed: standing == shard.Departed}, nil
	}
	return image{row: row, key: key, namespace: namespace}, nil
}

func (s *session) row(to *shardState, t *source.Table, physicalBefore, physicalAfter change.Row) error {
	if s.repeats(to) || to.Left {
		s.mu.Lock()
		s.count(to)
		s.mu.Unlock()
		return nil
	}
	if to.shape == nil || to.shape.Physical != t {
		if err := s.reshape(to, t); err != nil {
			return err
		}
	}
	before, err := s.image(to, physicalBefore, &s.before, &s.oldKey)
	if err != nil {
		return err
	}
	after, err := s.image(to, physicalAfter, &s.after, &s.key)
	if err != nil {
		return err
	}
	if err := fits(to, &before, &after); err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.room(s.ctx); err != nil {
		return err
	}
	if err := s.route(to); err != nil {
		return err
	}
	s.count(to)
	if to.Emptied && len(after.row) > 0 {
		to.Emptied, s.out.holding = false, true
	}
	if after.departed {
		s.stray(to)
	}
	c := change.Change{Schema: to.shape.Schema, Origin: to.origin}
	from, into := s.partition(to, &before), s.partition(to, &after)
	same := into >= 0 && before.namespace == after.namespace && bytes.Equal(before.key, after.key)
	if same && from == into {
		c.Op, c.Namespace, c.Key, c.Before, c.After = change.Update, after.namespace, after.key, before.row, after.row
		s.publish(&c, into, bus.Free)
		return nil
	}
	order := bus.Free
	if from >= 0 {
		c.Op, c.Namespace, c.Key, c.Before = change.Delete, before.namespace, before.key, before.row
		if to.roams && !same {
			s.publish(&c, from, bus.Barrier) // the key may come back in any partition
		} else if s.publish(&c, from, bus.Free); from != into {
			order = bus.Follows
		}
	}
	if into >= 0 {
		c.Op, c.Namespace, c.Key, c.Before, c.After = change.Insert, after.namespace, after.key, nil, after.row
		s.publish(&c, into, order)
	}
	return nil
}

// fits stops the source at a change that the bus would refuse, together with all the others in its batch.
func fits(to *shardState, before, after *image) error {
	const besides = 64 << 10
	if size := len(before.row) + len(after.row) + 2*(len(before.key)+len(after.key)); size > bus.MaxRecord-besides {
		return source.Stopped(fmt.Sprintf("a change to %s takes %d bytes, and the most is %d MiB", to.origin, size, bus.MaxRecord>>20), "leave its largest column out with omit:")
	}
	return nil
}

func (s *session) stray(to *shardState) {
	if to.Strays == 0 {
		s.Log.Warn("a row that has moved away or was retired is still being written, and that is not published", "shard", to.origin)
	}
	to.Strays++
	s.out.holding = true
}

// route is called with the lock, and brings a shard's partitioning up to date.
func (s *session) route(to *shardState) (err error) {
	if to.routes != s.routes {
		route := (*s.routes)[to.Table]
		if to.by, err = shard.Places(to.shape.Schema.Columns, route.By, to.origin, "partition_by", to.Table); err == nil {
			to.routes, to.partitions = s.routes, uint64(route.Partitions)
			to.roams = slices.ContainsFunc(to.by, func(at int) bool { return !slices.Contains(to.shape.Schema.Key, at) })
		}
	}
	return err
}

// partition returns -1 if there is no row.
func (s *session) partition(to *shardState, im *image) int32 {
	by := im.key
	switch {
	case len(im.row) == 0:
		return -1
	case to.by != nil:
		s.by = change.Pick(s.by[:0], im.row, to.by)
		by = s.by
	case to.shape.Schema.Namespaced:
		s.by = append(change.Append(s.by[:0], im.namespace), im.key...)
		by = s.by
	}
	return int32(xxh3.Hash(by) % to.partitions)
}

func (s *session) Truncate(name source.Name) error {
	shards := s.shardsOf(name)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, to := range shards {
		if err := s.room(s.ctx); err != nil {
			return err
		}
		if !s.repeats(to) && !to.Left && !shard.Silent(to.Shard) {
			s.clear(to)
		}
		s.count(to)
	}
	return nil
}

// clear is called with the lock, and truncates what consumers have of a shard.
func (r *runner) clear(s *shardState) {
	s.serial++
	schema := s.schema
	if schema == nil || s.Emptied {
		return // they have nothing
	}
	if !schema.Merged && r.hasFellows(s) {
		merged := *schema
		merged.Merged = true
		schema = change.NewSchema(merged)
		r.declare(schema)
	}
	c := change.Change{Op: change.Truncate, Schema: schema, Origin: s.origin}
	if schema.Merged {
		c.Key = change.RowOf(s.origins()...)
	}
	r.publish(&c, 0, bus.Barrier)
	if s.Moved {
		// Rows that are now in another shard may have gone with it.
		order := &state.Order{ID: rand.Text(), After: r.txn.time}
		if last, _ := state.Reloads.Get(r.View, s.Table); last != nil { // obeyReloads stops at one that cannot be read
			order.After = max(order.After, last.After)
		}
		state.Reloads.Put(&r.out.batch, s.Table, order)
	}
}

// hasFellows reports whether consumers may have rows of a shard's table from elsewhere, by this file or by any other.
func (r *runner) hasFellows(s *shardState) bool {
	if s.Moved || slices.ContainsFunc(r.holding.Shards, func(other *state.Shard) bool { return other != s.Shard && other.Table == s.Table }) {
		return true
	}
	sources, err := state.Checkpoints.All(r.View)
	for name, at := range sources {
		if name != r.spec.Name && slices.Contains(at.Tables, s.Table) {
			return true
		}
	}
	return err != nil || s.table.Merged()
}
