package breaks

import (
	"encoding/json"
	"regexp"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/kept"
)

const revisedColumns = `state, ord, ended_on, reason, detail, key, amount, size, currency, assignee, decision, reopened, flag, version, shape, cells`

// store writes the breaks that are new or changed, and notes them for the log.
func (f *feed) store(seen []*finding) error {
	var values []any
	graced := map[[2]string]bool{}
	for _, known := range seen {
		b, was := &known.now, known.was
		switch {
		case *b == was:
			continue
		case was.State == "": // its finding names the entry, which saves a storm a row for each
			f.logState(b)
		case b.State != was.State:
			f.noteState(b)
		case b.Flag != was.Flag || b.Assignee != was.Assignee:
			f.mention(b)
		default:
			f.detail.Revised++
		}
		if span := [2]string{b.Date, b.Due}; !graced[span] {
			graced[span] = true
			if err := f.tx.NoteGrace(b); err != nil {
				return err
			}
		}
		b.Version++
		f.tx.Touch(b.ID)
		values = append(values, b.ID, f.tx.Workspace, b.Series, b.Side, b.Date, int64(books.Never), int64(books.Never), b.Due, b.Lines,
			string(b.State), b.Order, b.EndedOn, b.Reason, b.Detail, b.Key, b.Amount, books.SizeOf(b.Amount), b.Currency,
			b.Assignee, b.Decision, bit(b.Reopened), b.Flag, b.Version, b.Shape, b.Cells)
	}
	return f.tx.Put(`breaks (id, workspace, series, side, date, place, until, due, lines, `+revisedColumns+`)`, books.Replacing("id", revisedColumns), values)
}

// storeFindings leaves the evidence of one that has only ended.
func (f *feed) storeFindings(seen []*finding) error {
	var values []any
	for _, known := range seen {
		values = append(values, known.name, f.tx.Workspace, known.id, known.now.ID, f.Entry, known.substance, bit(known.ended), known.ending, known.evidence)
	}
	return f.tx.Put(`findings (name, workspace, finding, break, entry, substance, ended, ending, evidence)`, books.Replacing("name", "substance, ended, ending")+
		`, evidence = CASE WHEN excluded.ended = 1 AND excluded.evidence = '' THEN findings.evidence ELSE excluded.evidence END`, values)
}

// Cursor is a place among a live series' open breaks, in the order of their times. The zero value is the start.
type Cursor struct {
	time int64
	id   string
}

// Review applies the rules again to the next open breaks of a live series, since they have aged. After the last it returns nil.
func Review(tx *books.Tx, series *books.Series, rules Rules, after Cursor) (*Cursor, error) {
	const atOnce = 5000
	f, err := newFeed(tx, series, rules)
	if err != nil {
		return nil, err
	}
	var page []*finding
	var open []*books.Break
	err = tx.Each(`SELECT `+books.BreakColumns+` FROM breaks WHERE series = $1 AND `+books.IsOpenLive+` AND (ord, id) > ($2, $3) ORDER BY ord, id LIMIT $4`,
		[]any{series.ID, after.time, after.id, atOnce}, func(scan books.Scan) error {
			known := new(finding)
			err := books.ScanBreak(scan, &known.was)
			known.now, after = known.was, Cursor{known.was.Order, known.was.ID}
			page, open = append(page, known), append(open, &known.now)
			return err
		})
	if err != nil {
		return nil, err
	}
	rules.Apply(f.shapes, open)
	if err = f.store(page); err == nil && len(f.touched) > 0 {
		err = f.recordAs(series.String())
	}
	if len(page) < atOnce {
		return nil, err
	}
	return &after, err
}

// Found is what a watch says of a live break.
type Found struct {
	// Finding is its ID in alerts and in the gate's answer, and Time the earliest moment that it spoils.
	Finding string    `json:"finding"`
	Time    time.Time `json:"time"`
	// Ending says how it ceased to hold, if it has.
	Ending   string          `json:"ending,omitempty"`
	Evidence json.RawMessage `json:"evidence,omitempty"`

	entry int64
	ended bool
}

// foundOf returns nil for a break that is not live.
func foundOf(tx *books.Tx, b *books.Break) (*Found, error) {
	if b.Place != books.Never {
		return nil, nil
	}
	f, evidence := &Found{Time: time.UnixMicro(b.Order).UTC()}, ""
	if known, err := tx.Get(`SELECT finding, entry, ended, ending, evidence FROM findings WHERE name = $1`, []any{kept.NameIn(b.ID)},
		&f.Finding, &f.entry, &f.ended, &f.Ending, &evidence); !known {
		return nil, err
	}
	f.Evidence = json.RawMessage(evidence)
	return f, nil
}

var findingID = regexp.MustCompile(`^[0-9a-f]{24}$`)

// breakOf returns the ID of a finding's break, or "".
func breakOf(tx *books.Tx, finding string) (id string, err error) {
	all, err := tx.AllSeries("", "")
	for i := 0; err == nil && id == "" && i < len(all); i++ {
		if all[i].Live {
			_, err = tx.Get(`SELECT break FROM findings WHERE name = $1`, []any{kept.FindingName(all[i].ID, finding)}, &id)
		}
	}
	return id, err
}
