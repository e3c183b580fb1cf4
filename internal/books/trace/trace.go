// Package trace follows rows through a chain of plans: an order to the provider's
// record of it, that record to its payout, and the payout to the bank's credit, or back.
//
// It never guesses: rows are joined only by the matches that the books hold, and by
// equal fields on two sides that have the same records. Where a trail ends early, it says why.
package trace

import (
	"context"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/figures"
	"github.com/tieout/tieout/internal/fault"
)

// The limits, which docs/parties.md states.
const (
	mostHits     = 10_000
	mostFollowed = 100_000 // rows in one step
	mostSteps    = 100     // in one trail
	mostListed   = 10      // entries of a list, unless all are asked for
	daysBehind   = 31      // searched before the newest hit
)

// Query says what to trace. All but Value may be empty, and limit only where the trace starts.
type Query struct {
	// Value is that of some field, or a row's ID.
	Value                        string
	Plan, Partition, Side, Field string
	From, Through                string
	// All lists every row and match, however many.
	All bool
}

// Trace is the answer.
type Trace struct {
	Value string `json:"value"`
	// Complete says that something was found, and that no trail has a stop.
	Complete bool     `json:"complete"`
	Trails   []*Trail `json:"trails"`
	// Notes say what could not be searched.
	Notes []string `json:"notes"`
}

// Trail starts from the rows of one side that have the value, and that no trail before it has reached.
type Trail struct {
	Fields []string `json:"fields"` // in which the value was found; none for an ID
	Steps  []*Step  `json:"steps"`
}

// Step is what became of some rows in one plan.
type Step struct {
	Number int    `json:"number"`
	Plan   string `json:"plan"`
	Side   string `json:"side"`
	Via    *Via   `json:"via,omitempty"` // nil in the first step
	// Rows counts those that were followed here. Each is in a match, or is a break.
	Rows       int      `json:"rows"`
	Matches    []*Match `json:"matches"`
	MatchCount int      `json:"match_count"`
	// Counterparts sums up the other side of all the matches, and lists no rows.
	Counterparts *Group   `json:"counterparts,omitempty"`
	Breaks       []*Break `json:"breaks"`
	BreakCount   int      `json:"break_count"`
	Stops        []Stop   `json:"stops"`
	Notes        []string `json:"notes"`
	// Unfollowed counts the rows that were not found across an inferred link.
	Unfollowed int `json:"unfollowed,omitempty"`
}

// Via says how a step was reached.
type Via struct {
	Step     int      `json:"step"`
	On       []string `json:"on"`                 // the fields that were equal, as this step's side calls them
	Inferred string   `json:"inferred,omitempty"` // the evidence, if no plan declares the link
}

// Match is rows that were matched with each other.
type Match struct {
	Partition string    `json:"partition,omitempty"`
	On        string    `json:"on"`
	Pass      string    `json:"pass,omitempty"`
	Decision  *Decision `json:"decision,omitempty"`
	Sides     []*Group  `json:"sides"` // that of the followed rows first
}

// Decision is a request that a second person approved.
type Decision struct {
	ID          int64  `json:"id"`
	RequestedBy string `json:"requested_by"`
	ApprovedBy  string `json:"approved_by"`
	Note        string `json:"note,omitempty"`
}

// Group is one side's part of a match.
type Group struct {
	Side   string            `json:"side"`
	Count  int               `json:"count"`
	Totals map[string]string `json:"totals,omitempty"` // by currency
	Rows   []Row             `json:"rows,omitempty"`
}

// Row is a row after cleaning.
type Row struct {
	ID       string            `json:"id"`
	Date     string            `json:"date"`
	Lines    string            `json:"lines"`
	Amount   string            `json:"amount,omitempty"`
	Currency string            `json:"currency,omitempty"`
	Fields   map[string]string `json:"fields"`

	texts []string // the values of its first text fields, by which a person knows it
}

// Break is a row that is in no match.
type Break struct {
	Row
	Partition string      `json:"partition,omitempty"`
	State     books.State `json:"state"`
	Reason    string      `json:"reason"`
	Detail    string      `json:"detail,omitempty"`
	Age       int         `json:"age"` // in days; 0 unless it is open
	Pending   bool        `json:"pending"`
	Assignee  string      `json:"assignee,omitempty"`
	EndedOn   string      `json:"ended_on,omitempty"`
	Decision  *Decision   `json:"decision,omitempty"`
}

// Stop says why some rows go no further.
type Stop struct {
	Reason string `json:"reason"`
	Rows   int    `json:"rows"`
	Detail string `json:"detail"`
}

// The reasons for a stop, besides the states open, written_off and withdrawn.
const (
	NotYet        = "not_yet"        // the other plan has not been run far enough
	NotFound      = "not_found"      // it has, and does not hold the record
	PastRetention = "past_retention" // the files that would tell are gone
	TooMany       = "too_many"
)

// Follow finds the rows that have a value, and follows them as far as the books allow.
func Follow(ctx context.Context, s books.Session, q Query) (*Trace, error) {
	if q.Value = strings.TrimSpace(q.Value); q.Value == "" {
		return nil, &fault.Error{Problem: "the value to trace is empty", Mend: "give an order's number, any other field's value, or a row's ID"}
	}
	if err := figures.CheckRange(q.From, q.Through); err != nil {
		return nil, err
	}
	t := &tracer{Query: q, trace: &Trace{Value: q.Value, Trails: []*Trail{}, Notes: []string{}}, reached: map[string]bool{}}
	err := s.Read(ctx, "trace", func(tx *books.Tx) (err error) {
		t.tx, t.veils = tx, access.NewVeils(tx)
		if t.plans, err = loadPlans(tx); err != nil {
			return err
		}
		starts, err := t.search()
		if err != nil || len(starts) == 0 {
			return err
		}
		notes, err := linkPlans(tx, t.plans)
		t.trace.Notes = append(t.trace.Notes, notes...)
		if err != nil {
			return err
		}
		return t.followAll(starts)
	})
	if err != nil {
		return nil, err
	}
	t.trace.Complete = len(t.trace.Trails) > 0 && len(t.trace.stops()) == 0
	return t.trace, nil
}

func (t *Trace) stops() (stops []Stop) {
	for _, trail := range t.Trails {
		for _, step := range trail.Steps {
			stops = append(stops, step.Stops...)
		}
	}
	return stops
}

// tracer is the state of one Follow.
type tracer struct {
	Query
	tx      *books.Tx
	veils   *access.Veils
	plans   []*stage
	trace   *Trace
	trail   *Trail
	reached map[string]bool // the IDs of the hits, and whether a trail has come by them
}

// listed cuts a list down to what is shown.
func listed[T any](t *tracer, all []T) []T {
	if t.All {
		return all
	}
	return slices.Clip(all[:min(len(all), mostListed)])
}
