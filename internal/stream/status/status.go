// Package status says how a capture is doing, from any process.
package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/shard"
	"github.com/tieout/tieout/internal/stream/spec"
	"github.com/tieout/tieout/internal/stream/state"
)

// State is what a source, a shard or a sink is doing.
type State string

// The states.
const (
	Running  State = "running"
	Loading  State = "loading"  // taking a snapshot
	Waiting  State = "waiting"  // for another part of the capture
	Retrying State = "retrying" // after a fault that may pass
	Stopped  State = "stopped"  // by a fault that needs a person
	Idle     State = "idle"     // no process has it
	Retired  State = "retired"
	Moving   State = "moving" // a shard
	Gone     State = "gone"   // a shard
)

// Status is a capture at one moment. A time that is not known yet is zero.
type Status struct {
	Capture string       `json:"capture"`
	At      time.Time    `json:"at"`
	Tables  []Table      `json:"tables"`
	Sources []Source     `json:"sources"`
	Sinks   []Sink       `json:"sinks"`
	Moves   []state.Move `json:"moves"` // those that have not ended
}

// Table is a logical table.
type Table struct {
	Name string    `json:"name"`
	Safe time.Time `json:"safe,omitzero"`
	// HeldBy is the source that keeps Safe from being later. Stalled says that it is not just the last of the healthy ones.
	HeldBy     string  `json:"held_by,omitempty"`
	Stalled    bool    `json:"stalled"`
	Why        string  `json:"why,omitempty"`
	Partitions int     `json:"partitions"`
	Draining   bool    `json:"draining,omitempty"`
	Shards     []Shard `json:"shards"`
}

// Shard is a physical table.
type Shard struct {
	Origin   string   `json:"origin"`
	State    State    `json:"state"`
	Warnings []string `json:"warnings,omitempty"`
}

// Source is a database, or somebody else's topics.
type Source struct {
	Name    string    `json:"name"`
	State   State     `json:"state"`
	Problem string    `json:"problem,omitempty"`
	Owner   string    `json:"owner,omitempty"`
	Safe    time.Time `json:"safe,omitzero"`
	// Committed is that of the last transaction read, by the database's clock.
	Committed time.Time `json:"committed,omitzero"`
	Position  string    `json:"position,omitempty"`
	Changes   int64     `json:"changes"`
	Retained  int64     `json:"retained_bytes"`
}

// Sink is somewhere that changes are delivered.
type Sink struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	Problem string `json:"problem,omitempty"`
	Owner   string `json:"owner,omitempty"`
	// Safe is the least, over its tables, of the safe points that it has been given.
	Safe    time.Time `json:"safe,omitzero"`
	Changes int64     `json:"changes"`
}

// Healthy reports whether nothing is stopped, stalled or without a process.
func (s *Status) Healthy() bool {
	bad := func(state State) bool { return state == Stopped || state == Retrying || state == Idle }
	return !slices.ContainsFunc(s.Sources, func(s Source) bool { return bad(s.State) }) &&
		!slices.ContainsFunc(s.Sinks, func(s Sink) bool { return bad(s.State) }) &&
		!slices.ContainsFunc(s.Tables, func(t Table) bool { return t.Stalled })
}

// Patience is how far behind something may be before it counts as stalled.
func Patience(c *spec.Capture) time.Duration { return 3*time.Second + 4*c.Heartbeat }

func timeOf(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

type reading struct {
	*Status
	capture *spec.Capture
	view    *state.View
	sources map[string]*Source
}

// Read puts the status together from the notes.
func Read(c *spec.Capture, view *state.View, now time.Time) (*Status, error) {
	r := reading{Status: &Status{Capture: c.Name, At: now.UTC(), Sinks: []Sink{}, Moves: []state.Move{}}, capture: c, view: view}
	for _, read := range []func() error{r.readSources, r.readTables, r.readShards, r.readSinks, r.readMoves} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return r.Status, nil
}

func (r *reading) state(written int64, problem string, stopped bool) State {
	switch {
	case stopped:
		return Stopped
	case r.At.Sub(timeOf(written)) > Patience(r.capture):
		return Idle
	case problem != "":
		return Retrying
	}
	return Running
}

func (r *reading) readSources() error {
	all, err := state.Checkpoints.All(r.view)
	if err != nil {
		return err
	}
	maps.DeleteFunc(all, func(name string, at *state.Checkpoint) bool { return at.Retired && r.capture.Source(name) == nil })
	for _, s := range r.capture.Sources {
		all[s.Name] = cmp.Or(all[s.Name], &state.Checkpoint{})
	}
	r.sources = map[string]*Source{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		at := all[name]
		s := Source{
			Name: name, State: r.state(at.Written, at.Problem, at.Stopped), Problem: cmp.Or(at.Problem, at.Waiting), Safe: timeOf(at.Safe),
			Committed: timeOf(at.Committed), Position: string(at.Position), Changes: at.Changes, Retained: at.Retained,
		}
		switch {
		case at.Retired:
			s.State, s.Problem, s.Retained = Retired, "", 0
		case s.State == Running && at.Waiting != "":
			s.State = Waiting
		case s.State == Running && len(at.Loading) > 0:
			s.State = Loading
		}
		r.Sources, r.sources[name] = append(r.Sources, s), &s
	}
	return nil
}

func (r *reading) readTables() error {
	points, err := state.Published.Copy(r.view, "")
	if err != nil {
		return err
	}
	routes, err := state.Routing.Copy(r.view, "")
	if err != nil {
		return err
	}
	for _, table := range r.capture.Tables {
		p, route := (*points)[table.Name], (*routes)[table.Name]
		t := Table{Name: table.Name, Safe: timeOf(p.Safe), HeldBy: p.HeldBy, Why: p.Why, Partitions: route.Partitions, Draining: route.Draining, Shards: []Shard{}}
		patience := Patience(r.capture)
		if s := r.capture.Source(p.HeldBy); s != nil {
			patience += s.Lateness
		}
		if t.Stalled = r.At.Sub(t.Safe) > patience; t.Stalled && t.Why == "" {
			t.Why = "it is behind, or its clock is"
			if s := r.sources[p.HeldBy]; s == nil || s.State == Idle {
				t.Why = "no process is capturing it"
			}
		}
		r.Tables = append(r.Tables, t)
	}
	return nil
}

func (r *reading) readShards() error {
	holdings, err := state.Holdings.All(r.view)
	if err != nil {
		return err
	}
	tables := map[string]*Table{}
	for i := range r.Tables {
		tables[r.Tables[i].Name] = &r.Tables[i]
	}
	firsts := map[string]first{}
	for _, source := range r.Sources {
		for _, s := range cmp.Or(holdings[source.Name], &state.Holding{}).Shards {
			t := tables[s.Table]
			if t == nil || s.Left || s.Absent && len(s.Mutes) == 0 && (s.Schema == 0 || s.Retired || s.Emptied) {
				continue
			}
			described := describe(source.Name, s)
			for _, m := range s.Mutes {
				if m.Incoming && holdings[source.Name].Doubted[m.Move] {
					described.Warnings = append(described.Warnings, "the switch of move "+m.Move+" was lost with the log, so its rows are not published; run the move's last step again")
				}
			}
			schema, err := r.view.Schema(s.Schema)
			if err != nil {
				return err
			}
			if f := firsts[s.Table]; schema != nil && described.State == Running && !s.Emptied && f.schema == nil {
				firsts[s.Table] = first{described.Origin, schema}
			} else if schema != nil && described.State == Running && !s.Emptied && schema.ID() != f.schema.ID() {
				if problem := shard.Differs(schema, f.schema); problem != "" {
					described.Warnings = append(described.Warnings, fmt.Sprintf("it is unlike %s: %s; alter every shard in the same way", f.origin, problem))
				}
			}
			t.Shards = append(t.Shards, described)
		}
	}
	return nil
}

// first is the shard with which the others of its table are compared.
type first struct {
	origin string
	schema *change.Schema
}

func describe(source string, s *state.Shard) Shard {
	d := Shard{Origin: state.Place{Source: source, Name: s.Name}.String(), State: Running}
	switch {
	case s.Retired:
		d.State = Retired
	case len(s.Mutes) > 0:
		d.State = Moving
	case s.Absent:
		d.State, d.Warnings = Gone, []string{"it has gone, and consumers keep its rows; " + shard.RetireMend(d.Origin)}
	case s.Snapshot != nil:
		d.State = Loading
	}
	if s.Warning != "" && s.Live() {
		d.Warnings = append(d.Warnings, s.Warning)
	}
	if s.Strays > 0 {
		d.Warnings = append(d.Warnings, fmt.Sprintf("%d writes to rows that had moved away or were retired were not published; find what still writes there", s.Strays))
	}
	return d
}

func (r *reading) readSinks() error {
	for _, sink := range r.capture.Sinks {
		d, err := state.Deliveries.Copy(r.view, sink.Name)
		if err != nil {
			return err
		}
		least := slices.MinFunc(sink.Tables, func(a, b string) int { return cmp.Compare(d.Safe[a], d.Safe[b]) })
		r.Sinks = append(r.Sinks, Sink{Name: sink.Name, State: r.state(d.Written, d.Problem, d.Stopped), Problem: d.Problem, Safe: timeOf(d.Safe[least]), Changes: d.Changes})
	}
	return nil
}

func (r *reading) readMoves() error {
	moves, err := state.Moves.All(r.view)
	for _, name := range slices.Sorted(maps.Keys(moves)) {
		if moves[name].Phase.Before(state.Finished) {
			r.Moves = append(r.Moves, *moves[name])
		}
	}
	return err
}
