package control

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// Live reads a logical table from its shards, as they are now. It has one source open at a time.
type Live struct {
	*Control
	Table  *spec.Table
	schema *change.Schema
}

// liveShard turns a shard's rows into Reads in the table's one schema.
type liveShard struct {
	shape  *shard.Shape
	rules  *shard.Rules
	places []int // of the schema's columns among the physical ones
	read   change.Change
}

// each visits the shards that publish.
func (l *Live) each(ctx context.Context, visit func(source.Database, *liveShard) error) error {
	if err := l.Bus.Sync(ctx); err != nil {
		return err
	}
	for _, name := range l.Table.Sources {
		held, err := state.Holdings.Get(l.View, name)
		if err != nil {
			return err
		}
		if at, err := state.Checkpoints.Get(l.View, name); err != nil {
			return err
		} else if at != nil && at.Retired {
			continue
		}
		err = l.with(ctx, name, func(db source.Database) error {
			tables, err := db.Tables(ctx)
			for _, physical := range tables {
				stored := held.Find(l.Table.Name, physical.Name)
				if stored == nil {
					stored = &state.Shard{}
				}
				if !l.Table.Matches(name, physical.Space, physical.Table) || shard.Silent(stored) {
					continue
				}
				s, err := l.open(name, physical, stored)
				if err == nil {
					err = visit(db, s)
				}
				if err != nil {
					return err
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Live) open(name string, physical *source.Table, stored *state.Shard) (_ *liveShard, err error) {
	origin := state.Place{Source: name, Name: physical.Name}.String()
	s := &liveShard{}
	if s.shape, err = shard.ShapeOf(l.Table, origin, physical, physical.Key); err != nil {
		return nil, err
	}
	if l.schema == nil {
		l.schema = s.shape.Schema
	}
	if problem := shard.Differs(s.shape.Schema, l.schema); problem != "" {
		return nil, refusal("compare once every shard has been altered", "the shard %s is unlike another of table %s: %s", origin, l.Table.Name, problem)
	}
	for _, c := range l.schema.Columns {
		s.places = append(s.places, change.Find(physical.Columns, c.Name))
	}
	s.read = change.Change{Op: change.Read, Schema: l.schema, Origin: origin}
	s.rules, err = shard.RulesOf(stored, origin, l.Table.NamespaceOf(name, physical.Space, physical.Table), physical.Columns)
	return s, err
}

// convert returns nil for a row that is not the shard's to publish. The change lasts until the next call.
func (s *liveShard) convert(row change.Row) (*change.Change, error) {
	standing, namespace, err := s.rules.Place(row)
	if err != nil || standing != shard.Here {
		return nil, err
	}
	c := &s.read
	c.Namespace, c.After = namespace, change.Pick(c.After[:0], row, s.places)
	c.Key = change.Pick(c.Key[:0], c.After, c.Schema.Key)
	return c, nil
}

// Schema returns the shape in which Scan and Lookup give rows, once no snapshot is still filling in copies.
func (l *Live) Schema(ctx context.Context) (*change.Schema, error) {
	for _, name := range l.Table.Sources {
		if s := l.Capture.Source(name); s != nil && s.Format != "" { // before its lateness is waited out for nothing
			return nil, needsDatabase(name)
		}
	}
	if _, err := l.Now(ctx); err != nil {
		return nil, err
	}
	for _, name := range l.Table.Sources {
		held, err := state.Holdings.Copy(l.View, name)
		if err != nil {
			return nil, err
		}
		for _, s := range held.Shards {
			if s.Table == l.Table.Name && shard.Due(s) && !s.Snapshot.Probe {
				return nil, refusal("compare when tieout capture status FILE shows that it has ended", "a snapshot of %s is being taken", state.Place{Source: name, Name: s.Name})
			}
		}
	}
	if err := l.each(ctx, func(source.Database, *liveShard) error { return nil }); err != nil {
		return nil, err
	}
	if l.schema == nil {
		return nil, refusal("see tieout capture check FILE", "table %s has no shards", l.Table.Name)
	}
	return l.schema, nil
}

// Scan visits every row, as a Read.
func (l *Live) Scan(ctx context.Context, visit func(*change.Change) error) error {
	return l.each(ctx, func(db source.Database, s *liveShard) error {
		return shard.Scan(ctx, db, s.shape, l.Capture.Chunk, func(row change.Row) error {
			c, err := s.convert(row)
			if c == nil {
				return err
			}
			return visit(c)
		})
	})
}

const keysAtOnce = 500

// Lookup returns a Read for each of some rows that exists.
func (l *Live) Lookup(ctx context.Context, identities []change.Row) (found []change.Change, err error) {
	wanted := map[string]bool{}
	var keys []change.Row
	for _, key := range identities {
		if wanted[string(key)] = true; l.Table.Namespace != "" {
			_, key = key.Next()
		}
		keys = append(keys, key)
	}
	err = l.each(ctx, func(db source.Database, s *liveShard) error {
		for some := range slices.Chunk(keys, keysAtOnce) {
			rows, _, err := shard.Read(ctx, db, s.shape, source.Range{Key: shard.Names(l.schema.KeyColumns()), Keys: some})
			if err != nil {
				return err
			}
			for _, row := range rows {
				c, err := s.convert(row)
				if err != nil {
					return err
				}
				if c != nil && wanted[string(c.Identity(nil))] {
					delete(wanted, string(c.Identity(nil)))
					found, c.Key, c.After = append(found, *c), nil, nil
				}
			}
		}
		return nil
	})
	return found, err
}

// Now returns a time that a safe point must reach to cover all that has been committed.
func (l *Live) Now(ctx context.Context) (int64, error) { return l.Control.Now(ctx, l.Table) }
