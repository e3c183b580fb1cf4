// Package spec reads the file that describes a capture: its sources, logical tables and sinks.
package spec

import (
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/change"
)

// Capture is a checked file, with its defaults filled in. Names are lower-case letters,
// digits, - and _, start with a letter, and have at most 48 characters.
type Capture struct {
	File string
	Name string
	// State is the folder for the journal, the checksum index and scratch files.
	State string
	Kafka *Kafka // nil for the journal
	// Leases is the PostgreSQL database through which several processes share the work, or nil.
	Leases *Leases

	Heartbeat time.Duration // 500ms by default
	Retention time.Duration // of changes, and of the checksum index; 7 days by default
	Slice     time.Duration // of the checksum index; 10 minutes by default
	Chunk     int           // the rows in one chunk of a snapshot; 8,192 by default

	Sources []*Source // in the file's order
	Tables  []*Table
	Sinks   []*Sink

	places map[string]int // in Sources, by name
}

// Kafka is the cluster that carries the changes.
type Kafka struct {
	Address
	Producing
}

// Producing says how topics are made and written.
type Producing struct {
	Replication int    // 0 for the broker's default
	Compression string // none, gzip, snappy, lz4 (the default) or zstd
}

// Leases is where processes learn which of them does what.
type Leases struct {
	Address
	Term time.Duration // how long a silent process keeps its work; 10s by default
}

// Source is a database, or somebody else's topics.
type Source struct {
	Name string
	Address
	// Replicas may take the place of Address after a failover.
	Replicas []Address
	// Markers is the table, as database.table, through which MySQL's heartbeats go; tieout.markers by default.
	Markers string
	// Slot and Publication are PostgreSQL's; tieout_CAPTURE_SOURCE by default, with _ for -.
	Slot, Publication string

	// The rest is for topics. Format is "" for a database.
	Format string // debezium, canal or goldengate
	Topics []string
	// Lateness is the longest that a change takes from its commit to its topic.
	// Heartbeats is the topic of the writer's own heartbeats. One of the two is set.
	Lateness   time.Duration
	Heartbeats string
	Zone       *time.Location // of the times in messages that name none; UTC by default
	// Types gives the kinds of columns, by lower-case name, where messages do not.
	Types map[string]change.Column
	// Decimals is string (the default) or precise: how Debezium's messages without schemas spell them.
	Decimals string
	// Widths gives the fewest columns that a whole row has, by lower-case database.table.
	Widths map[string]int
	// Skip names messages to pass over, as topic/partition/offset.
	Skip []string
}

// Table is a logical table.
type Table struct {
	Name  string
	Place fault.Place
	// From has patterns of database.table, and Except those to leave out.
	From, Except []string
	// Sources names those that may hold its shards; all by default. It is
	// sorted, and tables with the same sources share one slice.
	Sources []string
	// Key is the primary key by default, and PartitionBy the row's identity.
	Key, PartitionBy []string
	// Columns, if it is set, is all that is captured, and Omit what is not.
	Columns, Omit []string
	// Namespace is text with {source}, {database} and {table} in it, or "".
	Namespace  string
	Partitions int // 4 by default

	sorted bool // Sources is known to be
}

// Sink is somewhere that changes are delivered.
type Sink struct {
	Name string
	// Kind is postgres, mysql, redis, opensearch (Elasticsearch too), parquet, webhook or debezium.
	Kind string
	Address
	Tables []string // all by default
	// Into names a table's place in the sink, with {table} in it: a table, a prefix of keys,
	// an index, a folder or a topic. It is {table} by default, and CAPTURE.debezium.{table} for topics.
	Into string
	// Since is bus.Beginning by default.
	Since int64
	// Every is how often Parquet files are closed; a minute by default.
	Every time.Duration
	// Secret names the environment variable whose value signs webhooks.
	Secret string

	// The rest is for Debezium's envelope.
	Producing
	Partitions int    // 0 for those of the logical table
	Schemas    bool   // each message has its schema, as with the JSON converter's schemas.enable
	Decimals   string // string (the default) or precise, as decimal.handling.mode
}
