// Package release is the one way into production: check, trial run, submit, review by another person, release.
//
// What is approved is a version, whose files never change, so what runs is what was seen. Whatever depends on
// other flows is checked again in the transaction that releases, so two releases cannot together make a circle
// or give a table two producers.
package release

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
)

// State is where a submission stands.
type State string

// The states. A flow has at most one submission that is pending.
const (
	Pending    State = "pending"
	Approved   State = "approved"
	Rejected   State = "rejected"
	Retracted  State = "retracted"
	Superseded State = "superseded"
)

// Submission is a request to review a version.
type Submission struct {
	Flow      string `json:"flow"`
	Version   int64  `json:"version"`
	Submitter string `json:"submitter"`
	Submitted string `json:"submitted"`
	Note      string `json:"note,omitempty"`
	// Reviewer, if one was asked for, is the only person who may decide.
	Reviewer string `json:"reviewer,omitempty"`
	State    State  `json:"state"`
	// These say who ended it, when, and with what words.
	EndedBy string `json:"ended_by,omitempty"`
	Ended   string `json:"ended,omitempty"`
	Verdict string `json:"verdict,omitempty"`

	seq int64
}

// Action is a kind of move.
type Action string

// The actions.
const (
	Released   Action = "release"
	RolledBack Action = "rollback"
	Withdrawn  Action = "withdraw"
)

// Move is one change of what production runs. A version of 0 is none.
type Move struct {
	Flow     string `json:"flow"`
	Action   Action `json:"action"`
	Version  int64  `json:"version"`
	Replaced int64  `json:"replaced"`
	Actor    string `json:"actor"`
	At       string `json:"at"`
	Note     string `json:"note,omitempty"`
}

// record is what the books hold of one flow's way to production, the oldest first.
type record struct {
	flow        string
	submissions []*Submission
	moves       []Move
	// live is the version in production, or 0.
	live int64
}

func eachSubmission(tx *books.Tx, where string, value any, visit func(*Submission)) error {
	return tx.Each(`SELECT flow, seq, version, submitter, submitted, note, reviewer, state, ended_by, ended, verdict FROM flow_submissions
		WHERE workspace = $1 AND `+where+` ORDER BY flow, seq`, []any{tx.Workspace, value}, func(scan books.Scan) error {
		s := new(Submission)
		err := scan(&s.Flow, &s.seq, &s.Version, &s.Submitter, &s.Submitted, &s.Note, &s.Reviewer, (*string)(&s.State), &s.EndedBy, &s.Ended, &s.Verdict)
		visit(s)
		return err
	})
}

// recordOf refuses a flow that has no version.
func recordOf(tx *books.Tx, flow string) (*record, error) {
	if err := checkKnown(tx, flow); err != nil {
		return nil, err
	}
	r := &record{flow: flow}
	if err := eachSubmission(tx, `flow = $2`, flow, func(s *Submission) { r.submissions = append(r.submissions, s) }); err != nil {
		return nil, err
	}
	err := tx.Each(`SELECT action, version, replaced, actor, at, note FROM flow_releases WHERE workspace = $1 AND flow = $2 ORDER BY seq`,
		[]any{tx.Workspace, flow}, func(scan books.Scan) error {
			r.moves = append(r.moves, Move{Flow: flow})
			m := &r.moves[len(r.moves)-1]
			return scan((*string)(&m.Action), &m.Version, &m.Replaced, &m.Actor, &m.At, &m.Note)
		})
	if err != nil {
		return nil, err
	}
	head, err := version.HeadOf(tx, task.Production, flow)
	if head != nil {
		r.live = head.Version
	}
	return r, err
}

func checkKnown(tx *books.Tx, flow string) error {
	if known, err := tx.Get(`SELECT 1 FROM flow_versions WHERE workspace = $1 AND flow = $2 LIMIT 1`, []any{tx.Workspace, flow}, new(int)); known || err != nil {
		return err
	}
	latest, err := version.Latest(tx)
	return cmp.Or[error](err, &fault.Error{
		Problem: fmt.Sprintf("the workspace %s has no flow %s", tx.Workspace, fault.Quote(flow)),
		Mend:    cmp.Or(fault.DidYouMean(flow, slices.Sorted(maps.Keys(latest))), "give a flow's name, as tieout flow list shows it"),
		Cause:   fault.ErrMissing,
	})
}

// last returns the newest submission of a version and in a state, or nil. Zero values stand for any.
func (r *record) last(number int64, state State) *Submission {
	for _, s := range slices.Backward(r.submissions) {
		if (number == 0 || s.Version == number) && (state == "" || s.State == state) {
			return s
		}
	}
	return nil
}

// earlier returns the version that a rollback goes to, or 0. A second rollback goes further back, and does not undo the first.
func (r *record) earlier() int64 {
	var stack []int64
	for _, m := range r.moves {
		if m.Action == RolledBack {
			for len(stack) > 0 && stack[len(stack)-1] != m.Version {
				stack = stack[:len(stack)-1]
			}
		}
		stack = append(stack, m.Version)
	}
	for _, number := range slices.Backward(stack) {
		if number != 0 && number != r.live {
			return number
		}
	}
	return 0
}

func (s *Submission) end(tx *books.Tx, state State, verdict string) error {
	s.State, s.EndedBy, s.Ended, s.Verdict = state, tx.Actor, tx.Stamp(), verdict
	_, err := tx.Exec(`UPDATE flow_submissions SET state = $4, ended_by = $5, ended = $6, verdict = $7 WHERE workspace = $1 AND flow = $2 AND seq = $3`,
		tx.Workspace, s.Flow, s.seq, string(state), s.EndedBy, s.Ended, verdict)
	return err
}

func checkNote(note string) error {
	const longest = 10_000
	if len(note) > longest || books.Storable(note) != note {
		return &fault.Error{Problem: "the note cannot be stored", Mend: fmt.Sprintf("write up to %d bytes of UTF-8 text", longest)}
	}
	return nil
}
