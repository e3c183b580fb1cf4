package safepoint

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/state"
)

// model names for each table a shard that new ones must be like. Sources that start
// together could not settle that among themselves without each asking all the others.
func (k *Keeper) model(b *bus.Batch) error {
	votes := map[string]map[change.SchemaID]*vote{}
	for _, t := range k.capture.Tables {
		m := k.models[t.Name]
		held, err := state.Holdings.Get(k.view, m.Shard.Source)
		if err != nil {
			return err
		}
		if s := held.Find(t.Name, m.Shard.Name); s == nil || !shard.Counts(s) || s.Schema != m.Schema {
			votes[t.Name] = map[change.SchemaID]*vote{}
		}
	}
	if len(votes) == 0 {
		return nil
	}
	if err := k.poll(votes); err != nil {
		return err
	}
	for table, shapes := range votes {
		var next state.Model
		if len(shapes) > 0 {
			next = slices.MaxFunc(slices.Collect(maps.Values(shapes)), func(a, b *vote) int {
				return cmp.Or(cmp.Compare(a.established, b.established), cmp.Compare(a.sitting, b.sitting), cmp.Compare(a.wanting, b.wanting), cmp.Compare(b.Shard.String(), a.Shard.String()))
			}).Model
		}
		if next != k.models[table] {
			k.models[table] = next
			state.Modelled.Put(b, "", &k.models)
		}
	}
	return nil
}

// vote counts the shards that have one shape. A sitting model stays, since some may be taking its shape just now.
type vote struct {
	state.Model
	established, sitting, wanting int
}

func (k *Keeper) poll(votes map[string]map[change.SchemaID]*vote) error {
	holdings, err := state.Holdings.All(k.view)
	for _, name := range slices.Sorted(maps.Keys(holdings)) {
		for _, s := range holdings[name].Shards {
			shapes, id := votes[s.Table], cmp.Or(s.Schema, s.Wants)
			if shapes == nil || id == 0 || !shard.Counts(s) {
				continue
			}
			if shapes[id] == nil {
				shapes[id] = &vote{}
			}
			v := shapes[id]
			if v.wanting++; v.wanting == 1 || s.Schema != 0 && v.established == 0 {
				v.Model = state.Model{Shard: state.Place{Source: name, Name: s.Name}, Schema: id}
			}
			if s.Schema != 0 {
				v.established++
			}
			if id == k.models[s.Table].Schema {
				v.sitting = 1
			}
		}
	}
	return err
}
