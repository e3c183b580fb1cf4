// Package status says how a watch is doing, from any process.
package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/stream/state"
	"github.com/tieout/tieout/internal/watch/board"
)

// silence is how long after its last word a watch is taken not to be running.
const silence = 10 * time.Second

// Status is a watch at one moment. A time that is not known yet is zero.
type Status struct {
	Watch   string    `json:"watch"`
	At      time.Time `json:"at"`
	Running bool      `json:"running"`
	// Safe is the least of the tables' safe points, and Checked the time through which everything is decided.
	Safe    time.Time `json:"safe,omitzero"`
	Checked time.Time `json:"checked,omitzero"`
	Why     string    `json:"why,omitempty"`
	Changes int64     `json:"changes"`
	Tables  []Table   `json:"tables"`
	// Jobs has each one's figures.
	Jobs     map[string]map[string]int64 `json:"jobs"`
	Troubles []Trouble                   `json:"troubles"`
	// Owners has the process of each partition.
	Owners []string `json:"owners"`
}

// Table is one that the watch reads.
type Table struct {
	Name   string    `json:"name"`
	Safe   time.Time `json:"safe,omitzero"`
	HeldBy string    `json:"held_by,omitempty"`
	Why    string    `json:"why,omitempty"`
}

// Trouble is a part that cannot go on.
type Trouble struct {
	Work    string    `json:"work"`
	Problem string    `json:"problem"`
	Since   time.Time `json:"since"`
}

// Healthy reports whether the watch is running, with no part in trouble.
func (s *Status) Healthy() bool { return s.Running && len(s.Troubles) == 0 }

func timeOf(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// Read puts the status together from the notes.
func Read(ctx context.Context, b *board.Board, now time.Time) (*Status, error) {
	if err := b.Bus.Sync(ctx); err != nil {
		return nil, err
	}
	p, err := board.Progressed.Copy(b.View, "")
	if err != nil {
		return nil, err
	}
	last, err := stopped.Copy(b.View, "")
	if err != nil {
		return nil, err
	}
	s := &Status{
		Watch: b.Watch.Title, At: now.UTC(), Running: now.Sub(timeOf(p.Written)) < silence && p.Written != last.Written,
		Safe: timeOf(p.Through), Checked: timeOf(p.Checked), Why: p.Why,
		Changes: p.Changes, Tables: []Table{}, Jobs: map[string]map[string]int64{}, Troubles: []Trouble{}, Owners: append([]string{}, p.Owners...),
	}
	maps.Copy(s.Jobs, p.Figures)
	for _, name := range slices.Sorted(maps.Keys(p.Tables)) {
		t, err := readTable(b, name, p.Tables[name])
		if err != nil {
			return nil, err
		}
		s.Tables = append(s.Tables, t)
	}
	troubles, err := board.Duties.All(b.View)
	for _, name := range slices.Sorted(maps.Keys(troubles)) {
		s.Troubles = append(s.Troubles, Trouble{Work: name, Problem: troubles[name].Problem, Since: timeOf(troubles[name].Since)})
	}
	return s, err
}

func readTable(b *board.Board, name string, p state.Point) (Table, error) {
	input, err := board.Tables.Copy(b.View, name)
	if err != nil {
		return Table{}, err
	}
	return Table{Name: name, Safe: timeOf(p.Safe), HeldBy: p.HeldBy, Why: cmp.Or(p.Why, input.Why)}, nil
}
