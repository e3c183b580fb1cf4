package accounts

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
)

// CastPath is the page at which a demonstration's visitor comes in, and chooses who to be.
const CastPath = "/demo"

const castCookie = "tieout_demo"

// Cast is the invented people of a demonstration. The one browser that has opened its link can be any of them, until the process ends.
type Cast struct {
	// People has the visitor's own part first.
	People []Part
	// NoFlows says that the demonstration was made without DuckDB.
	NoFlows bool

	secret, pass string
	used         atomic.Bool
}

// Part is one of a cast.
type Part struct {
	Name, Role string
}

// NewCast is for people who have accounts.
func NewCast(people []Part) *Cast {
	return &Cast{People: people, secret: rand.Text(), pass: rand.Text()}
}

// Link is a path that works once.
func (c *Cast) Link() string { return CastPath + "#" + c.secret }

// Admits reports whether a request comes from the browser that opened the link.
func (c *Cast) Admits(r *http.Request) bool {
	return digestOf(cookieOf(r, castCookie)) == digestOf(c.pass)
}

// Play signs a browser in as one of a cast. The first time takes the link's secret.
func (s *Service) Play(ctx context.Context, v Visit, c *Cast, secret, name string) (*Account, error) {
	if name = fold(name); !slices.ContainsFunc(c.People, func(p Part) bool { return p.Name == name }) {
		return nil, &fault.Error{Problem: fault.Quote(name) + " is not one of the demo's people", Mend: "choose one at " + CastPath}
	}
	if !c.Admits(v.Request) {
		if digestOf(secret) != digestOf(c.secret) || c.used.Swap(true) {
			return nil, &fault.Error{Problem: "this link has been used, or is of an earlier start", Mend: "start tieout demo again for a new one", Cause: fault.ErrMissing}
		}
		s.setCookie(v, castCookie, c.pass, browserLife)
	}
	return s.admit(ctx, v, "link", func(*books.Tx) (string, error) { return name, nil })
}
