package books

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/books/kept"
)

// State is what has become of a break.
type State string

// The states.
const (
	Opened     State = "open"
	Cleared    State = "cleared"     // a run or a watch found its counterpart
	Matched    State = "matched"     // by hand
	WrittenOff State = "written_off" // by hand, or with no Decision by a rule
	Withdrawn  State = "withdrawn"   // a correction took its row away
)

// Break is a row that is, or once was, unmatched. It is never deleted, and it has the
// last word on its row: a run's file of matches counts only for rows that have no Break.
type Break struct {
	ID     string
	Series int64
	Side   string
	Date   string // the business date of its row
	State  State
	// It is carried into the runs after Place, up to and including Until. Until is Forever
	// while it is open, the place of the run that cleared it or wrote it off, and Never
	// if no run may match it: people have decided or hold it, it is withdrawn, or it
	// is live, in which case Place is Never too.
	Place, Until Place
	Order        int64  // in the file order of its date, or the time of a live one
	Due          string // the first business date on which it is no longer pending
	EndedOn      string // the business date on which it ceased to be open

	Reason, Detail   string
	Lines, Key       string
	Amount, Currency string // "" if its side has none

	Assignee   string
	AssignedBy string // "" for a rule, which never overrides a person
	Decision   int64  // the approved request that ended it, or 0
	Reopened   bool   // by a person, so no rule may write it off
	Flag       string // why someone should look at it again
	Version    int64

	Shape int64
	Cells string // a JSON array of its fields as text or null, in the order of its shape
}

// BreakColumns are those that [ScanBreak] reads.
const BreakColumns = `id, series, side, date, state, place, until, ord, due, ended_on, reason, detail, lines, key, amount, currency,
	assignee, assigned_by, decision, reopened, flag, version, shape, cells`

// OpenLabel is spelled as in the two indexes of open breaks.
const OpenLabel = `('<' || side || '|' || reason || '/' || currency || '@' || assignee || '>')`

// IsOpenLive is spelled as in the index of live breaks, which has them by series, ord and id.
const IsOpenLive = `state = 'open' AND place = 0`

// OpenBetween returns a table of some columns of the open breaks of the series $1 whose IDs are from $2 to $3. It has
// them read by age, which is how they are stored. By the index of amounts, each would be a read from disk of its own.
func OpenBetween(columns string) string {
	return `(SELECT ` + columns + ` FROM breaks WHERE series = $1 AND state = 'open' AND id || '' BETWEEN $2 AND $3
		ORDER BY ` + OpenLabel + `, id LIMIT 9223372036854775807) AS open_breaks`
}

// ScanBreak reads a row of BreakColumns.
func ScanBreak(scan Scan, b *Break) error {
	return scan(&b.ID, &b.Series, &b.Side, &b.Date, (*string)(&b.State), (*int64)(&b.Place), (*int64)(&b.Until), &b.Order, &b.Due, &b.EndedOn,
		&b.Reason, &b.Detail, &b.Lines, &b.Key, &b.Amount, &b.Currency,
		&b.Assignee, &b.AssignedBy, &b.Decision, &b.Reopened, &b.Flag, &b.Version, &b.Shape, &b.Cells)
}

// Break returns nil if the workspace has none with that ID.
func (tx *Tx) Break(id string) (*Break, error) {
	statement, err := tx.prepare(`SELECT ` + BreakColumns + ` FROM breaks WHERE id = $1 AND workspace = $2`)
	if err != nil {
		return nil, err
	}
	b := new(Break)
	if err := ScanBreak(statement.QueryRow(id, tx.Workspace).Scan, b); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, tx.books.explain(tx.Ctx, err)
	}
	return b, nil
}

// EachPageOn visits the breaks of a series' business date, in any state, by ID and some at a time.
// A visit may keep them, and use the transaction.
func (tx *Tx) EachPageOn(series int64, date string, visit func([]*Break) error) error {
	const size = 2048
	first, last := kept.IDRange(series, date)
	for after, n := first[:len(first)-1], size; n == size; {
		var page []*Break
		n = 0
		err := tx.Each(`SELECT `+BreakColumns+` FROM breaks WHERE id > $1 AND id <= $2 ORDER BY id LIMIT $3`, []any{after, last, size}, func(scan Scan) error {
			b := new(Break)
			err := ScanBreak(scan, b)
			if n, after = n+1, b.ID; b.Series == series {
				page = append(page, b)
			}
			return err
		})
		if err == nil {
			err = visit(page)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Describe fills in what a break takes from its row, which is row i of some.
func (b *Break) Describe(r *kept.Rows, i int) {
	b.Side, b.Order, b.Lines = r.Shape.Side, r.Order.Ints[i], strings.Clone(r.Name(i))
	b.Amount, b.Currency = string(r.Amount.Append(nil, i)), string(r.Currency.Append(nil, i))
	b.Cells = string(kept.AppendCells(nil, r.Fields.Cols, i))
}

// Storable replaces what PostgreSQL's text cannot hold.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// SizeOf spells an amount without its sign so that larger ones sort later, at any scale and in any collation.
func SizeOf(amount string) string {
	if amount == "" {
		return ""
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(amount, "+-"), ".")
	whole = strings.TrimLeft(whole, "0")
	return string([]byte{'0' + byte(len(whole)/10), '0' + byte(len(whole)%10)}) + whole + strings.TrimRight(fraction, "0")
}

// Shape is the names and types of a side's fields.
type Shape = kept.Shape

// AddShape stores a shape, and returns the number by which breaks name it.
func (tx *Tx) AddShape(s *Shape) (int64, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return 0, err
	}
	id := numberOf(string(text))
	_, err = tx.Exec(`INSERT INTO shapes (workspace, id, shape) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, tx.Workspace, id, string(text))
	tx.shapes = nil
	return id, err
}

// Shapes returns the workspace's shapes, which are few, by number.
func (tx *Tx) Shapes() (map[int64]*Shape, error) {
	if tx.shapes != nil {
		return tx.shapes, nil
	}
	shapes := map[int64]*Shape{}
	err := tx.Each(`SELECT id, shape FROM shapes WHERE workspace = $1`, []any{tx.Workspace}, func(scan Scan) error {
		var id int64
		var text string
		if err := scan(&id, &text); err != nil {
			return err
		}
		shapes[id] = new(Shape)
		return json.Unmarshal([]byte(text), shapes[id])
	})
	if err != nil {
		return nil, fmt.Errorf("reading the fields of breaks: %w", err)
	}
	tx.shapes = shapes
	return shapes, nil
}

// BreaksOf returns the IDs of the breaks that a decision is about.
func (tx *Tx) BreaksOf(decision int64) (ids []string, err error) {
	err = tx.Each(`SELECT break FROM decision_breaks WHERE workspace = $1 AND decision = $2 ORDER BY break`, []any{tx.Workspace, decision}, func(scan Scan) error {
		ids = append(ids, "")
		return scan(&ids[len(ids)-1])
	})
	return ids, err
}
