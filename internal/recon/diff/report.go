package diff

import "github.com/tieout/tieout/summary"

// Report says how two results differ. Maps are by the side's name.
type Report struct {
	Old      Result          `json:"old"`
	New      Result          `json:"new"`
	Left     string          `json:"left"`
	Right    string          `json:"right"`
	Differs  bool            `json:"differs"`
	Changes  map[Kind]*Tally `json:"changes"`
	Records  []Move          `json:"records"`
	Sides    map[string]Side `json:"sides"`
	Passes   []Pass          `json:"passes"`
	Examples []Change        `json:"examples"` // the first few of each kind
	Warnings []string        `json:"warnings"`
}

// Result identifies one of the two.
type Result struct {
	Dir     string       `json:"dir"`
	Plan    summary.Plan `json:"plan"`
	Matches int64        `json:"matches"`
}

// Kind says how a match changed.
type Kind string

// The kinds. All but the first two have an old match and a new one.
const (
	Gained          Kind = "gained"
	Lost            Kind = "lost"
	RePaired        Kind = "re_paired"        // they share records on one side only
	Regrouped       Kind = "regrouped"        // they share some records on each side
	OtherPass       Kind = "other_pass"       // they have the same records
	OtherDifference Kind = "other_difference" // and also the same pass
)

var kinds = []Kind{Gained, Lost, RePaired, Regrouped, OtherPass, OtherDifference}

// Tally adds up the changes of one kind.
type Tally struct {
	Matches int64                    `json:"matches"`
	Old     map[string]summary.Money `json:"old_amounts,omitempty"`
	New     map[string]summary.Money `json:"new_amounts,omitempty"`
}

// Change is one match that changed.
type Change struct {
	Kind Kind   `json:"change"`
	Old  *Match `json:"old"`
	New  *Match `json:"new"`
}

// Match is a row of matches.csv, with its amounts.
type Match struct {
	Pass       string `json:"pass"`
	Left       Half   `json:"left"`
	Right      Half   `json:"right"`
	Difference string `json:"difference,omitempty"`
}

// Half is one side of a match. Its amount is nil if there is none, or if it is not known.
type Half struct {
	Lines    string  `json:"lines"`
	Amount   *string `json:"amount"`
	Currency string  `json:"currency,omitempty"`
}

// Move counts the records of a side that went from one outcome to another. If the two
// are the same, the break has another reason or the record is dropped by another rule.
type Move struct {
	Side    string `json:"side"`
	Old     string `json:"old"`
	New     string `json:"new"`
	Records int64  `json:"records"`
}

// Side compares the summaries' figures for a side.
type Side struct {
	Breaks    Counts  `json:"breaks"`
	Unmatched Amounts `json:"unmatched_amount"`
	Matched   Amounts `json:"matched_amount"`
}

// Pass compares those for a pass, which one of the results may lack.
type Pass struct {
	Name       string  `json:"name"`
	Matches    Counts  `json:"matches"`
	Left       Amounts `json:"left_amount"`
	Right      Amounts `json:"right_amount"`
	Difference Amounts `json:"difference"`
}

// Counts is a count in both results.
type Counts struct {
	Old    int64 `json:"old"`
	New    int64 `json:"new"`
	Change int64 `json:"change"`
}

// Amounts is an amount in both results.
type Amounts struct {
	Old    summary.Money `json:"old"`
	New    summary.Money `json:"new"`
	Change summary.Money `json:"change"`
}
