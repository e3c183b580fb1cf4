package breaks

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
	"github.com/tieout/tieout/internal/fault"
)

// ReasonUnmatched is that of a break whose automatic match a person undid.
const ReasonUnmatched = "unmatched"

// Reopen undoes write-offs, by hand or by rule, and lets runs match held breaks again.
func Reopen(ctx context.Context, s books.Session, sel Selection, note string) (*Outcome, error) {
	return apply(ctx, s, actReopen, note, sel.DryRun, func(c *change) error {
		list, err := sel.breaks(c.tx, `(state = 'written_off' OR `+isHeldSQL+`)`)
		if err != nil {
			return err
		}
		requests := map[int64]bool{}
		for _, b := range list {
			switch {
			case b.State == books.WrittenOff || isHeld(b):
				requests[b.Decision] = true
				if err := c.open(b, false); err != nil {
					return err
				}
			case b.State == books.Opened:
				c.AlreadyDone++
			case b.State == books.Withdrawn:
				return refuse("run its date again with the row, to bring it back", "break %s %s, when a correction took its row away", b.ID, standing(b))
			default:
				return refuse("undo a match with tieout breaks unmatch", "break %s %s, and not written off", b.ID, standing(b))
			}
		}
		delete(requests, 0)
		return c.retire(requests)
	})
}

// retire marks as undone those of some approved requests that no longer hold a break.
func (c *change) retire(requests map[int64]bool) error {
	c.detail.Requests = slices.Sorted(maps.Keys(requests))
	for _, id := range c.detail.Requests {
		_, err := c.tx.Exec(`UPDATE decisions SET state = 'undone' WHERE workspace = $1 AND id = $2 AND state = 'approved' AND NOT EXISTS (
			SELECT 1 FROM decision_breaks l CROSS JOIN breaks b WHERE l.workspace = $1 AND l.decision = $2 AND b.id = l.break AND b.decision = $2 AND b.state <> 'withdrawn')`,
			c.tx.Workspace, id)
		if err != nil {
			return err
		}
	}
	return nil
}

// Unmatch undoes whole matches, given any of their rows. Those of an automatic match become breaks
// if they never were, and are held until [Reopen] releases them, or a run would only pair them again.
// Such a row is named by its whole ID. A filter means matches by hand, unless it names a state.
func Unmatch(ctx context.Context, s books.Session, sel Selection, note string) (outcome *Outcome, err error) {
	for range 3 {
		u := &undoing{manual: map[int64]bool{}, rows: map[string]matched.Row{}, revisions: map[int64]int64{}}
		// Finding a match reads files, which is too slow for a write.
		if err := s.Read(ctx, actUnmatch, func(tx *books.Tx) error { return u.gather(tx, sel) }); err != nil {
			return nil, err
		}
		if outcome, err = apply(ctx, s, actUnmatch, note, sel.DryRun, u.carryOut); !errors.Is(err, errMoved) {
			break
		}
	}
	return outcome, err
}

var errMoved = conflict("try again when no run is under way", "the matches kept changing meanwhile")

// undoing is the matches to undo, which hold while their series stay at these revisions.
type undoing struct {
	manual    map[int64]bool
	rows      map[string]matched.Row
	revisions map[int64]int64
	already   int
}

func (u *undoing) gather(tx *books.Tx, sel Selection) error {
	v, err := newViewer(tx)
	if err != nil {
		return err
	}
	list, err := sel.rows(tx)
	if err != nil {
		return err
	}
	automatic := map[int64][]string{}
	for _, b := range list {
		if err := v.meet(b.Series); err != nil {
			return err
		}
		switch u.revisions[b.Series] = v.series[b.Series].Revision; {
		case b.State == books.Matched:
			u.manual[b.Decision] = true
		case b.State == books.Cleared && v.series[b.Series].Live:
			return refuse("undo the match of the nightly run, which is the one that is settled", "break %s is live, and was cleared by its watch", b.ID)
		case b.State == books.Cleared || b.State == "":
			automatic[b.Series] = append(automatic[b.Series], b.ID)
		case b.State == books.Opened && b.Reopened:
			u.already++
		case b.State == books.WrittenOff:
			return refuse("undo that with tieout breaks reopen", "break %s is in no match: it %s", b.ID, standing(b))
		default:
			return refuse("", "break %s is in no match: it %s", b.ID, standing(b))
		}
	}
	for _, series := range slices.Sorted(maps.Keys(automatic)) {
		matches, err := matched.Find(tx, series, automatic[series]...)
		if err != nil {
			return err
		}
		for _, id := range automatic[series] {
			if matches[id] == nil {
				return refuse("find a row's ID with tieout trace", "no run has matched a row %s", id)
			}
			for _, row := range matches[id].Rows {
				u.rows[row.ID] = row
			}
			if len(u.rows) > MostAtOnce {
				return errTooMany
			}
		}
	}
	return nil
}

// rows is breaks for a selection that may have the IDs of rows that never were breaks, to which it gives no state.
func (sel Selection) rows(tx *books.Tx) (list []*books.Break, err error) {
	if len(sel.IDs) == 0 || sel.check() != nil {
		return sel.breaks(tx, `state = 'matched'`)
	}
	for _, id := range sel.IDs {
		b, err := find(tx, id)
		if errors.Is(err, errNoBreak) {
			id = strings.ToLower(strings.TrimSpace(id))
			series, err := matched.SeriesOf(tx, id)
			if series == nil {
				return nil, cmp.Or(err, refuse("a row that never was a break needs its whole ID, as tieout trace shows it", "there is no row %s", fault.Quote(id)))
			}
			b = &books.Break{ID: id, Series: series.ID}
		} else if err != nil {
			return nil, err
		}
		list = append(list, b)
	}
	return distinct(list), nil
}

func (u *undoing) carryOut(c *change) error {
	c.AlreadyDone = u.already
	for series, revision := range u.revisions {
		if err := c.meet(series); err != nil {
			return err
		}
		if c.series[series].Revision != revision {
			return errMoved
		}
	}
	for _, id := range slices.Sorted(maps.Keys(u.rows)) {
		if err := c.hold(u.rows[id]); err != nil {
			return err
		}
	}
	for _, request := range slices.Sorted(maps.Keys(u.manual)) {
		if err := c.part(request); err != nil {
			return err
		}
	}
	return c.retire(u.manual)
}

// hold makes a row of an automatic match a break that no run may match.
func (c *change) hold(row matched.Row) error {
	b, err := c.tx.Break(row.ID)
	if err != nil {
		return err
	}
	if b == nil {
		b = &row.Break
		b.State, b.Reason, b.Detail, b.Due = books.Opened, ReasonUnmatched, "", cmp.Or(b.Due, b.Date)
		if b.Shape, err = c.tx.AddShape(row.Fields); err != nil {
			return err
		}
		if err := c.tx.AddBreak(b); err != nil {
			return err
		}
		b.Version = 0 // opening it completes its first version
	}
	return c.open(b, true)
}

// part opens the breaks of a manual match. Those that were held before it are held again.
func (c *change) part(request int64) error {
	list, err := breaksOf(c.tx, request, false)
	if err != nil {
		return err
	}
	if len(c.touched)+len(list) > MostAtOnce {
		return errTooMany
	}
	held, err := byBreak(c.tx, list, sql(`SELECT break, held FROM decision_breaks WHERE workspace = ? AND decision = ? AND break`, c.tx.Workspace, request), "")
	for i := 0; err == nil && i < len(list); i++ {
		if b := list[i]; b.State == books.Matched && b.Decision == request {
			err = c.open(b, held[b.ID] != 0)
		}
	}
	return err
}
