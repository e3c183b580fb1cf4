package matching

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/wire"
)

// origin counts a shard's frozen rows. Capture truncates a shard before it reads it again, so a truncate is a break only for those that do not come back.
type origin struct {
	Frozen, Missing int64
	Truncated       int64 // when, if that is still to be answered for
	Told            int64 // how many were missing at the last report
}

func (t *task) originOf(side int, name string) *origin {
	o := t.Origins[side][name]
	if o == nil {
		o = new(origin)
		t.Origins[side][strings.Clone(name)] = o
	}
	return o
}

// A truncate's origins stand in the place of its before image, once it is for one row.
func truncates(v *version, origin string) bool {
	cells := change.Row(wire.Bytes(string(v.before))).Cells(nil)
	return len(cells) == 0 || slices.ContainsFunc(cells, func(c change.Cell) bool { return string(c) == origin })
}

// spreadTruncates makes of each truncate a change to every row that it may remove.
func (t *task) spreadTruncates() {
	for _, body := range t.truncates {
		var v, other version
		var e entry
		v.parse(body)
		v.before = image(v.key)
		add := func(id uint64, key string) {
			v.id, v.key = id, key
			t.data = v.append(t.data[:0])
			t.enqueue(t.mail.Keep(t.data))
		}
		for _, l := range t.source.letters {
			if other.parse(l.body); other.side == v.side && other.after != "" {
				add(other.id, other.key)
			}
		}
		t.source.table.Each(func(data []byte) {
			if e.parse(column.String(data)); e.side == v.side && truncates(&v, e.origin) {
				add(e.hash, e.key)
			}
		})
		for name, o := range t.Origins[v.side] {
			if o.Frozen > 0 && truncates(&v, name) {
				o.Frozen, o.Missing, o.Truncated = 0, o.Missing+o.Frozen, cmp.Or(o.Truncated, v.time)
			}
		}
	}
	t.truncates = nil
}

// seenAgain notes a change to a row that froze, or that is too old to tell.
func (t *task) seenAgain(v *version) {
	switch o := t.Origins[v.side][v.origin]; {
	case o == nil:
	case v.op == change.Delete:
		o.Frozen = max(o.Frozen-1, 0)
	case o.Missing > 0 && v.op != change.Update:
		o.Missing--
		o.Frozen++
	}
}

func (t *task) reportTruncates() {
	for side, origins := range t.Origins {
		var truncated []string
		for name, o := range origins {
			if o.Truncated != 0 {
				truncated = append(truncated, name)
			}
		}
		for _, shard := range slices.Sorted(slices.Values(truncated)) {
			o, n := origins[shard], name{job.Break, t.plan.Sides[side].Name, t.ofPartition("truncate/" + shard)}
			if o.Missing == 0 {
				t.endFinding(n, "the rows are back")
				o.Truncated = 0
			} else if o.Missing != o.Told {
				t.report(n, job.Finding{
					Time: o.Truncated, Reason: deletedAfterMatch,
					Detail: fmt.Sprintf("%s was truncated at %s, and %d rows whose matches had frozen are gone", shard, spellTime(o.Truncated), o.Missing),
				}, &entry{side: side})
			}
			o.Told = o.Missing
		}
	}
}
