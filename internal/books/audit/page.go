package audit

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
)

// The limits of one page.
const (
	MostSearched  = 10_000 // entries, when it is by text
	mostPageBytes = 4 << 20
)

// Listing asks for a page of the log as a server shows it.
type Listing struct {
	// Filter's After is where the page starts, in either order.
	Filter
	NewestFirst bool
	Limit       int
	// Paths shows where the server keeps things, which is for its administrators.
	Paths bool
}

// Shown is an entry as the actor may see it.
type Shown struct {
	books.Entry
	Masked bool `json:"masked,omitempty" doc:"Part of the detail is withheld, so the hash does not follow from what is shown"`
}

// Page is some entries.
type Page struct {
	Entries []*Shown `json:"entries"`
	Next    string   `json:"next,omitempty" doc:"A search by text goes through 10,000 entries at a time, so there may be more after a page that is short or empty"`

	next int64
}

// WriteText gives each entry a line.
func (p *Page) WriteText(w io.Writer) error {
	for _, e := range p.Entries {
		if err := WriteEntry(w, &e.Entry); err != nil {
			return err
		}
	}
	return nil
}

// PageOf returns one page, and reads little more than that.
func PageOf(ctx context.Context, s books.Session, l Listing) (*Page, error) {
	if err := figures.CheckRange(l.From, l.Through); err != nil {
		return nil, err
	}
	p := &Page{Entries: []*Shown{}}
	err := s.Read(ctx, "audit.log", func(tx *books.Tx) error {
		first, last, err := l.bounds(tx)
		if err != nil || first > last {
			return err
		}
		c, err := newCover(tx, l.Paths)
		if err != nil {
			return err
		}
		return p.fill(tx, l, c, first, last)
	})
	if p.next != 0 {
		p.Next = fmt.Sprint(p.next)
	}
	return p, err
}

// bounds returns the numbers between which the rest of a listing lies.
func (l Listing) bounds(tx *books.Tx) (first, last int64, err error) {
	query, args := `SELECT 1, coalesce(max(seq), 0) FROM log WHERE workspace = $1`, []any{tx.Workspace}
	if l.From+l.Through != "" { // a clock may be set back, so the earliest entry need not be the first
		query = `SELECT coalesce(min(seq + 0), 1), coalesce(max(seq + 0), 0) FROM log WHERE workspace = $1 AND at >= $2 AND at < $3`
		args = append(args, l.From, cmp.Or(l.Through, "9999-12-31")+"U") // a time goes on with T
	}
	switch _, err = tx.Get(query, args, &first, &last); {
	case l.After == 0:
	case l.NewestFirst:
		last = min(last, l.After-1)
	default:
		first = max(first, min(l.After, last)+1)
	}
	return first, last, err
}

func (p *Page) fill(tx *books.Tx, l Listing, c *cover, first, last int64) error {
	if l.Subject+l.Mentions != "" && last-first >= MostSearched {
		if l.NewestFirst {
			first = last - MostSearched + 1
			p.next = first
		} else {
			last = first + MostSearched - 1
			p.next = last
		}
	}
	// Where a page ends must not tell whether a masked value holds the text, so all that may have one are fetched, and searched as they are shown.
	mentions, plain := books.Storable(l.Mentions), l.Filter
	plain.Mentions = ""
	condition, args := plain.condition(tx.Workspace)
	if mentions != "" {
		args = append(args, mentions)
		condition += fmt.Sprintf(" AND (replace(subject, $%d, '') <> subject OR replace(detail, $%[1]d, '') <> detail OR %s)", len(args), c.mayCover())
	}
	order := "seq"
	if l.NewestFirst {
		order += " DESC"
	}
	most := l.Limit + 1
	if mentions != "" {
		most = MostSearched
	}
	var found []*Shown
	size, sure := 0, 0
	err := tx.Each(fmt.Sprintf(`SELECT seq, at, actor, action, subject, detail, hash FROM log WHERE %s AND seq BETWEEN %d AND %d ORDER BY %s LIMIT %d`,
		condition, first, last, order, most), args, func(scan books.Scan) error {
		if size > mostPageBytes || sure == l.Limit {
			p.next = found[len(found)-1].Seq
			return errPageFull
		}
		e := &Shown{Entry: books.Entry{Workspace: tx.Workspace}}
		err := scan(&e.Seq, &e.At, &e.Actor, &e.Action, &e.Subject, (*[]byte)(&e.Detail), &e.Hash)
		if found, size = append(found, e), size+len(e.Detail); mentions == "" || !c.covers(e.Action) {
			sure++
		}
		return err
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return err
	}
	for _, e := range found {
		if len(p.Entries) == l.Limit {
			p.next = p.Entries[l.Limit-1].Seq
			break
		}
		if err := c.apply(e); err != nil {
			return err
		}
		if strings.Contains(e.Subject, mentions) || bytes.Contains(e.Detail, []byte(mentions)) {
			p.Entries = append(p.Entries, e)
		}
	}
	return nil
}

// Each visits all that a listing picks, and holds the books open only while it reads a page.
func Each(ctx context.Context, s books.Session, l Listing, visit func(*Shown) error) error {
	for l.Limit = 1000; ; {
		p, err := PageOf(ctx, s, l)
		for i := 0; err == nil && i < len(p.Entries); i++ {
			err = visit(p.Entries[i])
		}
		if err != nil || p.next == 0 {
			return err
		}
		l.After = p.next
	}
}

// One returns an entry by its number.
func One(ctx context.Context, s books.Session, seq int64, paths bool) (*Shown, error) {
	p, err := PageOf(ctx, s, Listing{Filter: Filter{After: max(seq, 1) - 1}, Limit: 1, Paths: paths})
	if err != nil {
		return nil, err
	}
	if len(p.Entries) == 0 || p.Entries[0].Seq != seq {
		return nil, &fault.Error{Problem: fmt.Sprintf("the log has no entry %d", seq), Mend: "see those that it has with tieout audit log", Cause: fault.ErrMissing}
	}
	return p.Entries[0], nil
}

// Known is what a log can be filtered by.
type Known struct {
	Actors  []string `json:"actors" doc:"The first 1,000"`
	Actions []string `json:"actions"`
}

// Names takes one look at an index for each name.
func Names(ctx context.Context, s books.Session) (*Known, error) {
	k := &Known{Actors: []string{}, Actions: []string{}}
	return k, s.Read(ctx, "audit.log", func(tx *books.Tx) error {
		distinct := func(column string, into *[]string) error {
			return tx.Each(strings.ReplaceAll(`WITH RECURSIVE names (name, n) AS (
				SELECT min(COLUMN), 1 FROM log WHERE workspace = $1
				UNION ALL SELECT (SELECT min(COLUMN) FROM log WHERE workspace = $1 AND COLUMN > name), n + 1 FROM names WHERE name IS NOT NULL AND n < 1000)
				SELECT name FROM names WHERE name IS NOT NULL ORDER BY n`, "COLUMN", column), []any{tx.Workspace}, func(scan books.Scan) error {
				*into = append(*into, "")
				return scan(&(*into)[len(*into)-1])
			})
		}
		return cmp.Or(distinct("actor", &k.Actors), distinct("action", &k.Actions))
	})
}
