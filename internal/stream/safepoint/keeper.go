// Package safepoint tells every partition of a logical table up to what time it has all the table's changes.
//
// One keeper does so for a whole capture, from what sources have committed. It also admits
// sources to tables and changes routes, since those must be ordered with the points. Whatever
// it reads may be out of date, which only ever makes a point earlier. docs/safe-points.md has the argument.
package safepoint

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/index"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/stream/status"
)

// Keeper is the one writer of a capture's safe points.
type Keeper struct {
	capture *spec.Capture
	bus     bus.Bus
	view    *state.View
	writer  bus.Writer

	points   state.Points
	routes   state.Routes
	models   state.Models
	admitted map[string]string // the last request of each source
	layout   layout
}

// Claim takes over from any earlier keeper.
func Claim(ctx context.Context, c *spec.Capture, b bus.Bus, view *state.View) (*Keeper, error) {
	writer, err := b.Claim(ctx, string(state.Published))
	if err != nil {
		return nil, err
	}
	k := &Keeper{capture: c, bus: b, view: view, writer: writer, points: state.Points{}, routes: state.Routes{}, models: state.Models{}, admitted: map[string]string{}}
	if err := k.resume(); err != nil {
		k.Close()
		return nil, err
	}
	return k, nil
}

func (k *Keeper) resume() error {
	points, err := state.Published.Copy(k.view, "")
	if err != nil {
		return err
	}
	routes, err := state.Routing.Copy(k.view, "")
	if err != nil {
		return err
	}
	models, err := state.Modelled.Copy(k.view, "")
	if err != nil {
		return err
	}
	maps.Copy(k.models, *models)
	maps.Copy(k.points, *points)
	maps.Copy(k.routes, *routes)
	return nil
}

// Close gives up the writer.
func (k *Keeper) Close() { k.writer.Close() }

// Run keeps the safe points until an error or the end of the context.
func Run(ctx context.Context, c *spec.Capture, b bus.Bus, view *state.View, log *slog.Logger) error {
	k, err := Claim(ctx, c, b, view)
	if err != nil {
		return err
	}
	defer k.Close()
	tick := time.NewTicker(c.Heartbeat / 2)
	defer tick.Stop()
	watch := stalls{log: log, patience: status.Patience(c), tables: map[string]*stall{}}
	for {
		if err := k.Round(ctx); err != nil {
			return err
		}
		watch.look(k.points, time.Now())
		select {
		case <-tick.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Round publishes whatever the sources' checkpoints now allow. After an error the keeper is of no more use.
func (k *Keeper) Round(ctx context.Context) error {
	sources, err := state.Checkpoints.All(k.view)
	if err != nil {
		return err
	}
	k.layout.update(k.capture, sources)
	b := &bus.Batch{Safe: map[string]int64{}}
	if err := k.route(ctx, b, sources); err != nil {
		return err
	}
	if err := k.advance(b, sources); err != nil {
		return err
	}
	if err := k.model(b); err != nil {
		return err
	}
	k.admit(b, sources)
	if len(b.Notes) == 0 {
		return nil
	}
	return k.writer.Commit(ctx, b)
}

func (k *Keeper) advance(b *bus.Batch, sources map[string]*state.Checkpoint) error {
	loading := map[string]string{}
	for name, s := range sources {
		for _, table := range s.Loading {
			if first := loading[table]; !s.Retired && (first == "" || name < first) {
				loading[table] = name
			}
		}
	}
	changed := false
	for _, t := range k.layout.topologies {
		least := t.least(sources)
		for _, table := range t.tables {
			point := least
			late, err := k.reloading(table, t, sources)
			if err != nil {
				return err
			}
			if name := max(loading[table], late); name != "" && t.absent == "" {
				point = state.Point{HeldBy: name, Why: why(sources[name], "it is taking a snapshot")}
			}
			was := k.points[table]
			if point.Safe = max(point.Safe, was.Safe); point.Safe > was.Safe {
				b.Safe[table], b.Safe[index.Stream(table)] = point.Safe, point.Safe
			}
			k.points[table], changed = point, changed || point != was
		}
	}
	if changed {
		state.Published.Put(b, "", &k.points)
	}
	return nil
}

// reloading names a source that has yet to learn that a truncation took its rows.
func (k *Keeper) reloading(table string, t *topology, sources map[string]*state.Checkpoint) (string, error) {
	order, err := state.Reloads.Get(k.view, table)
	if order != nil && order.After != 0 && t.absent == "" {
		for _, name := range t.sources {
			if sources[name].Reloaded[table] != order.ID {
				return name, nil
			}
		}
	}
	return "", err
}

// admit answers sources that ask to feed tables. This round counted them, and so will every later one, by any keeper.
func (k *Keeper) admit(b *bus.Batch, sources map[string]*state.Checkpoint) {
	for name, s := range sources {
		unknown := func(table string) bool { return k.capture.Table(table) == nil }
		if s.Joining == "" || s.Joining == k.admitted[name] || slices.ContainsFunc(s.Tables, unknown) {
			continue
		}
		admission := &state.Admission{Joining: s.Joining}
		for _, table := range s.Tables {
			admission.Floor = max(admission.Floor, k.points[table].Safe)
		}
		k.admitted[name] = s.Joining
		state.Admissions.Put(b, name, admission)
	}
}
