package breaks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/books/matched"
)

// Story is all that the books know of a break.
type Story struct {
	*Item
	*Found // nil unless it is live
	// History is what people and watches did to it. What runs did is in its state and dates.
	History []Event `json:"history"`
	// Requests are those that it is or was in, the latest last.
	Requests []*Request `json:"requests"`
	Match    *Pairing   `json:"match,omitempty"`
	// SameKey are the first other open or written-off breaks of its plan that have its key.
	SameKey []*Item `json:"same_key"`
}

// Pairing is the match that ended a break.
type Pairing struct {
	On      string `json:"on"`
	Pass    string `json:"pass,omitempty"`
	Request int64  `json:"request,omitempty"`
	// Rows have no state if they never were breaks, and are left out if they are past retention.
	Rows []*Item `json:"rows"`
	// Counterpart is the first of them that is of another side, or else the first other, with its fields.
	Counterpart *Counterpart `json:"-"`
}

// Event is an entry of the log, as it concerns one break.
type Event struct {
	Entry    int64       `json:"log_entry"`
	At       string      `json:"at"`
	Actor    string      `json:"actor"`
	Action   string      `json:"action"`
	State    books.State `json:"state,omitempty"` // the one that it gave
	Assignee *string     `json:"assignee,omitempty"`
	Flag     string      `json:"flag,omitempty"` // the one that it cleared
	Note     string      `json:"note,omitempty"`
}

func readEvent(tx *books.Tx, seq int64, id string) (Event, error) {
	e, text, d := Event{Entry: seq}, "", detail{}
	if _, err := tx.Get(`SELECT at, actor, action, detail FROM log WHERE workspace = $1 AND seq = $2`, []any{tx.Workspace, seq}, &e.At, &e.Actor, &e.Action, &text); err != nil {
		return e, err
	}
	if json.Unmarshal([]byte(text), &d) != nil {
		return e, fmt.Errorf("entry %d of the log is missing or damaged; check the books with tieout audit verify", seq)
	}
	for state, ids := range d.States {
		if slices.Contains(ids, id) {
			e.State = state
		}
	}
	e.Assignee, e.Flag, e.Note = d.Assignee, d.Flags[id], d.Note
	return e, nil
}

// Show tells the stories of some breaks.
func Show(ctx context.Context, s books.Session, sel Selection) (stories []*Story, err error) {
	err = s.Read(ctx, "breaks.show", func(tx *books.Tx) error {
		v, err := newViewer(tx)
		if err != nil {
			return err
		}
		if err := figures.CheckDates(sel.Filter.AsOf); err != nil {
			return err
		}
		v.asOf = sel.Filter.AsOf
		list, err := sel.breaks(tx, isOpen)
		if len(list) > UsualPage || errors.Is(err, errTooMany) {
			return refuse("narrow it, or use tieout breaks list", "that is more than %d breaks to show", UsualPage)
		}
		for i := 0; err == nil && i < len(list); i++ {
			var story *Story
			story, err = v.story(list[i].ID)
			stories = append(stories, story)
		}
		return err
	})
	return stories, err
}

func (v *viewer) story(id string) (*Story, error) {
	tx := v.tx
	b, err := tx.Break(id)
	if err != nil {
		return nil, err
	}
	story := &Story{History: []Event{}}
	if story.Item, err = v.item(b); err != nil {
		return nil, err
	}
	entries, err := values[int64](tx, sql(`SELECT seq FROM break_entries WHERE workspace = ? AND break = ? ORDER BY seq`, tx.Workspace, id))
	if err != nil {
		return nil, err
	}
	if story.Found, err = foundOf(tx, b); err != nil {
		return nil, err
	} else if story.Found != nil {
		entries = append([]int64{story.entry}, entries...)
	}
	for _, seq := range entries {
		e, err := readEvent(tx, seq, id)
		if err != nil {
			return nil, err
		}
		story.History = append(story.History, e)
	}
	requests, err := loadRequests(tx, sql(`AND id IN (SELECT decision FROM decision_breaks WHERE workspace = ? AND break = ?) ORDER BY id`, tx.Workspace, id))
	if err != nil {
		return nil, err
	}
	story.Requests = append([]*Request{}, requests...)
	if err := cmp.Or(v.coverRequests(requests), v.coverFound(b, story.Found)); err != nil {
		return nil, err
	}
	if story.Match, err = v.matchOf(b); err != nil {
		return nil, err
	}
	story.SameKey, err = v.sameKey(b)
	return story, cmp.Or(err, markAsked(tx, []*Item{story.Item}))
}

func (v *viewer) matchOf(b *books.Break) (_ *Pairing, err error) {
	var rows []*books.Break
	shapes := map[string]*books.Shape{} // of rows that never were breaks
	pairing := &Pairing{On: b.EndedOn, Request: b.Decision}
	switch {
	case b.State == books.Matched:
		rows, err = breaksOf(v.tx, b.Decision, false)
	case b.State == books.Cleared && b.Place != books.Never:
		var matches map[string]*matched.Match
		if matches, err = matched.Find(v.tx, b.Series, b.ID); errors.Is(err, matched.ErrPruned) {
			err = nil
		}
		match := cmp.Or(matches[b.ID], new(matched.Match))
		pairing.Pass = match.Pass
		for i := range match.Rows {
			rows, shapes[match.Rows[i].ID] = append(rows, &match.Rows[i].Break), match.Rows[i].Fields
		}
	default:
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if pairing.Counterpart, err = v.counterpartIn(rows, b, shapes); err != nil {
		return nil, err
	}
	pairing.Rows, err = v.briefs(rows)
	return pairing, err
}

func (v *viewer) counterpartIn(rows []*books.Break, b *books.Break, shapes map[string]*books.Shape) (*Counterpart, error) {
	at := slices.IndexFunc(rows, func(row *books.Break) bool { return row.Side != b.Side })
	if at < 0 {
		at = slices.IndexFunc(rows, func(row *books.Break) bool { return row.ID != b.ID })
	}
	if at < 0 {
		return nil, nil
	}
	other, err := v.tx.Break(rows[at].ID)
	if err != nil {
		return nil, err
	} else if other == nil {
		const unstored = -1 // no shape has this number
		other, v.shapes = new(*rows[at]), maps.Clone(v.shapes)
		other.Shape, v.shapes[unstored] = unstored, shapes[other.ID]
	}
	compared, err := v.compare(b, []*books.Break{other})
	if err != nil {
		return nil, err
	}
	return compared[0], nil
}

func (v *viewer) sameKey(b *books.Break) ([]*Item, error) {
	const most = 20
	if shown, err := v.cover(b); err != nil || b.Key == "" || shown.Key != b.Key { // who has the same is part of what is hidden
		return []*Item{}, err
	}
	var list []*books.Break
	for _, state := range []books.State{books.Opened, books.WrittenOff} {
		some, err := v.withKey(Filter{Plan: v.series[b.Series].Plan, State: string(state)}, b.Key, most+1)
		if list = append(list, some...); err != nil {
			return nil, err
		}
	}
	list = slices.DeleteFunc(list, func(other *books.Break) bool { return other.ID == b.ID })
	list = list[:min(len(list), most)]
	return v.briefs(list)
}
