package story

import (
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/replay"
)

// Story is what there is to tell of one record, or of two.
type Story struct {
	// Answer says, of two records, that they matched or why they did not.
	Answer  string    `json:"answer,omitempty"`
	Records []*Record `json:"records"`
	Passes  []*Pass   `json:"passes"`
	// Changed lists what is no longer as the run read it. The story then lacks whatever depends on that.
	Changed fault.List `json:"changed"`
}

// Record is a record, from its file to its outcome.
type Record struct {
	Side string `json:"side"`
	Name string `json:"record"` // as the result names it
	fault.Place
	// Carried is set if it is an open row of an earlier date, which has no cells and is not cleaned again.
	Carried *replay.Carried `json:"carried,omitempty"`
	// Asked is the line that was asked for, if that is a later one of the record's.
	Asked    int64    `json:"asked_line,omitempty"`
	Text     string   `json:"text,omitempty"` // as it stands in a file of text
	Cells    []Value  `json:"cells"`
	Cleaning []Step   `json:"cleaning"`
	Fields   []Value  `json:"fields"` // of its row, as cleaning left them
	Outcome  *Outcome `json:"outcome"`
}

// Value is a cell, a field or a side's part of a condition. It is nil for a null.
type Value struct {
	Name  string  `json:"name"`
	Value *string `json:"value"`
}

// Step is a cleaning rule that did something to a row.
type Step struct {
	Rule string `json:"rule"`
	fault.Place
	Effect Effect `json:"effect"`
	// With names the records that a sum merged, or the one that a dedupe kept.
	With    string   `json:"with,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Lookups are what a set took from the plan's tables.
	Lookups []expr.Cell `json:"lookups,omitempty"`
}

// Effect is what a rule did.
type Effect string

// The effects.
const (
	Changed      Effect = "changed"
	Merged       Effect = "merged"
	Dropped      Effect = "dropped"
	MadeOptional Effect = "optional"
)

// Change is a field before and after a rule.
type Change struct {
	Field  string  `json:"field"`
	Before *string `json:"before"`
	After  *string `json:"after"`
}

// Outcome is what a result's files say of a record. Long lists of records are shortened.
type Outcome struct {
	Side  string `json:"side"`
	State string `json:"state"` // matched, break, dropped or rejected
	Lines string `json:"lines"` // of its row, or of its side of the match

	Pass       string `json:"pass,omitempty"`
	Difference string `json:"difference,omitempty"`
	// Counterpart is of the other side. An offset has none.
	Counterpart string `json:"counterpart,omitempty"`
	Reason      string `json:"reason,omitempty"`
	Detail      string `json:"detail,omitempty"` // of a break, or why a record was rejected
	Rule        string `json:"rule,omitempty"`

	other string    // the other side's name
	cells [2]string // in full, by side; only for the records that were asked about
	row   int       // among all that the result lists
}

// The states.
const (
	matched   = "matched"
	unmatched = "break"
	dropped   = "dropped"
	rejected  = "rejected"
)

// Pass is what one pass made of the record, or of the two.
type Pass struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Says   string `json:"says"` // the status in words
	// Groups are those that the records were in, if they had other rows.
	Groups []*Rows `json:"groups,omitempty"`
	// Conditions are the filters that one record fails, or all the conditions for two.
	Conditions  []Check      `json:"conditions,omitempty"`
	Candidates  []*Candidate `json:"candidates,omitempty"` // the nearest first
	Suggestions []Suggestion `json:"suggestions,omitempty"`
}

// Status is what happened in a pass.
type Status string

// The statuses.
const (
	Matched       Status = "matched"
	Disagreed     Status = "disagreed"
	AlreadyUsed   Status = "already_used"
	FilteredOut   Status = "filtered_out"
	NoFit         Status = "no_fit"
	Taken         Status = "taken"
	Ambiguous     Status = "ambiguous"
	CutShort      Status = "cut_short"
	Suggested     Status = "suggested"
	NotApplicable Status = "not_applicable"
)

// Rows are a row, a group or a subset.
type Rows struct {
	Side  string `json:"side"`
	Lines string `json:"lines"`
	Rows  int64  `json:"rows"`
	// LeftOut are the first few rows that have a group's key and are not in it.
	LeftOut []LeftOut `json:"left_out,omitempty"`
}

// LeftOut is a row that fails a pass's filter, or else that an earlier pass used.
type LeftOut struct {
	Filter  string   `json:"filter,omitempty"`
	Record  string   `json:"record"`
	Outcome *Outcome `json:"outcome"`
}

// Candidate is what a record might have been matched with.
type Candidate struct {
	*Rows
	// Subset is that of the record's own side which comes nearest to this target.
	Subset     *Rows      `json:"subset,omitempty"`
	Conditions []Check    `json:"conditions"`
	Outcomes   []*Outcome `json:"outcomes"` // of the row, of a group's first, or of each row of a subset
}

// Check is one condition, with what it saw of each side.
type Check struct {
	Condition string  `json:"condition"`
	Met       bool    `json:"met"`
	Values    []Value `json:"values"`
	Agree     bool    `json:"agree,omitempty"`
	// Partial says that some rows of a very large group were not tested.
	Partial bool `json:"partial,omitempty"`
}

// Suggestion is a row of suggestions.csv.
type Suggestion struct {
	Left     string `json:"left"`
	Right    string `json:"right"`
	Rank     string `json:"rank"`
	Evidence string `json:"evidence"`
}
