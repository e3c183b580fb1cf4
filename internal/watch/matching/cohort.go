package matching

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/matching/hold"
	"github.com/tieout/tieout/internal/wire"
)

type shard struct {
	side int
	name string
}

// cohort counts the rows of a shard that froze at about one time. Each row's print names its cohort, so after a
// truncate it is known just which have come back, from whatever shard and however often.
type cohort struct {
	cohortKey
	number  uint32 // never 0
	rows    int64
	changed bool
}

type cohortKey struct {
	shard
	since     int64  // none of its prints was added earlier
	truncated moment // if its rows are missing
}

func (c *cohort) isMissing() bool { return c.truncated != moment{} }

// cohorts is what a task knows of them.
type cohorts struct {
	byNumber       map[uint32]*cohort
	joinable       map[cohortKey]*cohort
	changedCohorts []*cohort
	lacksRows      [2]bool // some cohort of the side may be missing
	unanswered     bool    // what is missing has changed since it was reported
	expiredAt      int64
}

func cohortKeyOf(number uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{cohortKeys}, number)
}

func (t *task) openCohorts() {
	t.byNumber, t.joinable = map[uint32]*cohort{}, map[cohortKey]*cohort{}
	t.State.Scan([]byte{cohortKeys}, []byte{cohortKeys + 1}, func(key, value []byte) bool {
		in := wire.Reader(value)
		c := &cohort{number: binary.BigEndian.Uint32(key[1:])}
		c.rows, c.since, c.truncated, c.side = in.Int(), in.Int(), moment{in.Int(), in.Int()}, int(in.Int())
		c.name = string(in)
		if t.byNumber[c.number], t.joinable[c.cohortKey] = c, c; c.isMissing() {
			t.lacksRows[c.side], t.unanswered = true, true
		}
		return true
	})
}

func (t *task) count(c *cohort, rows int64) {
	if c.rows += rows; c.isMissing() {
		t.lacksRows[c.side], t.unanswered = true, true
	}
	if !c.changed {
		c.changed, t.changedCohorts = true, append(t.changedCohorts, c)
	}
}

// cohortsSince is when the cohorts that rows now join began.
func (t *task) cohortsSince() int64 { return t.turn.Through - t.turn.Through%(t.remember/8) }

// join counts a frozen row, and returns its cohort's number.
func (t *task) join(side int, origin string, heard moment) uint32 {
	key := cohortKey{shard: shard{side, origin}, since: t.cohortsSince()}
	if later := t.truncateAfter(heard, side, origin); later != nil {
		key.truncated = later.At
	}
	c := t.joinable[key]
	if c == nil {
		t.LastCohort++
		key.name = strings.Clone(origin)
		c = &cohort{cohortKey: key, number: t.LastCohort}
		t.byNumber[c.number], t.joinable[key] = c, c
	}
	t.count(c, 1)
	return c.number
}

func (t *task) leave(number uint32) {
	if c := t.byNumber[number]; c != nil {
		t.count(c, -1)
	}
}

// seenAgain notes a change that leaves a frozen row as it was.
func (t *task) seenAgain(v *version, p hold.Print) {
	c := t.byNumber[p.Tag]
	if c == nil || c.isMissing() && v.moment().compare(c.truncated) < 0 || !c.isMissing() && c.name == v.origin {
		return
	}
	t.leave(p.Tag)
	p.Tag = t.join(v.side, v.origin, v.moment())
	t.prints.Add(v.side, rowOf(v.id, v.key), p, hold.Never)
}

// rowOf adds to an id more bits of its key, since far more rows are remembered than are ever in play.
func rowOf(id uint64, key string) hold.Row {
	return hold.Row{ID: id, Check: uint32(xxh3.HashStringSeed(key, 1))}
}

// markMissing is for truncates that have just come. No row that is counted so far was heard of after them.
func (t *task) markMissing(truncates []truncate) {
	for _, c := range t.byNumber {
		for i := 0; i < len(truncates) && !c.isMissing(); i++ {
			if truncates[i].covers(c.side, c.name) {
				delete(t.joinable, c.cohortKey)
				c.truncated = truncates[i].At
				t.count(c, 0)
			}
		}
	}
}

func (t *task) dropCohort(c *cohort) {
	if delete(t.byNumber, c.number); t.joinable[c.cohortKey] == c {
		delete(t.joinable, c.cohortKey)
	}
	t.State.Delete(cohortKeyOf(c.number))
}

func (t *task) flushCohorts(complete bool) {
	for _, c := range t.changedCohorts {
		var value []byte
		for _, n := range []int64{c.rows, c.since, c.truncated.Time, c.truncated.Seq, int64(c.side)} {
			value = wire.AppendInt(value, n)
		}
		t.State.Set(cohortKeyOf(c.number), append(value, c.name...))
		c.changed = false
	}
	if t.changedCohorts = emptied(t.changedCohorts); complete && t.unanswered {
		t.answerTruncates()
	}
	// A cohort goes before any of its prints does, since a row without one could never be counted as back.
	for _, c := range t.expiring() {
		t.dropCohort(c)
	}
}

func (t *task) expiring() (old []*cohort) {
	if t.turn.Through < t.expiredAt {
		return nil
	}
	t.expiredAt = t.cohortsSince() + t.remember
	for _, c := range t.byNumber {
		if ends := c.since + t.remember; !c.isMissing() && ends <= t.turn.Through {
			old = append(old, c)
		} else if !c.isMissing() {
			t.expiredAt = min(t.expiredAt, ends)
		}
	}
	return old
}

// answerTruncates reports on each shard's missing rows, once the tables are whole.
func (t *task) answerTruncates() {
	type loss struct{ rows, time int64 }
	losses := map[shard]loss{}
	t.lacksRows, t.unanswered = [2]bool{}, false
	for _, c := range t.byNumber {
		if !c.isMissing() {
			continue
		}
		l := losses[c.shard]
		if c.rows <= 0 {
			t.dropCohort(c)
		} else if t.lacksRows[c.side], l.rows = true, l.rows+c.rows; l.time == 0 || c.truncated.Time < l.time {
			l.time = c.truncated.Time
		}
		losses[c.shard] = l
	}
	for s, l := range losses {
		if n := (name{job.Break, t.plan.Sides[s.side].Name, t.ofPartition("truncate/" + s.name)}); l.rows == 0 {
			t.endFinding(n, "the rows are back")
		} else {
			t.report(n, job.Finding{
				Time: l.time, Reason: deletedAfterMatch,
				Detail: fmt.Sprintf("%s was truncated at %s, and %d rows whose matches had frozen are gone", s.name, spellTime(l.time), l.rows),
			}, &entry{side: s.side})
		}
	}
}
