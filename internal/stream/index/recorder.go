// Package index keeps the key, time and checksum of every change, in slices of time that expire whole.
//
// Entries are committed to the bus with their changes, in blocks, and File moves them from there
// to a database. So the index knows of each change that was published, whatever becomes of the
// change later, and its part up to a safe point never changes.
package index

import (
	"cmp"
	"time"

	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/change"
)

const (
	streamSuffix = ".index"
	defaultSlice = 10 * time.Minute
)

// Stream names the stream, of one partition, that carries a table's entries. It gets the table's safe points.
func Stream(table string) string { return table + streamSuffix }

// Recorder gathers the entries of the changes in one commit, so that they are committed together.
type Recorder struct {
	Slice time.Duration

	now    func() time.Time // the system's clock if it is nil
	summer summer
	tables map[string]*recording
	last   *recording
	used   []*recording // since the last Drain
	sealed []bus.Record
}

type recording struct {
	builder
	table, stream string
	end           int64 // of the slice of the block
}

// Add takes a change, and keeps none of its bytes. The checksum is not of its stored form, which consumers never see.
func (r *Recorder) Add(c *change.Change, _ []byte) {
	t := r.last
	if t == nil || t.table != c.Schema.Table {
		t = r.turnTo(c.Schema.Table)
	}
	if t.count == 0 {
		r.used = append(r.used, t)
	} else if c.Time < t.slice || c.Time >= t.end || t.full() {
		r.seal(t)
	}
	if t.count == 0 {
		width := cmp.Or(r.Slice, defaultSlice).Microseconds()
		t.slice = floor(c.Time, width)
		t.end = t.slice + width
	}
	e := r.summer.entry(c)
	t.add(t.slice, &e)
}

func (r *Recorder) turnTo(table string) *recording {
	if r.last = r.tables[table]; r.last == nil {
		if r.tables == nil {
			r.tables = map[string]*recording{}
		}
		r.last = &recording{table: table, stream: Stream(table)}
		r.tables[table] = r.last
	}
	return r.last
}

func (r *Recorder) seal(t *recording) {
	if r.now == nil {
		r.now = time.Now
	}
	record := bus.Record{Stream: t.stream, Time: t.last}
	record.Value = t.seal(r.now().UnixMicro())
	r.sealed = append(r.sealed, record)
}

// Drain adds the entries to a commit's records, which then own their bytes, and starts afresh.
func (r *Recorder) Drain(records []bus.Record) []bus.Record {
	const keptBytes = 4 << 10 // for each table, of which a process may have thousands
	for _, t := range r.used {
		if r.seal(t); cap(t.body) > keptBytes && t != r.last {
			t.body = nil
		}
	}
	records = append(records, r.sealed...)
	clear(r.sealed)
	r.used, r.sealed = r.used[:0], r.sealed[:0]
	return records
}
