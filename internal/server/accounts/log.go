package accounts

import (
	"context"
	"encoding/json"
	"math"
	"strconv"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

// Log is a page of the server's own, newest first.
type Log struct {
	Entries []books.Entry `json:"entries"`
	Next    string        `json:"next,omitempty"`
}

// Log returns up to most entries, and only those by or about an account if one is named.
func (s *Service) Log(ctx context.Context, name, after string, most int) (l *Log, err error) {
	before := int64(math.MaxInt64)
	if after != "" {
		if before, err = strconv.ParseInt(after, 10, 64); err != nil {
			return nil, &fault.Error{Problem: "after cannot be " + fault.Quote(after), Mend: "give the next of the page before"}
		}
	}
	l = &Log{Entries: []books.Entry{}}
	return l, s.read(ctx, "accounts.log", func(tx *books.Tx) error {
		return tx.Each(`SELECT seq, at, actor, action, subject, detail, hash FROM log WHERE workspace = $1 AND seq < $2 AND $3 IN ('', actor, subject) ORDER BY seq DESC LIMIT $4`,
			[]any{Workspace, before, fold(name), most + 1}, func(scan books.Scan) error {
				if len(l.Entries) == most {
					l.Next = strconv.FormatInt(l.Entries[most-1].Seq, 10)
					return nil
				}
				e, text := books.Entry{Workspace: Workspace}, ""
				err := scan(&e.Seq, &e.At, &e.Actor, &e.Action, &e.Subject, &text, &e.Hash)
				e.Detail = json.RawMessage(text)
				l.Entries = append(l.Entries, e)
				return err
			})
	})
}
