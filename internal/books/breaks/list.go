package breaks

import (
	"cmp"
	"context"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
)

// The orders of a list.
const (
	ByOldest = "oldest" // by date, then ID
	ByAmount = "amount" // the largest first, without its sign
)

// The sizes of a page.
const (
	UsualPage   = 50
	LargestPage = 1000
)

// Listing says which breaks to list, and how.
type Listing struct {
	Filter
	Sort  string `json:"sort,omitempty"`  // ByOldest if ""
	After string `json:"after,omitempty"` // the ID of the last break already seen
	Limit int    `json:"limit,omitempty"`
}

// Page is part of a list.
type Page struct {
	Breaks []*Item `json:"breaks"`
	Next   string  `json:"next,omitempty"` // the After of the next page, if there is one
	Count  *int    `json:"count,omitempty" doc:"How many meet the filter, on all pages; left out where that would take a scan"`
}

// List returns a page of breaks.
func List(ctx context.Context, s books.Session, l Listing) (*Page, error) {
	limit := cmp.Or(l.Limit, UsualPage)
	if limit > LargestPage {
		return nil, refuse("take it in pages, or as JSON", "a page holds at most %s breaks", figures.Count(LargestPage))
	}
	page := new(Page)
	return page, l.read(ctx, s, func(q *query) error {
		list, err := q.first(limit + 1)
		if err != nil {
			return err
		}
		if len(list) > limit {
			list, page.Next = list[:limit], list[limit-1].ID
		}
		if page.Breaks, err = q.items(list); err != nil {
			return err
		}
		if page.Count = new(len(list)); l.After != "" || page.Next != "" {
			page.Count, err = q.count()
		}
		return cmp.Or(err, markAsked(q.tx, page.Breaks))
	})
}

// Each visits the breaks as they were at one moment, in bounded memory: all of them, unless there is a limit.
func Each(ctx context.Context, s books.Session, l Listing, visit func(*Item) error) error {
	if l.Limit > 0 && l.Limit <= LargestPage {
		page, err := List(ctx, s, l)
		for i := 0; err == nil && i < len(page.Breaks); i++ {
			err = visit(page.Breaks[i])
		}
		return err
	}
	return l.read(ctx, s, func(q *query) error { return q.each(l.Limit, visit) })
}

// each visits so many items, or with 0 all.
func (q *query) each(limit int, visit func(*Item) error) error {
	for _, series := range q.chosen {
		if err := q.meet(series.ID); err != nil {
			return err
		}
	}
	seen := 0
	return q.scan(func(b *books.Break) error {
		item, err := q.item(b)
		if err == nil {
			err = visit(item)
		}
		if seen++; err == nil && seen == limit {
			return errEnough
		}
		return err
	})
}

func checkSort(order string) error {
	if order != "" && order != ByOldest && order != ByAmount {
		return refuse("sort by oldest or amount", "%s is not an order", fault.Quote(order))
	}
	return nil
}

func (l Listing) read(ctx context.Context, s books.Session, do func(*query) error) error {
	if err := checkSort(l.Sort); err != nil {
		return err
	}
	if l.Limit < 0 {
		return refuse("give a number from 1 up", "%d is not a limit", l.Limit)
	}
	return s.Read(ctx, "breaks.list", func(tx *books.Tx) error {
		q, err := newQuery(tx, l.Filter, isOpen)
		if err != nil {
			return err
		}
		q.byAmount = l.Sort == ByAmount
		if err := q.checkVeils(q.byAmount); err != nil {
			return err
		}
		if l.After != "" {
			if q.after, err = find(tx, l.After); err != nil {
				return err
			}
		}
		return do(q)
	})
}
