package daily

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/fault"
)

// mostAdjusted is how many rows one adjustment may take away or change. Each becomes a break, and so do its counterparts.
const mostAdjusted = 250_000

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
	var added, renewed [2]matched.Orders
	var changed []string
	isRemoved := map[string]bool{}
	err := r.compareRows(current, func(d difference, side int, id string, order int64) error {
		switch {
		case d == rowRemoved:
			isRemoved[id] = true
		case d == rowChanged:
			changed = append(changed, id)
			renewed[side].Add(order)
		case current != nil:
			// A row that was withdrawn and has come back has its break already, and is carried in as that.
			if b, err := r.tx.Break(id); err != nil {
				return err
			} else if b != nil {
				renewed[side].Add(order)
				return r.move(b, books.Opened, books.Forever, "")
			}
			fallthrough
		default:
			added[side].Add(order)
		}
		if len(isRemoved)+len(changed) <= mostAdjusted {
			return nil
		}
		return &fault.Error{
			Problem: fmt.Sprintf("%s is closed, and this run would take away or change more than %d of its rows", run.Date, mostAdjusted),
			Mend:    "check that the files and lookups are for that date, and that the plan reads the same fields as it did then",
		}
	})
	removed := slices.Sorted(maps.Keys(isRemoved))
	if err == nil {
		err = r.undoMatches(slices.Concat(removed, changed), isRemoved)
	}
	if err == nil {
		err = r.takeAway(removed)
	}
	for side := range renewed {
		if err == nil && !renewed[side].IsEmpty() {
			err = r.renewFields(side, &renewed[side], &added[side])
		}
	}
	if err == nil && current != nil {
		err = r.warnOfLookups(current)
	}
	if err != nil {
		return err
	}
	run.Figures.Rows = r.report.RowsAdded
	return r.replay(r.first.plan, run, &added, isLast)
}

// renewFields gives the breaks of some rows the fields that the correction has for them. A row with no break
// was optional and found no match, so it is added to those that are tried again.
func (r *recording) renewFields(side int, renewed, added *matched.Orders) error {
	shape, err := r.tx.AddShape(r.first.shapes[side])
	if err != nil {
		return err
	}
	return matched.ReadRows(r.tx, r.first.run, side, func(rows *kept.Rows, _ []int32, namer *kept.Namer) error {
		for i, order := range rows.Order.Ints {
			if !renewed.Has(order) {
				continue
			}
			old, err := r.tx.Break(namer.ID(rows, i))
			if err != nil {
				return err
			} else if old == nil {
				added.Add(order)
				continue
			}
			now := books.Break{Due: old.Due, Shape: shape}
			now.Describe(rows, i)
			now.Order, now.Lines = old.Order, old.Lines // by these it stands over its row in the run that took it in
			if err := r.redescribe(old, &now); err != nil {
				return err
			}
		}
		return nil
	})
}

// undoMatches opens some rows of a closed date, and those that the closed period had matched with them.
func (r *recording) undoMatches(ids []string, isRemoved map[string]bool) error {
	var inClosedMatch []string
	for _, id := range ids {
		b, err := r.tx.Break(id)
		if err != nil {
			return err
		}
		if b == nil || b.State == books.Cleared && b.Until < r.first.run.Place {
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
	return nil
}

func (r *recording) takeAway(ids []string) error {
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
