package daily

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/account"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/summary"
)

// Action is what a run amounted to.
type Action string

// The actions.
const (
	Recorded  Action = "recorded"  // a date that had no run
	Unchanged Action = "unchanged" // the same inputs again
	Restated  Action = "restated"
	Adjusted  Action = "adjusted" // a correction of a closed date
)

// Change is what a restatement did to a break, all replays taken together. Besides these, it may be the state in which the break ended.
type Change string

// The changes.
const (
	NewBreak Change = "opened"
	Reopened Change = "reopened"
	Redated  Change = "redated" // it still ends as it did, but on another date
)

// Report says what a run did to the books.
type Report struct {
	Plan      string     `json:"plan"`
	Partition string     `json:"partition"`
	Date      string     `json:"date"`
	Action    Action     `json:"action"`
	First     bool       `json:"first,omitempty"`     // of its plan and partition
	BookedOn  string     `json:"booked_on,omitempty"` // an adjustment
	Run       *books.Run `json:"run"`

	// Before, and the rows by side, compare the run with the one that it replaces.
	Before      *books.Figures   `json:"before,omitempty"`
	RowsAdded   [2]int64         `json:"rows_added"`
	RowsRemoved [2]int64         `json:"rows_removed"`
	RowsChanged [2]int64         `json:"rows_changed"` // in what rules made of them
	Replayed    []Replay         `json:"replayed,omitempty"`
	Changes     map[Change]int64 `json:"changes,omitempty"`
	Examples    []Example        `json:"examples,omitempty"` // the first few of those
	Flagged     int64            `json:"flagged"`
	Flags       []Flag           `json:"flags,omitempty"` // the first few

	// Open counts the series' open breaks, and Overdue those that are past their grace on the date AsOf.
	Open    int64  `json:"open"`
	Overdue int64  `json:"overdue"`
	AsOf    string `json:"as_of"`

	Warnings []string         `json:"warnings,omitempty"`
	Summary  *summary.Summary `json:"-"`
}

// Replay is a later date that was matched again.
type Replay struct {
	Date   string        `json:"date"`
	Before books.Figures `json:"before"`
	After  books.Figures `json:"after"`
}

// Example is one break that changed.
type Example struct {
	Change Change       `json:"change"`
	Break  *books.Break `json:"break"`
}

// Flag is a break on which people's work did not survive.
type Flag struct {
	Break string `json:"break"`
	Why   string `json:"why"`
}

const mostListed = 20

func (r *Report) flag(id, why string) {
	if r.Flagged++; len(r.Flags) < mostListed {
		r.Flags = append(r.Flags, Flag{id, why})
	}
}

// describe completes the report from the books as the run leaves them.
func (r *recording) describe() (err error) {
	report := &r.report
	if report.Run, err = currentRun(r.tx, r.series, report.Date); err != nil {
		return err
	}
	report.Changes = r.changes.counts
	for _, id := range slices.Sorted(maps.Keys(r.changes.net)) {
		kind := r.changes.net[id].kind()
		if kind == "" {
			continue
		}
		if report.Changes[kind]++; len(report.Examples) < mostListed {
			b, failed := r.tx.Break(id)
			report.Examples, err = append(report.Examples, Example{kind, b}), cmp.Or(err, failed)
		}
	}
	if err != nil {
		return err
	}
	if err := r.coverExamples(); err != nil {
		return err
	}
	warnings, err := account.Check(r.tx, r.series, report.Date)
	if err != nil {
		return err
	}
	report.Warnings = append(report.Warnings, warnings...)
	return r.countOpen()
}

func (r *recording) coverExamples() error {
	if r.report.Examples == nil {
		return nil
	}
	veil, err := access.NewVeils(r.tx).Of(r.series)
	if err != nil {
		return err
	}
	shapes, err := r.tx.Shapes()
	for i, e := range r.report.Examples {
		r.report.Examples[i].Break = veil.Cover(e.Break, shapes[e.Break.Shape])
	}
	return err
}

// countOpen looks beyond the index only for the breaks that are young enough to be pending.
func (r *recording) countOpen() (err error) {
	report := &r.report
	if report.AsOf, err = r.tx.LastDate(r.series); err != nil {
		return err
	}
	from, err := r.tx.PendingFrom(r.series, report.AsOf)
	if err != nil {
		return err
	}
	var pending int64
	_, err = r.tx.Get(`SELECT count(*) FROM breaks WHERE series = $1 AND state = 'open'`, []any{r.series.ID}, &report.Open)
	if err == nil && from <= report.AsOf {
		firstID, _ := kept.IDRange(r.series.ID, from)
		_, err = r.tx.Get(`SELECT count(*) FROM `+books.OpenBetween("due")+` WHERE due > $4`, []any{r.series.ID, firstID, "z", report.AsOf}, &pending)
	}
	report.Overdue = report.Open - pending
	return err
}
