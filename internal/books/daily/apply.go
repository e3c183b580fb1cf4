package daily

import (
	"github.com/tieout/tieout/internal/books"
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
	query := `UPDATE breaks SET assignee = $1 WHERE id = $2 AND assigned_by = '' AND assignee <> $1`
	if !account && !r.changes.has(b.ID) { // later runs have had their say on it, and may not be replayed
		query += ` AND assignee = ''`
	}
	n, err := r.tx.Exec(query, b.Assignee, b.ID)
	if n > 0 {
		r.changes.assign(b)
	}
	return err
}
