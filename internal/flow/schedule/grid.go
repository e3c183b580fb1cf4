package schedule

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// The business dates of a grid.
const usualGridDays, mostGridDays = 21, 92

// Window is the part of a grid to show.
type Window struct {
	Environment task.Environment
	// Flow has the grid show that flow alone, with its tasks.
	Flow string
	// Through is the last date. By default that is today, unless the latest run would then be out of sight.
	Through string
	Days    int
	// After and Limit page the flows, or the tasks of the one.
	After string
	Limit int
}

// Grid is flows, and perhaps the tasks of one, by business dates.
type Grid struct {
	Environment task.Environment `json:"environment"`
	Dates       []string         `json:"dates"`
	Flows       []*FlowRow       `json:"flows"`
	Tasks       []*TaskRow       `json:"tasks,omitempty"`
	Next        string           `json:"next,omitempty"`
}

// FlowRow has a cell for each date, which is nil if there is no run.
type FlowRow struct {
	Flow string `json:"flow"`
	// Version is the one in effect, or 0 for a flow that was withdrawn.
	Version int64       `json:"version"`
	Paused  bool        `json:"paused,omitempty"`
	Timing  spec.Timing `json:"timing"`
	// Params and Required are the version's, in the grid of one flow.
	Params   map[string]string `json:"params,omitempty"`
	Required []string          `json:"required,omitempty"`
	Cells    []*Cell           `json:"cells"`
}

// Cell is the latest run of a date. A skipped slot counts only if there is no other.
type Cell struct {
	Run    int64 `json:"run"`
	State  State `json:"state"`
	Paused bool  `json:"paused,omitempty"`
	// Runs is how many the date has.
	Runs int `json:"runs"`
}

// TaskRow has a task's part in each of its flow's cells, or nil.
type TaskRow struct {
	Task  string   `json:"task"`
	Cells []*Tally `json:"cells"`
}

// ShowGrid returns part of the grid of an environment.
func ShowGrid(ctx context.Context, s books.Session, w Window) (*Grid, error) {
	w.Environment, w.Days, w.Limit = cmp.Or(w.Environment, task.Production), cmp.Or(w.Days, usualGridDays), max(w.Limit, 1)
	if err := figures.CheckDates(w.Through); err != nil {
		return nil, err
	} else if w.Days < 1 || w.Days > mostGridDays {
		return nil, &fault.Error{Problem: fmt.Sprintf("a grid cannot have %d dates", w.Days), Mend: fmt.Sprintf("give from 1 to %d", mostGridDays)}
	}
	g := &Grid{Environment: w.Environment, Flows: []*FlowRow{}}
	return g, view(ctx, s, "flow.runs", func(tx *books.Tx) error {
		if err := inTurn(func() error { return g.readFlows(tx, w) }, func() error { return g.chooseDates(tx, w) }); err != nil {
			return err
		}
		for _, row := range g.Flows {
			if err := g.readCells(tx, row); err != nil {
				return err
			}
		}
		if w.Flow == "" {
			return nil
		}
		return g.readTasks(tx, w)
	})
}

func (g *Grid) readFlows(tx *books.Tx, w Window) error {
	pauses, err := Pauses(tx)
	if err != nil {
		return err
	}
	if err := version.Heads(tx, 0, func(h *version.Head) error {
		if h.Environment == w.Environment && (h.Flow == w.Flow || w.Flow == "" && h.Flow > w.After) {
			paused := slices.Contains(pauses, Pause{Environment: h.Environment, Flow: h.Flow, Paused: true})
			g.Flows = append(g.Flows, &FlowRow{Flow: h.Flow, Version: h.Version, Paused: paused, Timing: h.Timing})
		}
		return nil
	}); err != nil {
		return err
	}
	if slices.SortFunc(g.Flows, func(a, b *FlowRow) int { return cmp.Compare(a.Flow, b.Flow) }); len(g.Flows) > w.Limit {
		g.Flows, g.Next = g.Flows[:w.Limit], g.Flows[w.Limit-1].Flow
	} else if len(g.Flows) == 0 && w.Flow != "" {
		_, err = headOf(tx, w.Environment, w.Flow)
	}
	return err
}

const ofFlow = ` FROM flow_runs WHERE workspace = $1 AND flow = $2 AND environment = $3`

func (g *Grid) chooseDates(tx *books.Tx, w Window) error {
	if w.Through == "" {
		for _, row := range g.Flows {
			var latest string
			if _, err := tx.Get(`SELECT date`+ofFlow+` ORDER BY date DESC LIMIT 1`, []any{tx.Workspace, row.Flow, string(g.Environment)}, &latest); err != nil {
				return err
			}
			w.Through = max(w.Through, latest)
		}
		if now := tx.Now.UTC(); w.Through == "" || w.Through >= now.AddDate(0, 0, -w.Days/2).Format(time.DateOnly) {
			w.Through = max(w.Through, now.Format(time.DateOnly))
		}
	}
	last, err := time.Parse(time.DateOnly, w.Through)
	for back := w.Days - 1; back >= 0; back-- {
		g.Dates = append(g.Dates, last.AddDate(0, 0, -back).Format(time.DateOnly))
	}
	return err
}

func (g *Grid) readCells(tx *books.Tx, row *FlowRow) error {
	row.Cells = make([]*Cell, len(g.Dates))
	return tx.Each(`SELECT d.date, r.run, r.state, r.paused, d.runs FROM (
			SELECT date, count(*) AS runs, coalesce(max(CASE WHEN state <> 'skipped' THEN run END), max(run)) AS latest`+ofFlow+` AND date >= $4 AND date <= $5 GROUP BY date
		) d CROSS JOIN flow_runs r WHERE r.workspace = $1 AND r.run = d.latest`,
		[]any{tx.Workspace, row.Flow, string(g.Environment), g.Dates[0], g.Dates[len(g.Dates)-1]}, func(scan books.Scan) error {
			date, c := "", new(Cell)
			err := scan(&date, &c.Run, &c.State, &c.Paused, &c.Runs)
			if at := slices.Index(g.Dates, date); at >= 0 {
				row.Cells[at] = c
			}
			return err
		})
}

// readTasks lists those of the version in effect, and then those that only earlier versions had.
func (g *Grid) readTasks(tx *books.Tx, w Window) (err error) {
	row, tallies, met := g.Flows[0], make([]map[string]*Tally, len(g.Dates)), map[string]*Tally{}
	for i, c := range row.Cells {
		if c == nil {
			continue
		}
		if tallies[i], err = talliesOf(tx, c.Run); err != nil {
			return err
		}
		maps.Copy(met, tallies[i])
	}
	var names []string
	if row.Version != 0 {
		v, err := version.Get(tx, row.Flow, row.Version)
		if err != nil {
			return err
		}
		row.Params, row.Required = v.Outline.Params, v.Outline.Required
		for _, step := range v.Outline.Steps {
			names = append(names, step.Name)
			delete(met, step.Name)
		}
	}
	names = append(names, slices.Sorted(maps.Keys(met))...)
	if names = names[slices.Index(names, w.After)+1:]; len(names) > w.Limit {
		names, g.Next = names[:w.Limit], names[w.Limit-1]
	}
	for _, name := range names {
		cells := make([]*Tally, len(g.Dates))
		for i := range cells {
			cells[i] = tallies[i][name]
		}
		g.Tasks = append(g.Tasks, &TaskRow{name, cells})
	}
	return nil
}
