package daily

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/fault"
)

// mostWithdrawn is how many rows one adjustment may take away. Each becomes a break, and so do its counterparts.
const mostWithdrawn = 250_000

// adjust enters the difference between a closed date's rows and the corrected ones, as a run of its own at
// the start of the open period. It is never replayed, and the closed runs stay as they are.
func (r *recording) adjust(current *books.Run, isLast bool) error {
	run := r.first.run
	r.report.BookedOn = run.Place.Date()
	if current != nil && !slices.Equal(slices.Sorted(slices.Values(current.Sides[:])), slices.Sorted(slices.Values(run.Sides[:]))) {
		return &fault.Error{
			Place:   fault.Place{File: r.first.plan.File},
			Problem: fmt.Sprintf("%s is closed, and was run with the sides %s and %s", run.Date, current.Sides[0], current.Sides[1]),
			Mend:    "correct it with a plan that has those sides",
		}
	}
	var added [2]matched.Orders
	var removed []string
	err := r.compareRows(current, func(side int, id string, order int64) error {
		if current != nil {
			// A row that was withdrawn and has come back has its break already, and is carried in as that.
			if b, err := r.tx.Break(id); err != nil {
				return err
			} else if b != nil {
				return r.move(b, books.Opened, books.Forever, "")
			}
		}
		added[side].Add(order)
		return nil
	}, func(_ int, id string) error {
		if removed = append(removed, id); len(removed) <= mostWithdrawn {
			return nil
		}
		return &fault.Error{
			Problem: fmt.Sprintf("%s is closed, and these files would take more than %d of its rows away", run.Date, mostWithdrawn),
			Mend:    "check that they are for that date, and that the plan reads the same fields as it did then",
		}
	})
	if err == nil {
		err = r.takeAway(removed)
	}
	if err != nil {
		return err
	}
	run.Figures.Rows = r.report.RowsAdded
	return r.replay(r.first.plan, run, &added, isLast)
}

// takeAway withdraws rows of a closed date, and opens those that the closed period had matched with them.
func (r *recording) takeAway(ids []string) error {
	place, isRemoved := r.first.run.Place, map[string]bool{}
	var inClosedMatch []string
	for _, id := range ids {
		b, err := r.tx.Break(id)
		if err != nil {
			return err
		}
		if isRemoved[id] = true; b == nil || b.State == books.Cleared && b.Until < place {
			inClosedMatch = append(inClosedMatch, id)
		}
	}
	matches, err := matched.Find(r.tx, r.series.ID, inClosedMatch...)
	if err != nil {
		return err
	}
	undone := map[*matched.Match]bool{}
	for _, id := range slices.Sorted(maps.Keys(matches)) {
		if m := matches[id]; !undone[m] {
			undone[m] = true
			for i := range m.Rows {
				if err := r.unmatch(&m.Rows[i], isRemoved[m.Rows[i].ID]); err != nil {
					return err
				}
			}
		}
	}
	for _, id := range ids {
		b, err := r.tx.Break(id)
		if b != nil && err == nil { // an optional row that found no match has none
			err = r.withdraw(id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *recording) unmatch(row *matched.Row, isRemoved bool) (err error) {
	b := &row.Break
	if b.State != "" {
		return r.move(b, books.Opened, books.Forever, "")
	}
	if b.Shape, err = r.tx.AddShape(row.Fields); err != nil {
		return err
	}
	b.Until = books.Never
	r.changes.note(b, books.Opened, books.Forever)
	b.State, b.Until, b.EndedOn = books.Opened, books.Forever, ""
	b.Reason, b.Detail = "no_counterpart", "a correction of "+r.first.run.Date+" undid its match"
	if isRemoved {
		b.Reason = "corrected"
	}
	return r.tx.AddBreak(b)
}
