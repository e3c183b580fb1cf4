// Package quarantine is what people do with the messages and rows that a watch could not take: see them, replay them, or give them up.
package quarantine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/watch/backlog"
	"github.com/tieout/tieout/internal/watch/board"
	"github.com/tieout/tieout/internal/watch/record"
)

// Desk is someone at work on one watch's quarantine.
type Desk struct {
	board *board.Board
	books *record.Books
	// subjects are the jobs and inputs, and the rounds themselves, that obey orders.
	subjects []string
}

// Open reaches the watch's books. The parts are those of its file.
func Open(ctx context.Context, b *board.Board, parts []board.Part, actor string) (*Desk, error) {
	if err := b.Bus.Sync(ctx); err != nil {
		return nil, err
	}
	opened, err := record.Open(ctx, b, actor)
	if err != nil {
		return nil, err
	}
	d := &Desk{board: b, books: opened, subjects: []string{backlog.Subject}}
	for _, p := range parts {
		for _, j := range p.Jobs {
			d.subjects = append(d.subjects, j.Name())
		}
	}
	for _, in := range b.Watch.Inputs {
		d.subjects = append(d.subjects, "input/"+in.Name)
	}
	return d, nil
}

// Close is for after the last use.
func (d *Desk) Close() { d.books.Close() }

func (d *Desk) read(ctx context.Context, do func(*record.Tx) error) error {
	return d.books.Read(ctx, func(tx *record.Tx) error {
		if tx.Behind {
			return record.ErrBehind
		}
		return do(tx)
	})
}

// Each visits entries as they were at one moment, the earliest first.
func (d *Desk) Each(ctx context.Context, f record.Filter, visit func(*record.Entry) error) error {
	return d.read(ctx, func(tx *record.Tx) error { return d.each(tx, f, visit) })
}

// each refuses a subject that is not known, which would pass for an empty quarantine.
func (d *Desk) each(tx *record.Tx, f record.Filter, visit func(*record.Entry) error) error {
	name := strings.ToLower(f.Subject)
	known := name == "" || name == record.Name || slices.ContainsFunc(d.subjects, func(s string) bool { return s == name || strings.HasSuffix(s, "/"+name) })
	err := tx.Entries(f, func(e *record.Entry) error {
		known = true
		return visit(e)
	})
	if err == nil && !known {
		err = &fault.Error{Problem: "the watch has no job or input " + fault.Quote(f.Subject), Mend: "it has " + figures.Few(d.subjects)}
	}
	return err
}

// Show returns the entries that a person names, in any state.
func (d *Desk) Show(ctx context.Context, ids []string) (entries []*record.Entry, err error) {
	err = d.read(ctx, func(tx *record.Tx) (err error) {
		entries = make([]*record.Entry, len(ids))
		for i := 0; err == nil && i < len(ids); i++ {
			entries[i], err = tx.Entry(ids[i])
		}
		return err
	})
	return entries, err
}

// mostAtOnce is how many entries one command may be for.
const mostAtOnce = 100_000

// Selection is some IDs, or all that are held, perhaps of one subject.
type Selection struct {
	IDs     []string
	All     bool
	Subject string
}

// choose visits each entry once.
func (d *Desk) choose(tx *record.Tx, sel Selection, visit func(*record.Entry) error) error {
	switch filtered := sel.All || sel.Subject != ""; {
	case filtered && len(sel.IDs) > 0:
		return errors.New("there are both IDs and --all or --subject; give one of the two")
	case filtered:
		return d.each(tx, record.Filter{Subject: sel.Subject, Limit: mostAtOnce}, visit)
	case len(sel.IDs) == 0:
		return errors.New("nothing was chosen; give IDs, --subject NAME, or --all to mean every one")
	case len(sel.IDs) > mostAtOnce:
		return fmt.Errorf("that is more than %s entries at once; give fewer, and repeat", figures.Count(mostAtOnce))
	}
	seen := map[string]bool{}
	for _, id := range sel.IDs {
		e, err := tx.Entry(id)
		if err == nil && !seen[e.ID] {
			seen[e.ID], err = true, visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
