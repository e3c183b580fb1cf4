package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/books/settle/netting"
	"github.com/tieout/tieout/internal/books/settle/party"
	"github.com/tieout/tieout/internal/books/settle/terms"
	"github.com/tieout/tieout/internal/fault"
)

const format = 1

// Content is all that a settlement says. It names no person and no moment, so that the same
// books and terms give the same bytes. With the files that it names, it yields the papers.
type Content struct {
	Format    int    `json:"format"`
	Workspace string `json:"workspace"`
	Name      string `json:"name"`
	Period
	// Previous is the digest of the settlement before, and Terms that of the terms as they were written.
	Previous string `json:"previous,omitempty"`
	Terms    string `json:"terms"`
	// Basis is a digest of the matched rows in the Scopes.
	Scopes    []terms.Scope `json:"scopes"`
	Basis     string        `json:"basis"`
	Alongside []string      `json:"alongside,omitempty"`

	Steps  []Step  `json:"steps"`
	Counts Counts  `json:"counts"`
	Totals []Total `json:"totals"`
	// Volumes are those of all months so far.
	Volumes []MonthlyFee `json:"volumes,omitempty"`
	// Holdbacks are what was held from each party before, and is after.
	Holdbacks []Holdback             `json:"holdbacks,omitempty"`
	Payments  []netting.Debt         `json:"payments"`
	Parties   map[string]party.Party `json:"parties"`
	// LastPaid is the account into which each party was last paid, by currency, in this or any earlier settlement.
	LastPaid map[string]map[string]party.Account `json:"last_paid,omitempty"`
	Warnings []string                            `json:"warnings,omitempty"`
}

// Portion is what has been settled for one business date of a series.
type Portion struct {
	Series int64  `json:"series"`
	Date   string `json:"date"`
	File   string `json:"file"`  // of its rows; "" if it has none
	Sides  string `json:"sides"` // those that the sources read, a line each
	// These say what it was worked out from.
	Fingerprint string `json:"fingerprint"`
	Inputs      string `json:"inputs"`
	Pricing     string `json:"pricing"`
	// Waiting is the first day on which a row was matched too late for it, and Due that of its next release. Each may be "".
	Waiting string `json:"waiting"`
	Due     string `json:"due"`
}

// Step is a portion as a settlement leaves it.
type Step struct {
	Portion
	Plan      string `json:"plan"`
	Partition string `json:"partition"`
	// Known says that the date had been settled, and Before is the File that it had then.
	Known  bool   `json:"known"`
	Before string `json:"before"`
}

// Counts are the rows of a settlement.
type Counts struct {
	New      int64 `json:"new"`
	Adjusted int64 `json:"adjusted"`
	Released int64 `json:"released"`
}

// Total is what a settlement moves on one route.
type Total struct {
	Route
	Current  money.Amount `json:"current"`
	Adjusted money.Amount `json:"adjusted"`
}

// MonthlyFee is a party's volume in a month, and what has been charged for it.
type MonthlyFee struct {
	Route
	Volume  money.Amount `json:"volume"`
	Charged money.Amount `json:"charged"`
	// Change is this settlement's part of that. It has a Cause if it is not zero.
	Change money.Amount `json:"change"`
	Cause  Cause        `json:"cause,omitempty"`
}

// FeeRoute is the route on which the fee is owed.
func (m *MonthlyFee) FeeRoute() Route {
	return Route{Kind: Fee, Name: m.Name, Currency: m.Currency, From: m.From, To: m.To, Via: m.To}
}

// Holdback is what is held from a party.
type Holdback struct {
	Party    string       `json:"party"`
	Currency string       `json:"currency"`
	Opening  money.Amount `json:"opening"`
	Closing  money.Amount `json:"closing"`
}

// Put stores the content.
func (c *Content) Put(ctx context.Context, files *blob.Store) (blob.File, error) {
	c.Format = format
	return files.Put(ctx, func(w io.Writer) error { return json.NewEncoder(w).Encode(c) })
}

// Get returns a stored content.
func Get(ctx context.Context, files *blob.Store, digest string) (*Content, error) {
	c := new(Content)
	err := files.Get(ctx, digest, func(r io.Reader) error { return json.NewDecoder(r).Decode(c) })
	switch {
	case c.Format > format:
		return nil, newerFormat(digest)
	case err != nil:
		return nil, fmt.Errorf("the books' file %s, of a settlement, cannot be read: %w", digest, err)
	}
	return c, nil
}

func newerFormat(digest string) error {
	return &fault.Error{Problem: fmt.Sprintf("the books' file %s has a format that this version does not know", digest), Mend: "use a newer Tieout"}
}
