package record

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/job"
)

// Entry is a message or a row that is, or was, in quarantine.
type Entry struct {
	Finding
	Fields   []job.Field     `json:"fields,omitempty"`
	Evidence json.RawMessage `json:"evidence,omitempty"`
	// Raw is what a replay gives back, and Text the same if it is UTF-8.
	Raw  []byte `json:"raw,omitempty"`
	Text string `json:"text,omitempty"`
	// Asked is the last order that a person gave for it.
	Asked   job.Act `json:"asked,omitempty"`
	AskedBy string  `json:"asked_by,omitempty"`
	Note    string  `json:"note,omitempty"`
}

// Filter picks entries. Its zero value picks all that are held.
type Filter struct {
	Ended   bool // those that are no longer held too
	Subject string
	Through int64
	// After is the whole ID of the entry that those picked follow.
	After string
	Limit int
}

const entryColumns = `SELECT id, state, reports, asked, asked_by, note, finding FROM quarantine`

func scanEntries(visit func(*Entry) error) func(books.Scan) error {
	return func(scan books.Scan) error {
		var f job.Finding
		e, stored := new(Entry), ""
		if err := scan(&e.ID, &e.State, &e.Version, (*string)(&e.Asked), &e.AskedBy, &e.Note, &stored); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(stored), &f); err != nil {
			return fmt.Errorf("the stored quarantine entry %s is damaged: %w", e.ID, err)
		}
		e.Kind, e.Subject, e.Key, e.Time, e.Reason, e.Detail = f.Kind, f.Subject, f.Key, TimeOf(f.Time), f.Reason, f.Detail
		if e.Fields, e.Evidence, e.Raw = f.Fields, f.Evidence, f.Raw; utf8.Valid(f.Raw) {
			e.Text = string(f.Raw)
		}
		if e.Asked == "" {
			e.AskedBy, e.Note = "", ""
		}
		return visit(e)
	}
}

// Entries visits some, the earliest first.
func (tx *Tx) Entries(f Filter, visit func(*Entry) error) error {
	query, args := entryColumns+` WHERE series = $1`, []any{tx.series.ID}
	if !f.Ended {
		query += ` AND ` + isHeld
	}
	if f.Subject != "" { // the name alone will do, as in bank for input/bank
		query += ` AND (subject = $2 OR subject IN ('input/' || $2, 'wide/' || $2, 'invariant/' || $2, 'metric/' || $2))`
		args = append(args, books.Storable(strings.ToLower(f.Subject)))
	}
	if f.After != "" {
		args = append(args, f.After)
		query += fmt.Sprintf(` AND (moment, id) > (SELECT moment, id FROM quarantine WHERE series = $1 AND id = $%d)`, len(args))
	}
	if f.Through != 0 {
		query += fmt.Sprint(` AND moment <= `, f.Through)
	}
	if query += ` ORDER BY moment, id`; f.Limit != 0 {
		query += fmt.Sprint(` LIMIT `, f.Limit)
	}
	return tx.tx.Each(query, args, scanEntries(visit))
}

// These visits the entries that have some IDs, in no order.
func (tx *Tx) These(ids []string, visit func(*Entry) error) error {
	return tx.tx.EachIn(entryColumns+` WHERE series = `+tx.series.Number()+` AND id IN`, ids, scanEntries(visit))
}

// Entry returns the one that a person means: by its ID in any letter case, which may stop once it is unambiguous.
func (tx *Tx) Entry(given string) (*Entry, error) {
	const mend = "give one that tieout quarantine list shows, or its beginning"
	id := strings.ToLower(strings.TrimSpace(given))
	if id == "" || len(id) > idLength || strings.Trim(id, "0123456789abcdef") != "" {
		return nil, &fault.Error{Problem: fault.Quote(given) + " is not the ID of an entry in quarantine", Mend: mend}
	}
	var found []*Entry
	err := tx.tx.Each(entryColumns+` WHERE series = $1 AND id BETWEEN $2 AND $3 LIMIT 2`,
		[]any{tx.series.ID, id, id + strings.Repeat("f", idLength-len(id))}, scanEntries(func(e *Entry) error {
			found = append(found, e)
			return nil
		}))
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, &fault.Error{Problem: "there is no entry " + id + " in quarantine", Mend: mend, Cause: fault.ErrMissing}
	case len(found) > 1:
		return nil, &fault.Error{Problem: fmt.Sprintf("%s could be %s or %s", id, found[0].ID, found[1].ID), Mend: "give more of the ID"}
	}
	return found[0], nil
}

const idLength = 24

// Request is a person's order for some entries.
type Request struct {
	Act  job.Act
	Note string
	// With takes the place of Raw, unless it is nil.
	With []byte
}

// Ask logs a request before its orders are given, and returns those of the entries that are still held. It discards
// by itself the ones whose subject is gone, since nothing would obey the order.
func (b *Books) Ask(ctx context.Context, r Request, ids []string, isGone func(subject string) bool) (held []*Entry, err error) {
	const mostLogged = 64 << 10
	detail := quarantineDetail{Note: r.Note, Quarantine: map[string][]string{}}
	if r.With != nil {
		if detail.WithDigest = digest.Of(r.With); len(r.With) <= mostLogged {
			detail.With = books.Storable(string(r.With))
		}
	}
	err = b.within(ctx, books.Session.Write, "quarantine."+string(r.Act), func(tx *Tx) error {
		if tx.Behind {
			return ErrBehind
		}
		err := tx.These(ids, func(e *Entry) error {
			if e.State == Held {
				held = append(held, e)
			}
			return nil
		})
		for i := 0; err == nil && i < len(held); i++ {
			e := held[i]
			if detail.Entries = append(detail.Entries, e.ID); r.Act == job.Discard && isGone(e.Subject) {
				e.State, detail.Quarantine[Discarded] = Discarded, append(detail.Quarantine[Discarded], e.ID)
			}
			_, err = tx.tx.Exec(`UPDATE quarantine SET state = $3, asked = $4, asked_by = $5, note = $6 WHERE series = $1 AND id = $2`,
				tx.series.ID, e.ID, e.State, string(r.Act), tx.tx.Actor, r.Note)
		}
		if detail.Series = tx.series.ID; err == nil && len(held) > 0 {
			_, err = tx.tx.Log("quarantine."+string(r.Act), tx.series.String(), detail)
		}
		return err
	})
	return held, err
}
