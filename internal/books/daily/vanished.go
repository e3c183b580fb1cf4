package daily

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
)

// endVanished deals with the date's breaks that its run no longer has: each is now matched at once, or its row has gone.
func (r *recording) endVanished(m *matching, seen []uint64) error {
	vanished := map[string]bool{}
	err := r.tx.EachBreakOn(m.run.Series, m.run.Date, func(b *books.Break) error {
		if _, found := slices.BinarySearch(seen, hashOf(b.ID)); !found && b.Place == m.run.Place {
			vanished[b.ID] = true
		}
		return nil
	})
	if err != nil || len(vanished) == 0 {
		return err
	}
	if m.run == r.first.run {
		if err := r.first.stored(); err != nil {
			return err
		}
	}
	used, err := matched.Used(r.tx, m.run)
	for side := range used {
		if err == nil {
			err = r.clearMatched(m, side, &used[side], vanished)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(vanished)) {
		if err == nil {
			err = r.withdraw(id)
		}
		if err == nil { // its old place in the file is another row's now
			_, err = r.tx.Exec(`UPDATE breaks SET ord = 0 WHERE id = $1 AND ord <> 0`, id)
		}
	}
	return err
}

func (r *recording) clearMatched(m *matching, side int, used *matched.Orders, vanished map[string]bool) error {
	shape, err := r.tx.AddShape(m.shapes[side])
	if err != nil {
		return err
	}
	var id []byte
	return matched.ReadRows(r.tx, m.run, side, func(rows *kept.Rows, _ []int32, namer *kept.Namer) error {
		for i, order := range rows.Order.Ints {
			if !used.Has(order) {
				continue
			}
			if id = namer.AppendID(id[:0], rows, i); !vanished[string(id)] {
				continue
			}
			delete(vanished, string(id))
			old, err := r.tx.Break(string(id))
			if err != nil {
				return err
			}
			now := books.Break{Due: old.Due, Shape: shape}
			now.Describe(rows, i)
			if err := cmp.Or(r.redescribe(old, &now), r.settle(m, side, old, isMatched)); err != nil {
				return err
			}
		}
		return nil
	})
}

// withdraw ends a break whose row has gone, and flags whatever people had made of it.
func (r *recording) withdraw(id string) error {
	b, err := r.tx.Break(id)
	if err != nil || b.State == books.Withdrawn {
		return err
	}
	was, on := b.State, max(b.Date, r.first.run.Place.Date())
	if err := r.move(b, books.Withdrawn, books.Never, on); err != nil {
		return err
	}
	gone := fmt.Sprintf("a correction of %s took its row away", b.Date)
	switch {
	case b.Decision != 0 && was == books.Matched:
		return cmp.Or(r.flag(b, fmt.Sprintf("it was matched by hand (request %d), but %s", b.Decision, gone)), r.voidMatch(b))
	case b.Decision != 0:
		return cmp.Or(r.flag(b, fmt.Sprintf("it was written off (request %d), but %s", b.Decision, gone)), r.flagWriteOff(b))
	case b.AssignedBy != "" && b.Assignee != "":
		return r.flag(b, fmt.Sprintf("it was assigned to %s, but %s", b.Assignee, gone))
	case b.Reopened:
		return r.flag(b, "it was reopened by hand, but "+gone)
	}
	return nil
}

func (r *recording) flag(b *books.Break, why string) error {
	r.report.flag(b.ID, why)
	_, err := r.tx.Exec(`UPDATE breaks SET flag = $1, decision = 0 WHERE id = $2`, why, b.ID)
	return err
}

// voidMatch opens the other rows of a manual match that has lost one. Those that were held before it are held again.
func (r *recording) voidMatch(gone *books.Break) error {
	ids, err := r.tx.BreaksOf(gone.Decision)
	if err != nil {
		return err
	}
	why := fmt.Sprintf("it was matched by hand (request %d) with %s, whose row a correction of %s took away", gone.Decision, gone.ID, gone.Date)
	for _, id := range ids {
		b, err := r.tx.Break(id)
		if err != nil {
			return err
		}
		if b.Decision != gone.Decision {
			continue
		}
		var wasHeld bool
		_, err = r.tx.Get(`SELECT held FROM decision_breaks WHERE workspace = $1 AND decision = $2 AND break = $3`, []any{r.tx.Workspace, b.Decision, id}, &wasHeld)
		if err != nil {
			return err
		}
		until := books.Forever
		if wasHeld || b.Place == books.Never {
			until = books.Never
		}
		if err := cmp.Or(r.move(b, books.Opened, until, ""), r.flag(b, why)); err != nil {
			return err
		}
		if b.Series == r.series.ID {
			continue
		}
		other, err := r.tx.SeriesByID(b.Series)
		if err == nil {
			err = r.tx.Revise(other)
		}
		if err != nil {
			return err
		}
	}
	return r.flagDecision(gone, "void")
}

// flagWriteOff leaves a write-off standing for its other rows, if it has any.
func (r *recording) flagWriteOff(gone *books.Break) error {
	var id string
	stands, err := r.tx.Get(`SELECT b.id FROM decision_breaks d JOIN breaks b ON b.id = d.break
		WHERE d.workspace = $1 AND d.decision = $2 AND b.decision = $2 LIMIT 1`, []any{r.tx.Workspace, gone.Decision}, &id)
	if err != nil {
		return err
	}
	if stands {
		return r.flagDecision(gone, "approved")
	}
	return r.flagDecision(gone, "void")
}

func (r *recording) flagDecision(gone *books.Break, state string) error {
	_, err := r.tx.Exec(`UPDATE decisions SET state = $1, flag = $2 WHERE workspace = $3 AND id = $4`,
		state, fmt.Sprintf("a correction of %s took away the row of %s", gone.Date, gone.ID), r.tx.Workspace, gone.Decision)
	return err
}
