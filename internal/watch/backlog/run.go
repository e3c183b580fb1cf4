package backlog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/stream/change"
)

// entry is a change that waits as its bus stored it. Unpacked, it would give the collector several times the work.
type entry struct {
	time, seq int64
	stored    []byte
	*origin
}

// origin is what many entries have in common.
type origin struct {
	source string
	schema *change.Schema
}

// origins makes each once.
type origins struct {
	all  map[origin]*origin
	last *origin
}

func (o *origins) entryOf(c *change.Change, stored []byte) entry {
	if of := (origin{c.Source(), c.Schema}); o.last == nil || *o.last != of {
		if o.all == nil {
			o.all = map[origin]*origin{}
		}
		if o.last = o.all[of]; o.last == nil {
			o.last = &origin{strings.Clone(of.source), of.schema}
			o.all[*o.last] = o.last
		}
	}
	return entry{c.Time, c.Seq, stored, o.last}
}

func (e *entry) mark() Mark { return Mark{e.time, e.source, e.seq} }

// What a change takes besides its bytes: while it waits, and in a round.
const (
	waitingBytes = 64
	roundBytes   = 256
)

func (e *entry) roundSize() int64 { return roundBytes + int64(len(e.stored)) }

// compare agrees with job.Compare.
func compare(a, b *entry) int {
	switch {
	case a.time != b.time:
		return cmp.Compare(a.time, b.time)
	case a.origin == b.origin:
		return cmp.Compare(a.seq, b.seq)
	}
	return cmp.Or(a.mark().Compare(b.mark()), strings.Compare(a.schema.Table, b.schema.Table))
}

// run is some entries in order. They share their memory, so it counts until the last has gone.
type run struct {
	entries []entry
	bytes   int64
	spilled bool // more may follow it in the scratch store
}

// runs is a heap, by first entry.
type runs []*run

func (r runs) Len() int           { return len(r) }
func (r runs) Less(i, j int) bool { return compare(&r[i].entries[0], &r[j].entries[0]) < 0 }
func (r runs) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *runs) Push(x any)        { *r = append(*r, x.(*run)) }

func (r *runs) Pop() any {
	*r = slices.Delete(*r, len(*r)-1, len(*r))
	return nil
}

func (r runs) first() *entry { return &r[0].entries[0] }
