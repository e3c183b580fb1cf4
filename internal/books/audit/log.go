// Package audit reads the books' log, and checks that it is whole and that the books agree with it.
package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/books"
)

// Filter picks entries of the log. Its zero value picks all.
type Filter struct {
	Actor, Action string
	// Subject is text that the subject holds, and Mentions text that the subject or the detail holds, such as a break's ID.
	Subject, Mentions string
	// From and Through are dates in UTC, as 2026-11-30.
	From, Through string
	// After leaves out the entries up to a number.
	After int64
	// Last, if above zero, keeps only so many of the newest.
	Last int64
}

func (f Filter) condition(workspace string) (condition string, args []any) {
	condition, args = "workspace = $1", []any{workspace}
	and := func(given, test string, value string) {
		if given != "" {
			args = append(args, value)
			condition += " AND " + strings.ReplaceAll(test, "?", fmt.Sprint("$", len(args)))
		}
	}
	// LIKE would heed case in one database and not in the other.
	holds := func(column string) string { return "replace(" + column + ", ?, '') <> " + column }
	and(f.Actor, "actor = ?", books.Storable(f.Actor))
	and(f.Action, "action = ?", books.Storable(f.Action))
	and(f.Subject, holds("subject"), books.Storable(f.Subject))
	and(f.Mentions, "("+holds("subject")+" OR "+holds("detail")+")", books.Storable(f.Mentions))
	// These two cannot use the index of times, which would have every page sorted anew.
	and(f.From, "substr(at, 1, 10) >= ?", f.From)
	and(f.Through, "substr(at, 1, 10) <= ?", f.Through)
	return condition, args
}

// List visits the entries that a filter picks, oldest first.
func List(ctx context.Context, s books.Session, f Filter, visit func(*books.Entry) error) error {
	return s.Read(ctx, "audit.log", func(tx *books.Tx) error { return eachEntry(tx, f, visit) })
}

var errPageFull = errors.New("the page is full")

// eachEntry reads a page at a time, so that a visit may use the transaction.
func eachEntry(tx *books.Tx, f Filter, visit func(*books.Entry) error) error {
	const pageEntries, pageBytes = 256, 8 << 20
	condition, args := f.condition(tx.Workspace)
	after := f.After
	if f.Last > 0 {
		var before int64
		if _, err := tx.Get(fmt.Sprintf(`SELECT seq FROM log WHERE %s ORDER BY seq DESC LIMIT 1 OFFSET %d`, condition, f.Last), args, &before); err != nil {
			return err
		}
		after = max(after, before)
	}
	query := fmt.Sprintf(`SELECT seq, at, actor, action, subject, detail, hash FROM log WHERE %s AND seq > $%d ORDER BY seq LIMIT %d`, condition, len(args)+1, pageEntries)
	for {
		var page []*books.Entry
		size := 0
		err := tx.Each(query, append(args, after), func(scan books.Scan) error {
			e := &books.Entry{Workspace: tx.Workspace}
			if err := scan(&e.Seq, &e.At, &e.Actor, &e.Action, &e.Subject, (*[]byte)(&e.Detail), &e.Hash); err != nil {
				return err
			}
			if page, after, size = append(page, e), e.Seq, size+len(e.Detail); size > pageBytes {
				return errPageFull
			}
			return nil
		})
		if err != nil && !errors.Is(err, errPageFull) || page == nil {
			return err
		}
		for _, e := range page {
			if err := visit(e); err != nil {
				return err
			}
		}
	}
}
