package state

import (
	"encoding/json"
	"slices"
)

// The notes of commands. A source obeys each order once.
const (
	Reloads Note[Order] = "reload/" // by table
	Resyncs Note[Order] = "resync/" // by source
	Moves   Note[Move]  = "move/"   // by name
)

// Order asks for a new snapshot.
type Order struct {
	ID string `json:"id"`
	// After, if it is set, is the time of a truncation that took other shards' rows with it.
	After int64 `json:"after,omitempty"`
}

// Phase is how far a move has got.
type Phase string

// The phases.
const (
	Declared  Phase = "declared" // its destination's log has no marker yet
	Copying   Phase = "copying"
	Switching Phase = "switching" // its origin may be muted, and its destination still so
	Switched  Phase = "switched"
	Finished  Phase = "finished"
	Cancelled Phase = "cancelled"
)

// Before reports whether a move has yet to reach another phase.
func (p Phase) Before(other Phase) bool {
	order := []Phase{Declared, Copying, Switching, Switched, Finished, Cancelled}
	return slices.Index(order, p) < slices.Index(order, other)
}

// Move is rows going from the shards of one source to those of another, or of the same.
// Only its Phase changes.
type Move struct {
	Name  string `json:"name"`
	Phase Phase  `json:"phase"`
	Where string `json:"where,omitempty"`
	Pairs []Pair `json:"pairs"`
}

// From names the source of the rows' origin.
func (m *Move) From() string { return m.Pairs[0].From.Source }

// To names that of their destination.
func (m *Move) To() string { return m.Pairs[0].To.Source }

// Pair is one shard's part of a move.
type Pair struct {
	Table string `json:"table"`
	From  Place  `json:"from"`
	To    Place  `json:"to"`
}

// Act is what a marker does when its source's log reaches it.
type Act string

// The acts.
const (
	Beat   Act = "beat"
	Chunk  Act = "chunk"  // ends one chunk of a snapshot, and starts the next
	Ping   Act = "ping"   // is only answered
	Expect Act = "expect" // mutes a move's destination
	Give   Act = "give"   // mutes its origin
	Take   Act = "take"   // makes the destination publish
	Unmute Act = "unmute" // ends a move, at the end where its rows no longer are
	Retire Act = "retire"
)

// Marker is a message to a source through its own log, so that it takes effect at an exact place there.
type Marker struct {
	Act Act `json:"act"`
	// ID names the connection that wrote a Beat or a Chunk, and otherwise the marker itself.
	ID   string `json:"id"`
	Move string `json:"move,omitempty"`
	// Place is what to retire, and Clear says to truncate what consumers have of it.
	Place *Place `json:"place,omitempty"`
	Clear bool   `json:"clear,omitempty"`
}

// Payload returns the marker as it is written.
func (m Marker) Payload() string {
	payload, _ := json.Marshal(m) // it holds only text
	return string(payload)
}
