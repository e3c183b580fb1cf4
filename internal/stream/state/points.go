package state

import "github.com/tieout/tieout/internal/stream/change"

// The notes of the keeper of safe points. Those of which there is only one are named "".
const (
	Published  Note[Points]    = "points"
	Routing    Note[Routes]    = "routes"
	Modelled   Note[Models]    = "models"
	Admissions Note[Admission] = "admitted/" // by source
)

// Points has the safe point of each logical table. It is committed with them.
type Points map[string]Point

// Point is a table's safe point, and what keeps it from being later.
type Point struct {
	Safe   int64  `json:"safe,omitempty"`
	HeldBy string `json:"held_by,omitempty"`
	// Why is "" if that source is only the furthest behind.
	Why string `json:"why,omitempty"`
}

// Routes says how each logical table's changes are partitioned.
type Routes map[string]Route

// Route is one way to partition a table.
type Route struct {
	Generation int      `json:"generation"`
	Partitions int      `json:"partitions"`
	By         []string `json:"by,omitempty"`
	// Draining says that no source may publish until all have stopped using the last route.
	Draining bool `json:"draining,omitempty"`
}

// Models has, for each logical table, a shard that new ones must be like.
type Models map[string]Model

// Model is the zero value while its table has no shards.
type Model struct {
	Shard  Place           `json:"shard"`
	Schema change.SchemaID `json:"schema"`
}

// Admission says that a source now counts in the safe points of the tables that it asked to feed.
type Admission struct {
	Joining string `json:"joining"`
	// Floor is the highest of those points. The source times its changes above it.
	Floor int64 `json:"floor"`
}
