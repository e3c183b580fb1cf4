package ledger

import (
	"context"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/settle/money"
)

// Cause is why a row is in a settlement.
type Cause string

// The causes.
const (
	New       Cause = "new"
	Release   Cause = "release"
	Monthly   Cause = "monthly fee"
	Added     Cause = "adjustment: added"
	TakenBack Cause = "adjustment: taken back"
	Repriced  Cause = "adjustment: priced anew"
)

// Adjusts reports whether the cause changes a period that was settled before.
func (c Cause) Adjusts() bool { return c == Added || c == TakenBack || c == Repriced }

// Period is the days that a settlement adds.
type Period struct {
	// After is the last day of the settlement before, or "". All that was due by then has been released.
	After   string `json:"after,omitempty"`
	Through string `json:"through"`
}

// Visit is told what a settlement pays for a row. No leg is zero, no two have one route, and nothing lasts.
type Visit func(row *Row, cause Cause, legs []Leg) error

// Changes visits the differences between what was settled for a date and what it is now owed.
// It returns the next day on which one of its holdbacks is due, or "".
func (p Period) Changes(ctx context.Context, files *blob.Store, routes *Routes, s *Step, visit Visit) (due string, err error) {
	c := &comparer{Period: p, routes: routes, visit: visit, known: s.Known, releases: map[int32]int32{}}
	err = Read(ctx, files, s.Before, routes, func(before *Reader) error {
		return Read(ctx, files, s.File, routes, func(after *Reader) error { return c.merge(ctx, before, after) })
	})
	return c.due, err
}

type comparer struct {
	Period
	routes   *Routes
	visit    Visit
	known    bool
	releases map[int32]int32 // by the route of what was held
	legs     []Leg
	due      string
	err      error
}

func (c *comparer) merge(ctx context.Context, before, after *Reader) error {
	for n := 0; c.err == nil && (before.Row != nil || after.Row != nil); n++ {
		was, is := before.Row, after.Row
		switch {
		case was == nil || is == nil:
		case was.ID < is.ID:
			is = nil
		case was.ID > is.ID:
			was = nil
		}
		if c.compare(was, is); was != nil && c.err == nil {
			c.err = before.Next()
		}
		if is != nil && c.err == nil {
			c.err = after.Next()
		}
		if n%4096 == 0 && c.err == nil {
			c.err = ctx.Err()
		}
	}
	return c.err
}

func (c *comparer) compare(was, is *Row) {
	switch {
	case is == nil:
		c.addOwed(was, c.After, money.Amount.Neg)
		c.report(was, TakenBack)
		return
	case was == nil && (!c.known || is.Late && is.MatchedOn > c.After):
		c.addOwed(is, c.Through, same)
		c.report(is, New)
	case was == nil:
		c.addOwed(is, c.After, same)
		c.report(is, Added)
		c.release(is)
	case slices.Equal(was.Legs, is.Legs):
		c.release(is)
	default:
		c.addOwed(is, c.After, same)
		c.addOwed(was, c.After, money.Amount.Neg)
		c.report(is, Repriced)
		c.release(is)
	}
	for _, leg := range is.Legs {
		if leg.Due > c.Through && (c.due == "" || leg.Due < c.due) {
			c.due = strings.Clone(leg.Due)
		}
	}
}

func same(a money.Amount) money.Amount { return a }

// addOwed adds what a row is owed as of a date.
func (c *comparer) addOwed(r *Row, date string, sign func(money.Amount) money.Amount) {
	for _, leg := range r.Legs {
		if c.add(leg.Route, sign(leg.Amount)); leg.Due != "" && leg.Due <= date {
			c.add(c.releaseOf(leg.Route), sign(leg.Amount))
		}
	}
}

func (c *comparer) release(r *Row) {
	for _, leg := range r.Legs {
		if c.After < leg.Due && leg.Due <= c.Through {
			c.add(c.releaseOf(leg.Route), leg.Amount)
		}
	}
	c.report(r, Release)
}

func (c *comparer) releaseOf(held int32) int32 {
	n, known := c.releases[held]
	if !known && c.err == nil {
		r := *c.routes.At(held)
		r.Kind, r.From, r.To = Released, r.To, r.From
		n, c.err = c.routes.Number(r)
		c.releases[held] = n
	}
	return n
}

func (c *comparer) add(route int32, a money.Amount) {
	for i := range c.legs {
		if c.legs[i].Route == route {
			c.legs[i].Amount = c.legs[i].Amount.Add(a)
			return
		}
	}
	c.legs = append(c.legs, Leg{Route: route, Amount: a})
}

func (c *comparer) report(r *Row, cause Cause) {
	legs := slices.DeleteFunc(c.legs, func(leg Leg) bool { return leg.Amount.IsZero() })
	if len(legs) > 0 && c.err == nil {
		c.err = c.visit(r, cause, legs)
	}
	c.legs = c.legs[:0]
}
