package daily

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/summary"
)

const outcomeFormat = 1

// Outcome is what the books have of a date's last statement.
type Outcome struct {
	// Run is as of its last replay, and Summary as it was when its files were read.
	Run     *books.Run
	Summary *summary.Summary
	// Report is the one that it was recorded with, less its examples, and Folder is where its result was
	// written, which may hold anything by now. A run that an older version recorded has neither.
	Report *Report
	Folder string
}

func (r *recording) keepOutcome(action Action) error {
	if action == Unchanged {
		return nil
	}
	kept := r.report
	kept.Action, kept.Examples = action, nil // they are masked only for whoever ran it
	text, err := json.Marshal(kept)
	if err != nil {
		return err
	}
	folder, _ := filepath.Abs(r.options.Out) // the engine has found it
	_, err = r.tx.Exec(`INSERT INTO run_results (workspace, series, date, format, folder, report) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (series, date) DO UPDATE SET format = excluded.format, folder = excluded.folder, report = excluded.report`,
		r.tx.Workspace, r.series.ID, kept.Date, outcomeFormat, books.Storable(folder), string(text))
	return err
}

// NoteFolder says where a run that changed nothing has written its date's result again.
func NoteFolder(ctx context.Context, s books.Session, again *Report, folder string) error {
	return s.Write(ctx, "run", func(tx *books.Tx) error {
		current, err := currentRun(tx, &books.Series{ID: again.Run.Series}, again.Date)
		if err != nil || current == nil || current.Inputs != inputsOf(again.Summary) {
			return err
		}
		tx.Unlogged()
		_, err = tx.Exec(`INSERT INTO run_results (workspace, series, date, format, folder, report) VALUES ($1, $2, $3, $4, $5, 'null')
			ON CONFLICT (series, date) DO UPDATE SET folder = excluded.folder`, tx.Workspace, current.Series, again.Date, outcomeFormat, books.Storable(folder))
		return err
	})
}

// OutcomeOf returns that of a date.
func OutcomeOf(ctx context.Context, s books.Session, plan, partition, date string) (*Outcome, error) {
	o := new(Outcome)
	return o, s.Read(ctx, "run.show", func(tx *books.Tx) error {
		series, err := tx.Series(plan, partition)
		if err != nil {
			return err
		}
		if o.Run, err = currentRun(tx, series, date); err != nil {
			return err
		} else if o.Run == nil {
			return &fault.Error{
				Problem: fmt.Sprintf("the books have no run of %s for %s", fault.Quote(series.String()), fault.Quote(date)),
				Mend:    "check the plan's name and the partition, and write the date as 2026-11-30", Cause: fault.ErrMissing,
			}
		}
		if o.Summary, err = tx.Summary(o.Run); err != nil {
			return err
		}
		var report string
		found, err := tx.Get(`SELECT folder, report FROM run_results WHERE series = $1 AND date = $2 AND format <= $3`, []any{series.ID, date, outcomeFormat}, &o.Folder, &report)
		if !found {
			return err
		}
		return json.Unmarshal([]byte(report), &o.Report)
	})
}

// SameRun reports whether two summaries are of one plan and date, on the same inputs.
func SameRun(a, b *summary.Summary) bool {
	return a.Name == b.Name && a.Partition == b.Partition && a.Date == b.Date && inputsOf(a) == inputsOf(b)
}
