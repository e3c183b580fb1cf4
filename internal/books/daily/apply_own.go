package daily

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
	"golang.org/x/sync/errgroup"
)

// applyOwn enters the breaks among a run's own rows.
func (r *recording) applyOwn(m *matching, isLast bool) (err error) {
	var shapes [2]int64
	for side, shape := range m.shapes {
		if shapes[side], err = r.tx.AddShape(shape); err != nil {
			return err
		}
	}
	due := string(column.Value{Number: column.Int(m.plan.Keeping.Due(int64(dayOf(m.run.Date))))}.Append(nil, column.Type{Kind: column.Date}))
	read := func(record string, b *books.Break) (side int, writeOff bool) {
		*b = books.Break{Series: m.run.Series, Date: m.run.Date, Place: m.run.Place, Due: due}
		side, writeOff = readOwn(record, b)
		b.Side, b.Shape = m.run.Sides[side], shapes[side]
		return side, writeOff
	}
	if !m.hasBreaks {
		return r.addNew(m, &m.own, read)
	}
	var seen []uint64
	var now books.Break
	fresh := spool{dir: m.own.dir}
	defer fresh.discard()
	err = m.own.eachSorted(func(record string) error {
		side, writeOff := read(record, &now)
		seen = append(seen, hashOf(now.ID))
		old, err := r.tx.Break(now.ID)
		if err != nil {
			return err
		} else if old == nil {
			return fresh.add(wire.Bytes(record))
		}
		return r.renew(m, side, old, &now, writeOff, isLast)
	})
	if err == nil {
		err = r.addNew(m, &fresh, read)
	}
	if err != nil || m.run.Place.IsAdjustment() {
		return err
	}
	slices.Sort(seen)
	return r.endVanished(m, seen)
}

// addNew stores breaks that the books have never had. The database's thread sets the pace of a large run, so it does nothing else.
func (r *recording) addNew(m *matching, records *spool, read func(string, *books.Break) (side int, writeOff bool)) error {
	const ahead = 64
	ready := make(chan *books.NewBreaks, ahead)
	var failed atomic.Bool
	var reading errgroup.Group
	reading.Go(func() error {
		var b books.Break
		some := new(books.NewBreaks)
		defer func() {
			ready <- some
			close(ready)
		}()
		return records.eachSorted(func(record string) error {
			side, writeOff := read(record, &b)
			state, until := books.Opened, books.Forever
			if writeOff {
				state, until, b.EndedOn = books.WrittenOff, b.Place, b.Place.Date()
				m.run.Figures.WrittenOff[side]++
			}
			if r.changes.note(&b, state, until); b.Assignee != "" {
				r.changes.assign(&b)
			}
			if b.State, b.Until = state, until; some.Add(&b) {
				ready <- some
				some = new(books.NewBreaks)
			}
			if failed.Load() {
				return context.Canceled
			}
			return nil
		})
	})
	var err error
	for some := range ready {
		if err == nil {
			err = r.tx.AddBreaks(some)
			failed.Store(err != nil)
		}
	}
	return cmp.Or(err, reading.Wait())
}

// renew deals with a row that is a break of its date once again.
func (r *recording) renew(m *matching, side int, old, now *books.Break, writeOff, isLast bool) error {
	if err := r.redescribe(old, now); err != nil || m.held[old.ID] {
		return err
	}
	f := isOpen
	if writeOff && !old.Reopened {
		f = isWrittenOff
	}
	account := isLast || old.Until <= m.run.Place
	if err := r.settle(m, side, old, f); err != nil {
		return err
	}
	return r.tell(now, account)
}

// redescribe stores what may change about a row while it keeps its identity.
func (r *recording) redescribe(old, now *books.Break) error {
	now.Lines = books.Storable(now.Lines)
	if old.Order == now.Order && old.Lines == now.Lines && old.Due == now.Due && old.Shape == now.Shape && old.Cells == now.Cells && old.Amount == now.Amount {
		return nil
	}
	if r.changes.disturb(old); old.Due != now.Due {
		if err := r.tx.NoteGrace(now); err != nil {
			return err
		}
	}
	_, err := r.tx.Exec(`UPDATE breaks SET ord = $1, lines = $2, due = $3, shape = $4, cells = $5, amount = $6 WHERE id = $7`,
		now.Order, now.Lines, now.Due, now.Shape, now.Cells, now.Amount, old.ID)
	return err
}
