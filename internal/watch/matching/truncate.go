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
	shard
	frozen, missing int64
	truncated       int64 // when, if that is still to be answered for
	changed         bool
}

type shard struct {
	side int
	name string
}

// shards is what a task knows of them.
type shards struct {
	origins        map[shard]*origin
	changedOrigins []*origin
}

func (t *task) openOrigins() {
	t.origins = map[shard]*origin{}
	t.State.Scan([]byte{originKeys}, []byte{originKeys + 1}, func(key, value []byte) bool {
		in := wire.Reader(value)
		o := &origin{shard: shard{int(key[1]), string(key[2:])}, frozen: in.Int(), missing: in.Int(), truncated: in.Int()}
		if t.origins[o.shard] = o; o.truncated != 0 {
			t.originOf(o.side, o.name)
		}
		return true
	})
}

// originOf is for one that is about to change.
func (t *task) originOf(side int, name string) *origin {
	o := t.origins[shard{side, name}]
	if o == nil {
		o = &origin{shard: shard{side, strings.Clone(name)}}
		t.origins[o.shard] = o
	}
	if !o.changed {
		o.changed, t.changedOrigins = true, append(t.changedOrigins, o)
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
		for _, o := range t.origins {
			if o.side == v.side && o.frozen > 0 && truncates(&v, o.name) {
				t.originOf(o.side, o.name)
				o.frozen, o.missing, o.truncated = 0, o.missing+o.frozen, cmp.Or(o.truncated, v.time)
			}
		}
	}
	t.truncates = nil
}

// seenAgain notes a change to a row that froze, or that is too old to tell.
func (t *task) seenAgain(v *version) {
	if o := t.origins[shard{v.side, v.origin}]; o != nil && o.missing > 0 {
		t.originOf(o.side, o.name)
		o.missing--
		o.frozen++
	}
}

// flushOrigins answers for a truncate once the tables are whole.
func (t *task) flushOrigins(complete bool) {
	t.changedOrigins = slices.DeleteFunc(t.changedOrigins, func(o *origin) bool {
		n := name{job.Break, t.plan.Sides[o.side].Name, t.ofPartition("truncate/" + o.name)}
		switch {
		case o.truncated == 0 || !complete:
		case o.missing == 0:
			t.endFinding(n, "the rows are back")
			o.truncated = 0
		default:
			t.report(n, job.Finding{
				Time: o.truncated, Reason: deletedAfterMatch,
				Detail: fmt.Sprintf("%s was truncated at %s, and %d rows whose matches had frozen are gone", o.name, spellTime(o.truncated), o.missing),
			}, &entry{side: o.side})
		}
		t.State.Set(append([]byte{originKeys, byte(o.side)}, o.name...), wire.AppendInt(wire.AppendInt(wire.AppendInt(nil, o.frozen), o.missing), o.truncated))
		o.changed = o.truncated != 0 && !complete
		return !o.changed
	})
}
