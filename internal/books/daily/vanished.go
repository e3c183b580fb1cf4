package daily

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
	"github.com/tieout/tieout/internal/books/matched"
)

// vanished is a break that its date's run no longer has: it is now matched at once, or its row has gone.
type vanished struct {
	id        [kept.IDLength]byte
	isMatched bool
}

func (v vanished) compare(id []byte) int { return bytes.Compare(v.id[:], id) }

// memoryPerVanished lets them take an eighth of the run's memory. Each lot of them costs one reading of the date's rows.
var memoryPerVanished = 8 * int64(unsafe.Sizeof(vanished{}))

// endVanished deals with the date's breaks that are not among those seen.
func (r *recording) endVanished(m *matching, seen []uint64) error {
	var lot []vanished
	err := r.tx.EachPageOn(m.run.Series, m.run.Date, func(page []*books.Break) error {
		for _, b := range page {
			if _, found := slices.BinarySearch(seen, hashOf(b.ID)); !found && b.Place == m.run.Place {
				lot = append(lot, vanished{id: [kept.IDLength]byte([]byte(b.ID))})
			}
		}
		if int64(len(lot)) <= r.options.Memory/memoryPerVanished {
			return nil
		}
		full := lot
		lot = lot[:0]
		return r.endLot(m, full)
	})
	if err != nil || len(lot) == 0 {
		return err
	}
	return r.endLot(m, lot)
}

func (r *recording) endLot(m *matching, lot []vanished) error {
	slices.SortFunc(lot, func(a, b vanished) int { return a.compare(b.id[:]) }) // the database may have another collation
	if m.run == r.first.run {
		if err := r.first.stored(); err != nil {
			return err
		}
	}
	used, err := matched.Used(r.tx, m.run)
	for side := range used {
		if err == nil {
			err = r.clearMatched(m, side, &used[side], lot)
		}
	}
	for _, v := range lot {
		if err != nil || v.isMatched {
			continue
		}
		id := string(v.id[:])
		if err = r.withdraw(id); err == nil { // its old place in the file is another row's now
			_, err = r.tx.Exec(`UPDATE breaks SET ord = 0 WHERE id = $1 AND ord <> 0`, id)
		}
	}
	return err
}

func (r *recording) clearMatched(m *matching, side int, used *matched.Orders, lot []vanished) error {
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
			id = namer.AppendID(id[:0], rows, i)
			at, found := slices.BinarySearchFunc(lot, id, vanished.compare)
			if !found {
				continue
			}
			lot[at].isMatched = true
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
