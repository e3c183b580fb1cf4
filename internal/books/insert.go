package books

import "strconv"

// AddBreak stores a new break, at version 1.
func (tx *Tx) AddBreak(b *Break) error {
	added := tx.AddBreaks()
	if err := added.Add(b); err != nil {
		return err
	}
	return added.Flush()
}

// BreakAdder stores new breaks many at a time. They are there once it is flushed.
type BreakAdder struct {
	tx   *Tx
	args []any
	last Break // whose grace was noted
}

// AddBreaks returns an adder.
func (tx *Tx) AddBreaks() *BreakAdder { return &BreakAdder{tx: tx} }

const (
	addedColumns = `id, workspace, series, side, date, state, place, until, ord, due, ended_on, reason, detail, lines, key,
		amount, size, currency, assignee, flag, shape, cells`
	addedWidth  = 22
	addedAtOnce = 32
)

// Add stores a break, at version 1.
func (a *BreakAdder) Add(b *Break) error {
	if b.Version = 1; b.Series != a.last.Series || b.Date != a.last.Date || b.Due != a.last.Due {
		a.last = *b
		if err := a.tx.NoteGrace(b); err != nil {
			return err
		}
	}
	a.args = append(a.args, b.ID, a.tx.Workspace, b.Series, b.Side, b.Date, string(b.State), int64(b.Place), int64(b.Until), b.Order, b.Due, b.EndedOn,
		b.Reason, Storable(b.Detail), Storable(b.Lines), Storable(b.Key), b.Amount, SizeOf(b.Amount), Storable(b.Currency), b.Assignee, b.Flag, b.Shape, b.Cells)
	if len(a.args) < addedAtOnce*addedWidth {
		return nil
	}
	return a.Flush()
}

// Flush stores the breaks that are waiting.
func (a *BreakAdder) Flush() error {
	if len(a.args) == 0 {
		return nil
	}
	// SQLite would otherwise copy every page that a statement touches, so as to undo it alone.
	query := []byte(`INSERT OR FAIL`)
	if a.tx.books.postgres {
		query = []byte(`INSERT`)
	}
	query = append(query, ` INTO breaks (`+addedColumns+`) VALUES (`...)
	for i := range a.args {
		if i > 0 && i%addedWidth == 0 {
			query = append(query, "), ("...)
		} else if i > 0 {
			query = append(query, ", "...)
		}
		if a.tx.books.postgres {
			query = strconv.AppendInt(append(query, '$'), int64(i+1), 10)
		} else {
			query = append(query, '?')
		}
	}
	_, err := a.tx.Exec(string(append(query, ')')), a.args...)
	a.args = a.args[:0]
	return err
}
