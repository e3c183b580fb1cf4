// Package ledger is the form in which the books keep what was settled: for each business date a
// file of rows with what each is owed, and for each settlement its [Content].
//
// A settlement pays the difference between two such files, so nothing is paid twice however a
// row came to change. Users' books hold these formats: a new one takes a new number, and the
// old ones stay readable.
package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/settle/money"
	"github.com/tieout/tieout/internal/fault"
)

// Kind is a reason for which money moves.
type Kind string

// The kinds.
const (
	Gross    Kind = "gross"
	Refund   Kind = "refund"
	Fee      Kind = "fee"
	Split    Kind = "split"
	Held     Kind = "held"
	Released Kind = "released" // never stored: it follows from a Held leg and the date
	Volume   Kind = "volume"   // moves nothing: it counts towards a monthly fee
)

// Route is who owes whom, and why. A negative amount goes the other way.
type Route struct {
	Kind     Kind   `json:"kind"`
	Name     string `json:"name,omitempty"`
	Currency string `json:"currency"`
	From     string `json:"from"`
	To       string `json:"to"`
	// Via has the row's money: it pays To, and keeps as much back from From.
	Via   string `json:"via,omitempty"`
	Month string `json:"month,omitempty"` // of a Volume
}

func (r *Route) parts() [7]*string {
	return [...]*string{(*string)(&r.Kind), &r.Name, &r.Currency, &r.From, &r.To, &r.Via, &r.Month}
}

// Compare orders routes by currency, by the order of a statement, and by their names.
func (r *Route) Compare(other *Route) int {
	key := func(r *Route) []string {
		rank := slices.Index([]Kind{Gross, Refund, Fee, Split, Held, Released, Volume}, r.Kind)
		return []string{r.Currency, string(rune('0' + rank)), r.Name, r.Month, r.From, r.To, r.Via}
	}
	return slices.Compare(key(r), key(other))
}

// mostRoutes bounds the memory of a settlement.
const mostRoutes = 500_000

// Routes numbers the routes that one piece of work meets. The zero value is ready to use.
type Routes struct {
	list    []*Route
	numbers map[Route]int32
	names   map[string]string
}

// Number returns the number of a route, and keeps none of its text.
func (rs *Routes) Number(r Route) (int32, error) {
	if n, known := rs.numbers[r]; known {
		return n, nil
	}
	return rs.add(r)
}

func (rs *Routes) add(r Route) (int32, error) {
	if len(rs.list) == mostRoutes {
		return 0, &fault.Error{
			Problem: fmt.Sprintf("this settlement has more than %d different lines, counting each fee, payer, party and currency", mostRoutes),
			Mend:    "divide the parties among several terms",
		}
	}
	for _, name := range [...]string{r.From, r.To} {
		if err := books.CheckName("a party", name); err != nil {
			return 0, err
		}
	}
	if rs.numbers == nil {
		rs.numbers, rs.names = map[Route]int32{}, map[string]string{}
	}
	for _, part := range r.parts() {
		own, known := rs.names[*part]
		if !known {
			own = strings.Clone(*part)
			rs.names[own] = own
		}
		*part = own
	}
	rs.numbers[r], rs.list = int32(len(rs.list)), append(rs.list, &r)
	return rs.numbers[r], nil
}

// At returns the route of a number.
func (rs *Routes) At(n int32) *Route { return rs.list[n] }

// Leg is an amount on a route.
type Leg struct {
	Route  int32
	Amount money.Amount
	Due    string // the date on which a Held amount is released
}

// Row is a matched row, and what it is owed.
type Row struct {
	ID, Side string
	// Order, Lines and Reference tell a person which row it is.
	Order            int64
	Lines, Reference string
	MatchedOn        string
	// Late says that it was a break before it was matched, in the ordinary way.
	Late bool
	Legs []Leg
}
