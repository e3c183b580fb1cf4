package settle

import (
	"context"
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle/ledger"
	"github.com/tieout/tieout/internal/books/settle/papers"
)

// Filter picks settlements. Zero values pick all.
type Filter struct {
	Name   string
	State  papers.State
	Before int64
}

// Latest returns some settlements, the newest first.
func Latest(ctx context.Context, s books.Session, f Filter, most int) (*Listing, error) {
	l := &Listing{Settlements: []*papers.Record{}}
	return l, s.Read(ctx, "settle.list", func(tx *books.Tx) error {
		found, err := recordsIn(tx, fmt.Sprint("id DESC LIMIT ", most), `$2 IN ('', name) AND $3 IN ('', state) AND (id < $4 OR $4 = 0)`,
			books.Storable(f.Name), string(f.State), f.Before)
		if l.Settlements = append(l.Settlements, found...); err == nil && found == nil && f.Name != "" {
			_, err = named(tx, f.Name)
		}
		return err
	})
}

// Plans returns those that a settlement draws on. With no ID, it answers for the approved ones of a name, or for "" of all.
func Plans(ctx context.Context, s books.Session, id int64, name string) (plans []string, err error) {
	err = s.Read(ctx, "settle.show", func(tx *books.Tx) error {
		found, err := records(tx, `id = $2 OR $2 = 0 AND state = 'approved' AND $3 IN ('', name)`, id, books.Storable(name))
		for _, r := range found {
			c, err := ledger.Get(ctx, tx.Files(), r.Digest)
			if err != nil {
				return err
			}
			for _, scope := range c.Scopes {
				plans = append(plans, scope.Plan)
			}
			for _, step := range c.Steps { // a source that has been removed is still taken back
				plans = append(plans, step.Plan)
			}
			slices.Sort(plans)
			plans = slices.Compact(plans)
		}
		return err
	})
	return plans, err
}

// Journal returns a settlement's entries that follow some number: one party's, or for "" those of all.
func Journal(ctx context.Context, s books.Session, id int64, party string, after int64, most int) (entries []papers.Entry, err error) {
	err = s.Read(ctx, "settle.show", func(tx *books.Tx) error {
		_, c, err := load(tx, id)
		if err == nil {
			entries = papers.Entries(c, party, after, most)
		}
		return err
	})
	return entries, err
}
