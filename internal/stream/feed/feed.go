// Package feed gives a consumer the changes and safe points of some logical tables.
package feed

import (
	"context"
	"fmt"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

// Batch is some changes, in order for each row, and where they leave the consumer.
type Batch struct {
	Changes []change.Change
	// Safe has the tables whose safe point has risen. It holds once Changes are applied.
	Safe     map[string]int64
	Position bus.Position
}

// Feed is one subscription. It is not for concurrent use.
type Feed struct {
	bus.Reader
	// Damaged, if it is set, hears of each record that is no change. Otherwise such a record is an error.
	Damaged func(bus.Record, error)

	bus     bus.Bus
	schemas map[change.SchemaID]*change.Schema
}

// Open subscribes to tables, which are the bus's streams.
func Open(ctx context.Context, b bus.Bus, from bus.Start) (*Feed, error) {
	reader, err := b.Read(ctx, from)
	if err != nil {
		return nil, err
	}
	return &Feed{Reader: reader, bus: b, schemas: map[change.SchemaID]*change.Schema{}}, nil
}

// Next waits for changes or a later safe point. The batch belongs to the caller. Equal schemas are
// the same pointer. After an error, the feed is of no more use.
func (f *Feed) Next(ctx context.Context) (*Batch, error) {
	d, err := f.Reader.Next(ctx)
	if err != nil {
		return nil, err
	}
	b := &Batch{Changes: make([]change.Change, len(d.Records)), Safe: d.Safe, Position: f.Position()}
	good := 0
	for _, r := range d.Records {
		damage, err := f.Load(ctx, &b.Changes[good], r.Value)
		switch {
		case err != nil:
			return nil, err
		case damage == nil:
			good++
		case f.Damaged != nil:
			f.Damaged(r, damage)
		default:
			return nil, &fault.Error{
				Problem: fmt.Sprintf("table %s, partition %d, offset %d: %v", r.Stream, r.Partition, r.Offset, damage),
				Mend:    "let only capture write there, and run tieout capture verify to see what is affected", Cause: damage,
			}
		}
	}
	b.Changes = b.Changes[:good]
	return b, nil
}

// Load reads one record, for a consumer that takes deliveries from the Reader itself. Damage is why it is no change.
func (f *Feed) Load(ctx context.Context, c *change.Change, stored []byte) (damage, err error) {
	id, damage := change.SchemaOf(stored)
	if damage != nil {
		return damage, nil
	}
	schema := f.schemas[id]
	if schema == nil {
		// A schema is committed with its first change, but the notes may be behind.
		if f.bus.Notes().Get(id.Note()) == nil {
			if err := f.bus.Sync(ctx); err != nil {
				return nil, err
			}
		}
		note := f.bus.Notes().Get(id.Note())
		if note == nil {
			return change.ErrDamaged, nil
		}
		if schema, err = change.ParseSchema(note); err != nil {
			return nil, err
		}
		f.schemas[id] = schema
	}
	return c.Load(stored, schema), nil
}
