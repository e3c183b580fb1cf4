package preflight

import (
	"context"
	"fmt"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/source"
	"github.com/tieout/tieout/internal/stream/spec"
)

const (
	// sampleRows from the start of each shard are enough to show shards that each count from 1.
	sampleRows = 8
	// samplePatience is for all the shards of one source.
	samplePatience = 10 * time.Second
)

// sample looks for shards that use the same keys, whose rows would replace one another in every copy.
func (c *census) sample(ctx context.Context, db source.Database, from string, tables []*spec.Table, physical []*source.Table) {
	ctx, cancel := context.WithTimeout(ctx, samplePatience)
	defer cancel()
	for _, t := range tables {
		for _, p := range physical {
			if !t.Merged() || !t.Matches(from, p.Space, p.Table) {
				continue
			}
			read := change.Change{Origin: from + "/" + p.String(), Namespace: t.NamespaceOf(from, p.Space, p.Table)}
			shape, err := shard.ShapeOf(t, read.Origin, p, p.Key)
			if err != nil {
				continue // the census names it
			}
			// What keeps a table from being read is among the source's own findings.
			rows, _, _ := shard.Read(ctx, db, shape, source.Range{Key: shape.Order(), Rows: sampleRows, Bytes: shard.ChunkBytes})
			var projected change.Row
			for _, row := range rows {
				read.Schema, read.Key = shape.Schema, change.Pick(nil, shape.Project(&projected, row), shape.Schema.Key)
				c.meet(t, &read)
			}
		}
	}
}

func (c *census) meet(t *spec.Table, row *change.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h, identity := c.of[t], string(row.Identity(nil))
	if other := h.keys[identity]; other == "" {
		h.keys[identity] = row.Origin
	} else if h.clash == "" && other != row.Origin {
		h.clash = fmt.Sprintf("%s and %s both have a row %s, and a copy would keep only one; unless one is a move's copy, tell them apart with namespace: \"{source}/{database}.{table}\"",
			min(other, row.Origin), max(other, row.Origin), sink.NameRow(row))
	}
}
