package books

import (
	"strconv"
	"strings"
)

// AddBreak stores a new break, at version 1.
func (tx *Tx) AddBreak(b *Break) error {
	var one NewBreaks
	one.Add(b)
	return tx.AddBreaks(&one)
}

// NewBreaks are a few breaks that one statement can store. Making them ready needs no
// transaction, so another goroutine can do that. They have the first one's series, date, place, due and flag.
type NewBreaks struct {
	first Break
	args  []any
}

const (
	sharedColumns = `workspace, series, date, place, due, flag`
	ownColumns    = `id, side, state, until, ord, ended_on, reason, detail, lines, key, amount, size, currency, assignee, shape, cells`
	sharedWidth   = 6
	ownWidth      = 16
	addedAtOnce   = 64
)

// Add takes a break, and reports whether there is room for no more.
func (n *NewBreaks) Add(b *Break) (full bool) {
	if b.Version = 1; n.args == nil {
		n.first, n.args = *b, append(make([]any, 0, sharedWidth+addedAtOnce*ownWidth), nil, b.Series, b.Date, int64(b.Place), b.Due, b.Flag)
	}
	n.args = append(n.args, b.ID, b.Side, string(b.State), int64(b.Until), b.Order, b.EndedOn, b.Reason, Storable(b.Detail), Storable(b.Lines),
		Storable(b.Key), b.Amount, SizeOf(b.Amount), Storable(b.Currency), b.Assignee, b.Shape, b.Cells)
	return len(n.args) == cap(n.args)
}

// AddBreaks stores them, at version 1.
func (tx *Tx) AddBreaks(n *NewBreaks) error {
	if n.args == nil {
		return nil
	}
	if noted := &tx.noted; noted.Series != n.first.Series || noted.Date != n.first.Date || noted.Due != n.first.Due {
		*noted = n.first
		if err := tx.NoteGrace(noted); err != nil {
			return err
		}
	}
	rows := len(n.args) / ownWidth
	if tx.inserts[rows] == "" {
		tx.inserts[rows] = insertOf(rows, tx.books.postgres)
	}
	for row := range rows {
		tx.Touch(n.args[sharedWidth+row*ownWidth].(string))
	}
	n.args[0] = tx.Workspace
	_, err := tx.Exec(tx.inserts[rows], n.args...)
	return err
}

func insertOf(rows int, postgres bool) string {
	// With OR FAIL, SQLite does not copy every page that a statement touches so as to undo it alone.
	verb, numbered := "INSERT OR FAIL", "?"
	if postgres {
		verb, numbered = "INSERT", "$"
	}
	values := make([]string, rows)
	for row := range values {
		marks := make([]string, sharedWidth+ownWidth)
		for i := range marks {
			switch {
			case i < sharedWidth:
				marks[i] = numbered + strconv.Itoa(i+1)
			case postgres:
				marks[i] = numbered + strconv.Itoa(row*ownWidth+i+1)
			default:
				marks[i] = "?" // SQLite looks for numbered ones in a list
			}
		}
		values[row] = "(" + strings.Join(marks, ", ") + ")"
	}
	return verb + " INTO breaks (" + sharedColumns + ", " + ownColumns + ") VALUES " + strings.Join(values, ", ")
}
