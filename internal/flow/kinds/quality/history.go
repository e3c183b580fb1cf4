package quality

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// historyFormat is that of a check's JSON in the books.
const historyFormat = 1

// How many checks of one table and partition are kept, and how many of those that have samples keep them.
const keptChecks, keptSamples = 1000, 30

const usualLimit, mostListed = 20, 10_000

// historyOf returns the session that has a run's checks. Those of development are beside production's.
func historyOf(r *task.Run) books.Session {
	s := r.Books
	s.Workspace = r.Workspace
	return s
}

const inSeries = ` workspace = $1 AND environment = $2 AND table_name = $3 AND series = $4`

func (c *Check) keep(ctx context.Context, r *task.Run) error {
	bare, samples := *c, map[int]*Samples{}
	bare.Results = slices.Clone(c.Results)
	for i := range bare.Results {
		if result := &bare.Results[i]; result.Samples != nil {
			samples[i], result.Samples = result.Samples, nil
		}
	}
	return historyOf(r).Write(ctx, "quality.record", func(tx *books.Tx) error {
		tx.Unlogged()
		if _, err := tx.Get(`SELECT coalesce(max(id), 0) + 1 FROM quality_checks WHERE workspace = $1`, []any{tx.Workspace}, &bare.ID); err != nil {
			return err
		}
		bare.At = tx.Stamp()
		record, _ := json.Marshal(bare) // both hold only text and numbers
		sampled, _ := json.Marshal(samples)
		series := []any{tx.Workspace, string(c.Environment), c.Table, c.series}
		err := tx.Put(`quality_checks (workspace, environment, table_name, series, id, date, flow, outcome, row_count, format, record, samples)`, "",
			append(series, bare.ID, c.Date, c.Flow, string(c.Outcome), *cmp.Or(c.Rows, new(int64(-1))), historyFormat, string(record), strings.TrimPrefix(string(sampled), "{}")))
		if err == nil {
			_, err = tx.Exec(fmt.Sprintf(`DELETE FROM quality_checks WHERE`+inSeries+` AND id <= (SELECT id FROM quality_checks WHERE`+inSeries+` ORDER BY id DESC LIMIT 1 OFFSET %d)`, keptChecks), series...)
		}
		if err == nil && len(samples) > 0 {
			const sampled = inSeries + ` AND samples <> ''`
			_, err = tx.Exec(fmt.Sprintf(`UPDATE quality_checks SET samples = '' WHERE`+sampled+` AND id <= (SELECT id FROM quality_checks WHERE`+sampled+` ORDER BY id DESC LIMIT 1 OFFSET %d)`, keptSamples), series...)
		}
		return err
	})
}

// earlierCounts returns the rows of the latest dates before a check's, by the last check of each that did not fail.
func earlierCounts(ctx context.Context, r *task.Run, c *Check, dates int) (counts []int64, err error) {
	err = historyOf(r).Read(ctx, "quality.history", func(tx *books.Tx) error {
		return tx.Each(`SELECT row_count FROM quality_checks WHERE workspace = $1 AND id IN (
			SELECT max(id) FROM quality_checks WHERE`+inSeries+` AND date < $5 AND outcome <> 'failed' AND row_count >= 0 GROUP BY date ORDER BY date DESC LIMIT $6)`,
			[]any{tx.Workspace, string(c.Environment), c.Table, c.series, c.Date, dates}, func(scan books.Scan) error {
				counts = append(counts, 0)
				return scan(&counts[len(counts)-1])
			})
	})
	return counts, err
}

// Filter picks checks. What is empty picks all.
type Filter struct {
	Environment       task.Environment
	Table, Flow, Date string
	// Run, Task and Partition are those that made a check. They are quick only with its Date.
	Run             int64
	Task, Partition string
	// Trouble leaves out those that passed.
	Trouble bool
	// Before is the ID of the last check of the page before.
	Before int64
	Limit  int
}

// History is some checks, the newest first.
type History struct {
	Environment task.Environment `json:"environment"`
	Checks      []*Check         `json:"checks"`
	// More says that there are older ones.
	More bool `json:"more"`
}

// List returns the checks that meet a filter. Samples and figures are left out unless the actor may read the
// tables that they come from, and a column that has become sensitive since is masked.
func List(ctx context.Context, s books.Session, f Filter) (*History, error) {
	f.Environment, f.Limit = cmp.Or(f.Environment, task.Production), cmp.Or(f.Limit, usualLimit)
	if err := figures.CheckDates(f.Date); err != nil {
		return nil, err
	} else if f.Limit < 1 || f.Limit > mostListed {
		return nil, &fault.Error{Problem: fmt.Sprint("the limit cannot be ", f.Limit), Mend: fmt.Sprint("give one from 1 to ", mostListed)}
	}
	h := &History{Environment: f.Environment, Checks: []*Check{}}
	if err := s.Read(ctx, "quality.list", func(tx *books.Tx) error { return h.read(tx, f) }); err != nil {
		return nil, err
	}
	site, err := workspace.Site(ctx, s, f.Environment, s.Actor)
	if err != nil {
		return nil, err
	}
	v := viewer{site.Guard, privacy{}, map[task.Table]bool{}}
	for _, c := range h.Checks {
		for i := range c.Results {
			if err := v.limit(ctx, &c.Results[i]); err != nil {
				return nil, err
			}
		}
	}
	return h, nil
}

func (h *History) read(tx *books.Tx, f Filter) error {
	if err := workspace.Require(tx, "see the results of quality rules", workspace.Viewer); err != nil {
		return err
	}
	query, args := `SELECT format, record, samples FROM quality_checks WHERE workspace = $1 AND environment = $2`, []any{tx.Workspace, string(f.Environment)}
	where := func(given bool, condition string, value any) {
		if given {
			args = append(args, value)
			query += fmt.Sprintf(" AND "+condition, len(args))
		}
	}
	if f.Table != "" {
		names, err := checkedTables(tx, f.Environment)
		if names = slices.DeleteFunc(names, func(name string) bool { return !isMeant(f.Table, name) }); len(names) == 0 || err != nil {
			return err
		}
		where(len(names) == 1, "table_name = $%d", names[0])
		where(len(names) > 1, "lower(table_name) = lower($%d)", names[0])
	}
	where(f.Flow != "", "flow = $%d", strings.ToLower(f.Flow))
	where(f.Date != "", "date = $%d", f.Date)
	where(f.Before > 0, "id < $%d", f.Before)
	if f.Trouble {
		query += ` AND outcome <> 'passed'` // spelt as in its index
	}
	if query += ` ORDER BY id`; f.Date != "" {
		query += ` + 0` // so that SQLite takes the index of dates
	}
	if query += ` DESC`; f.Run == 0 && f.Task == "" && f.Partition == "" {
		query += fmt.Sprint(` LIMIT `, f.Limit+1)
	}
	return tx.Each(query, args, func(scan books.Scan) error {
		var format int
		var record, sampled string
		if err := scan(&format, &record, &sampled); err != nil {
			return err
		} else if format > historyFormat {
			return &fault.Error{Problem: "a check was recorded by a newer version of Tieout", Mend: "upgrade Tieout"}
		} else if h.More {
			return nil
		}
		c, samples := new(Check), map[int]*Samples{}
		err := errors.Join(json.Unmarshal([]byte(record), c), json.Unmarshal([]byte(cmp.Or(sampled, "{}")), &samples))
		if cmp.Or(f.Run, c.Run) != c.Run || cmp.Or(f.Task, c.Task) != c.Task || cmp.Or(f.Partition, c.Partition) != c.Partition {
			return err
		} else if h.More = len(h.Checks) == f.Limit; h.More {
			return err
		}
		for i := range c.Results {
			c.Results[i].Samples = samples[i]
		}
		h.Checks = append(h.Checks, c)
		return err
	})
}

// viewer is someone who reads the history.
type viewer struct {
	guard task.Guard
	privacy
	readable map[task.Table]bool
}

// limit leaves what the viewer may see of a result.
func (v viewer) limit(ctx context.Context, r *Result) error {
	sources := r.From
	if r.Samples != nil {
		sources = slices.Concat(r.Samples.From...)
	}
	readable := true
	for _, c := range sources {
		if _, asked := v.readable[c.Thing.Table]; !asked {
			refused := v.guard.Check(ctx, task.Footprint{Reads: []task.Use{{Thing: c.Thing}}})
			if refused != nil && fault.In(refused) == nil {
				return refused
			} else if err := v.learn(ctx, v.guard, c.Thing.Table); err != nil {
				return err
			}
			v.readable[c.Thing.Table] = refused == nil
		}
		readable = readable && v.readable[c.Thing.Table]
	}
	v.conceal(r)
	switch {
	case !readable && r.Samples != nil:
		r.Samples = nil
	case !readable && r.Value != "":
		r.Value, r.Found = "", "its figures are withheld from those who may not read the table"
	case r.Samples != nil:
		r.Samples.From = nil
	}
	r.From = nil
	return nil
}
