package state

import "github.com/tieout/tieout/internal/stream/source"

// Checkpoints are by source. A source's note and its writer have the same name.
const Checkpoints Note[Checkpoint] = "source/"

// Checkpoint is how far a source has got. It is committed with the changes that it speaks of.
type Checkpoint struct {
	Position source.Position `json:"position,omitempty"`
	// Clock is the last time given to a transaction. Each later one is timed above it.
	Clock int64 `json:"clock,omitempty"`
	// Safe says that all of the source's changes timed up to it have been committed.
	Safe int64 `json:"safe,omitempty"`
	// Partial has the transactions beyond Position of which some changes have been committed, by ID.
	Partial map[string]*Partial `json:"partial,omitempty"`

	// Tables are the logical tables that it feeds, in order of name.
	Tables []string `json:"tables,omitempty"`
	// Joining names its request to feed them, until that has been admitted.
	Joining string `json:"joining,omitempty"`
	// Loading are those of which it has rows that no consumer has yet.
	Loading []string `json:"loading,omitempty"`
	// Drained has, by table, the generation of the route that it has stopped publishing for.
	Drained map[string]int `json:"drained,omitempty"`
	Retired bool           `json:"retired,omitempty"`

	// Reloaded, by table, and Resynced name the last orders that it obeyed.
	Reloaded map[string]string `json:"reloaded,omitempty"`
	Resynced string            `json:"resynced,omitempty"`
	// Answers are for the last few markers that commands wrote.
	Answers []Answer `json:"answers,omitempty"`

	// The rest is only for people.
	Problem   string `json:"problem,omitempty"`
	Stopped   bool   `json:"stopped,omitempty"` // the problem needs a person
	Waiting   string `json:"waiting,omitempty"`
	Written   int64  `json:"written,omitempty"`   // when, by the process's clock
	Committed int64  `json:"committed,omitempty"` // the last transaction's, by the database's clock
	Changes   int64  `json:"changes,omitempty"`
	Retained  int64  `json:"retained,omitempty"` // bytes of log
}

// Partial is what lets a transaction go on, when it is read again, from where it was left.
type Partial struct {
	Time int64 `json:"time"`
	Seq  int64 `json:"seq"`
	// Done counts the rows that have been dealt with, by Shard.Label.
	Done map[string]int64 `json:"done"`
	// Tables are those that the source fed then. A table that joins later starts after it.
	Tables []string `json:"tables"`
}

// Answer is the time that a marker was given.
type Answer struct {
	Marker string `json:"marker"`
	Time   int64  `json:"time"`
	// Early says that the marker did nothing, since a snapshot had to end first.
	Early bool `json:"early,omitempty"`
}
