package safepoint

import (
	"context"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/state"
)

// route brings each table's route to what the file says. The old one drains, and a barrier parts it from the new.
func (k *Keeper) route(ctx context.Context, b *bus.Batch, sources map[string]*state.Checkpoint) error {
	changed := false
	for _, t := range k.layout.topologies {
		for _, name := range t.tables {
			table, route := k.capture.Table(name), k.routes[name]
			next := state.Route{Generation: route.Generation + 1, Partitions: table.Partitions, By: table.PartitionBy}
			publishing := func(source string) bool { return sources[source].Drained[name] != route.Generation }
			switch differs := route.Partitions != next.Partitions || !slices.Equal(route.By, next.By); {
			case route.Generation == 0:
				if err := k.bus.Prepare(ctx, index.Stream(name), 1); err != nil {
					return err
				}
			case route.Draining && !slices.ContainsFunc(t.sources, publishing):
				b.Records = append(b.Records, bus.Record{Stream: name, Order: bus.Barrier, Time: k.points[name].Safe})
			case differs && !route.Draining && len(t.orphans) == 0: // an orphan would never drain
				next.Draining = true
			default:
				continue
			}
			if !next.Draining {
				if err := k.bus.Prepare(ctx, name, next.Partitions); err != nil {
					return err
				}
			}
			k.routes[name], changed = next, true
		}
	}
	if changed {
		state.Routing.Put(b, "", &k.routes)
	}
	return nil
}
