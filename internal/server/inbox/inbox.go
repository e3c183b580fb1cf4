// Package inbox puts all that needs a second person in one list: requests on breaks, draft settlements and submitted flows.
//
// It only lists them. Each is decided by its own package, which has the last word on who may.
package inbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/fault"
)

// Kind is what an item asks for.
type Kind string

// The kinds.
const (
	Match      Kind = breaks.KindMatch
	WriteOff   Kind = breaks.KindWriteOff
	Settlement Kind = "settlement"
	Release    Kind = "release"
)

// Whose is how an item stands to the actor.
type Whose string

// The ways.
const (
	ToDecide Whose = "to_decide"
	Own      Whose = "own"
	Others   Whose = "others"
)

// Item is something that waits, or that was decided.
type Item struct {
	Kind    Kind   `json:"kind" enum:"match,write_off,settlement,release"`
	ID      int64  `json:"id" doc:"The number of the request, of the settlement, or of the flow's version"`
	Name    string `json:"name,omitempty" doc:"That of the settlement or of the flow"`
	Through string `json:"through,omitempty" doc:"A settlement's last day"`
	// Balance is there for a match or a write-off.
	Balance *breaks.Balance `json:"balance,omitempty"`

	Note    string `json:"note,omitempty"`
	AskedBy string `json:"asked_by"`
	AskedAt string `json:"asked_at"`
	Whose   Whose  `json:"whose,omitempty" enum:"to_decide,own,others" doc:"While it waits: whether the caller may decide it, asked for it, or neither"`

	State     string `json:"state" doc:"As its own kind spells it"`
	DecidedBy string `json:"decided_by,omitempty"`
	DecidedAt string `json:"decided_at,omitempty"`
	Answer    string `json:"answer,omitempty" doc:"The note of whoever decided"`
}

// Key tells an item from all others that wait.
func (i *Item) Key() string {
	switch i.Kind {
	case Release:
		return fmt.Sprintf("release/%d/%s", i.ID, i.Name)
	case Settlement:
		return fmt.Sprintf("settlement/%d", i.ID)
	}
	return fmt.Sprintf("request/%d", i.ID)
}

// place sorts items by time, and requests of one second by their numbers.
func (i *Item) place() string {
	kind, _, _ := strings.Cut(i.Key(), "/")
	return fmt.Sprintf("%s,%s,%019d,%s", i.AskedAt, kind, i.ID, i.Name)
}

// Counts are of all that waits.
type Counts struct {
	ToDecide int64 `json:"to_decide" doc:"What the caller may decide"`
	Own      int64 `json:"own" doc:"What they asked for"`
	Others   int64 `json:"others" doc:"What waits for someone else"`
}

func (c *Counts) add(whose Whose, n int64) {
	*map[Whose]*int64{ToDecide: &c.ToDecide, Own: &c.Own, Others: &c.Others}[whose] += n
}

// Page is some of what waits, the oldest first.
type Page struct {
	Counts Counts  `json:"counts"`
	Items  []*Item `json:"items"`
	Next   string  `json:"next,omitempty"`
}

// Listing says which page. An empty Whose stands for all, and with a Limit of 0 there are only the counts.
type Listing struct {
	Whose Whose
	After string
	Limit int
}

// Waiting lists what waits for approval in the session's workspace.
func Waiting(ctx context.Context, s books.Session, l Listing) (*Page, error) {
	if l.Whose != "" && !slices.Contains([]Whose{ToDecide, Own, Others}, l.Whose) {
		return nil, &fault.Error{Problem: fault.Quote(string(l.Whose)) + " is no part of the inbox", Mend: "give to_decide, own or others"}
	}
	p := &Page{Items: []*Item{}}
	return p, s.Read(ctx, "inbox", func(tx *books.Tx) error {
		r, err := newReader(tx)
		if err != nil {
			return err
		}
		few, err := r.draftsAndSubmissions()
		if err != nil {
			return err
		}
		for _, item := range few {
			if p.Counts.add(item.Whose, 1); item.place() > l.After && cmp.Or(l.Whose, item.Whose) == item.Whose {
				p.Items = append(p.Items, item)
			}
		}
		askers, err := r.countRequests(&p.Counts, l.Whose)
		if err != nil || l.Limit == 0 {
			p.Items = p.Items[:0]
			return err
		}
		requests, err := r.pendingRequests(askers, l)
		p.Items = append(p.Items, requests...)
		slices.SortFunc(p.Items, func(a, b *Item) int { return cmp.Compare(a.place(), b.place()) })
		if len(p.Items) > l.Limit {
			p.Items, p.Next = p.Items[:l.Limit], p.Items[l.Limit-1].place()
		}
		return cmp.Or(err, r.cover(p.Items))
	})
}

// Decisions are the latest, the newest first.
type Decisions struct {
	Items []*Item `json:"items"`
}

// Decided returns the last so many items that have stopped waiting by someone's act.
func Decided(ctx context.Context, s books.Session, limit int) (*Decisions, error) {
	d := &Decisions{Items: []*Item{}}
	return d, s.Read(ctx, "inbox", func(tx *books.Tx) error {
		r := &reader{Tx: tx}
		for _, source := range []func() ([]*Item, error){
			func() ([]*Item, error) {
				return r.requests(`decided_by <> '' ORDER BY decided_at DESC, id DESC LIMIT $2`, limit)
			},
			func() ([]*Item, error) {
				return r.settlements(`decided_by <> '' ORDER BY decided_at DESC, id DESC LIMIT $2`, limit)
			},
			func() ([]*Item, error) { return r.endedSubmissions(limit) },
		} {
			items, err := source()
			if err != nil {
				return err
			}
			d.Items = append(d.Items, items...)
		}
		slices.SortStableFunc(d.Items, func(a, b *Item) int { return cmp.Compare(b.DecidedAt, a.DecidedAt) })
		d.Items = d.Items[:min(len(d.Items), limit)]
		return r.cover(d.Items)
	})
}
