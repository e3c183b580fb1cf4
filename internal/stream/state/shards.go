package state

import (
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// Holdings are by source. One is committed with its source's checkpoint whenever it has changed.
const Holdings Note[Holding] = "shards/"

// Holding is the shards of a source.
type Holding struct {
	Shards []*Shard `json:"shards"`
	// Given has what the source handed over when it reached the switch of a move, by Move.Name.
	Given map[string]*Handover `json:"given,omitempty"`
	// Taken has the moves whose switch it has reached as their destination.
	Taken map[string]bool `json:"taken,omitempty"`
	// Doubted has those whose switch was in a part of the log that it gave up.
	Doubted map[string]bool `json:"doubted,omitempty"`
}

// Find returns a shard, or nil. It may be called on nil.
func (h *Holding) Find(table string, name source.Name) *Shard {
	if h != nil {
		for _, s := range h.Shards {
			if s.Name == name && s.Table == table {
				return s
			}
		}
	}
	return nil
}

// Shard is a physical table, as a part of one logical table.
type Shard struct {
	Table string      `json:"table"`
	Name  source.Name `json:"name"`
	// ID and Key are as the catalogue last gave them.
	ID  string   `json:"id,omitempty"`
	Key []string `json:"key,omitempty"`
	// Schema is the shape that the log has reached, or 0 until the shard has been found to agree
	// with the others. Wants is the shape that the catalogue shows, which may be a later one.
	Schema change.SchemaID `json:"schema,omitempty"`
	Wants  change.SchemaID `json:"wants,omitempty"`
	// Arrived is the shape in which consumers have the rows that moved here before it had a Schema.
	Arrived change.SchemaID `json:"arrived,omitempty"`
	// Namespace is that under which its own rows have been published.
	Namespace string `json:"namespace,omitempty"`

	Snapshot *Snapshot `json:"snapshot,omitempty"` // the one that is due, if any

	Absent  bool `json:"absent,omitempty"`  // from the catalogue
	Dropped bool `json:"dropped,omitempty"` // it is absent, and was not always
	Left    bool `json:"left,omitempty"`    // the file no longer names it
	Retired bool `json:"retired,omitempty"` // by command
	Emptied bool `json:"emptied,omitempty"` // by a move of all its rows, and not written to since

	Mutes []Mute `json:"mutes,omitempty"`
	// Homes give the namespaces of rows that moved here. The first that fits a row counts.
	Homes []Home `json:"homes,omitempty"`
	// Inherited are the other origins under which consumers may know its rows.
	Inherited []string `json:"inherited,omitempty"`
	// Moved says that it may share an origin with another shard.
	Moved bool `json:"moved,omitempty"`

	Warning string `json:"warning,omitempty"`
	// Strays counts the inserts and updates that were not published, of rows that had moved away or were retired.
	Strays int64 `json:"strays,omitempty"`
}

// Live reports whether the shard is there and is captured.
func (s *Shard) Live() bool { return !s.Absent && !s.Left && !s.Retired }

// Label tells the shard from the others of its source.
func (s *Shard) Label() string { return s.Table + "/" + s.Name.String() }

// Snapshot is a reading of a whole shard that is due or under way.
type Snapshot struct {
	After change.Row `json:"after,omitempty"`
	// Hold keeps the table's safe point back, since consumers lack rows.
	Hold bool `json:"hold,omitempty"`
	// Clear starts by truncating what consumers have of the shard.
	Clear bool `json:"clear,omitempty"`
	// Probe only learns the shard's shape, unless that shows that its rows must be read.
	Probe bool `json:"probe,omitempty"`
}

// Mute keeps the writes of a move from being published. An empty Where is all rows.
type Mute struct {
	Move     string `json:"move"`
	Where    string `json:"where,omitempty"`
	Incoming bool   `json:"incoming,omitempty"`
}

// Home is the namespace of some rows.
type Home struct {
	Where     string `json:"where,omitempty"`
	Namespace string `json:"namespace"`
}

// Handover is what the destination of a move must know of its origin.
type Handover struct {
	// Time is after that of every change which the origin published for the rows.
	Time  int64  `json:"time"`
	Gifts []Gift `json:"gifts"` // one for each of Move.Pairs
}

// Gift is one shard's part of a Handover.
type Gift struct {
	Homes   []Home   `json:"homes,omitempty"`
	Origins []string `json:"origins,omitempty"`
	// Schema is the shape in which consumers have the rows.
	Schema change.SchemaID `json:"schema,omitempty"`
	// Reloaded names the last order for a snapshot that the origin obeyed.
	Reloaded string `json:"reloaded,omitempty"`
	// Unread says that consumers may lack some of the rows, and Stale that they may have some which are gone.
	Unread bool `json:"unread,omitempty"`
	Stale  bool `json:"stale,omitempty"`
}

// Place is a physical table in a source.
type Place struct {
	Source string      `json:"source"`
	Name   source.Name `json:"name"`
}

// String is the origin of the place's changes.
func (p Place) String() string { return p.Source + "/" + p.Name.String() }

// ParsePlace reads source, source/database or source/database.table.
func ParsePlace(text string) (p Place) {
	p.Source, text, _ = strings.Cut(text, "/")
	p.Name.Space, p.Name.Table, _ = strings.Cut(text, ".")
	return p
}

// Holds reports whether a table of the place's source is the place, or is in it.
func (p Place) Holds(n source.Name) bool {
	return (p.Name.Space == "" || p.Name.Space == n.Space) && (p.Name.Table == "" || p.Name.Table == n.Table)
}
