package daily

import (
	"cmp"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/wire"
)

// apply brings the breaks into line with a run's outcome. One that a later run ended stays so
// until that is replayed, so only what really differs is written. For the same reason, the
// account of a break that stays open is left to the last run.
func (r *recording) apply(m *matching, isLast bool) error {
	m.run.Figures.WrittenOff = [2]int64{}
	for side := range m.carried {
		for i := range m.carried[side].rows {
			c := &m.carried[side].rows[i]
			if c.fate == isOpen && c.until > m.run.Place {
				continue
			}
			b := books.Break{ID: c.name(), State: books.Cleared, Until: c.until}
			if c.until == books.Forever {
				b.State = books.Opened
			} else if c.writtenOff {
				b.State = books.WrittenOff
			}
			if err := r.settle(m, side, &b, c.fate); err != nil {
				return err
			}
		}
	}
	err := m.news.each(func(record string) error {
		in := wire.Reader(record)
		b := books.Break{ID: in.Text()}
		readNews(in, &b)
		return r.tell(&b, isLast)
	})
	if err != nil {
		return err
	}
	return r.applyOwn(m, isLast)
}

// settle gives a break the state that follows from its fate in a run.
func (r *recording) settle(m *matching, side int, b *books.Break, f fate) error {
	switch place := m.run.Place; {
	case f == isMatched:
		return r.move(b, books.Cleared, place, place.Date())
	case f == isWrittenOff:
		m.run.Figures.WrittenOff[side]++
		return r.move(b, books.WrittenOff, place, place.Date())
	case b.Until <= place:
		return r.move(b, books.Opened, books.Forever, "")
	}
	return nil
}

// move changes a break's state, unless it has that already.
func (r *recording) move(b *books.Break, state books.State, until books.Place, on string) error {
	if b.State == state && b.Until == until {
		return nil
	}
	r.changes.note(b, state, until)
	b.State, b.Until, b.EndedOn = state, until, on
	_, err := r.tx.Exec(`UPDATE breaks SET state = $1, until = $2, ended_on = $3, version = version + 1 WHERE id = $4`, string(state), int64(until), on, b.ID)
	return err
}

// tell stores whom the rules give a break to, and perhaps the run's account of it. A new reason is a change that an approver must see.
func (r *recording) tell(b *books.Break, account bool) error {
	if account {
		_, err := r.tx.Exec(`UPDATE breaks SET version = CASE WHEN reason = $1 THEN version ELSE version + 1 END, reason = $1, detail = $2, key = $3
			WHERE id = $4 AND (reason <> $1 OR detail <> $2 OR key <> $3)`, b.Reason, b.Detail, b.Key, b.ID)
		if err != nil {
			return err
		}
	}
	if b.Assignee == "" {
		return nil
	}
	n, err := r.tx.Exec(`UPDATE breaks SET assignee = $1 WHERE id = $2 AND assigned_by = '' AND assignee <> $1`, b.Assignee, b.ID)
	if n > 0 {
		r.changes.assign(b)
	}
	return err
}

func (r *recording) applyOwn(m *matching, isLast bool) (err error) {
	var shapes [2]int64
	for side, shape := range m.shapes {
		if shapes[side], err = r.tx.AddShape(shape); err != nil {
			return err
		}
	}
	due := string(column.Value{Number: column.Int(m.plan.Keeping.Due(int64(dayOf(m.run.Date))))}.Append(nil, column.Type{Kind: column.Date}))
	var seen []uint64
	added := r.tx.AddBreaks()
	err = m.own.eachSorted(func(record string) (err error) {
		b := books.Break{Series: m.run.Series, Date: m.run.Date, Place: m.run.Place, Due: due}
		side, writeOff := readOwn(record, &b)
		b.Side, b.Shape = m.run.Sides[side], shapes[side]
		if m.hasBreaks {
			seen = append(seen, hashOf(b.ID))
			if old, err := r.tx.Break(b.ID); err != nil {
				return err
			} else if old != nil {
				return r.renew(m, side, old, &b, writeOff, isLast)
			}
		}
		state, until := books.Opened, books.Forever
		if writeOff {
			state, until, b.EndedOn = books.WrittenOff, b.Place, b.Place.Date()
			m.run.Figures.WrittenOff[side]++
		}
		if r.changes.note(&b, state, until); b.Assignee != "" {
			r.changes.assign(&b)
		}
		b.State, b.Until = state, until
		return added.Add(&b)
	})
	if err = cmp.Or(err, added.Flush()); err != nil || !m.hasBreaks || m.run.Place.IsAdjustment() {
		return err
	}
	slices.Sort(seen)
	return r.endVanished(m, seen)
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
