// Package index keeps the key, time and checksum of every change, in slices of time that expire whole.
package index

import (
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

// Stream names the stream, of one partition, that carries a table's entries. It gets the table's safe points.
func Stream(table string) string { return table + ".index" }

// Recorder gathers the entries of the changes in one commit, so that they are committed together.
type Recorder struct {
	Slice time.Duration
}

// Add takes a change and its stored form, and keeps none of their bytes.
func (r *Recorder) Add(c *change.Change, stored []byte) {}

// Drain adds the entries to a commit's records, which then own their bytes, and starts afresh.
func (r *Recorder) Drain(records []bus.Record) []bus.Record { return records }
