package matching

import (
	"fmt"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/watch/job"
	"github.com/tieout/tieout/internal/watch/matching/hold"
)

// frozenBit marks the print of a row that is in a match. Any other was dropped as a duplicate, or as optional.
const frozenBit = 1

// apply makes one change to a row. c is nil if the row goes.
func (t *task) apply(s *subject, v *version, c *cleaned) {
	if t.postpones(s, v, c) || v.op == change.Truncate && v.spares(s) {
		return
	}
	if v.op >= replay && s.state != refused && s.state != inPlay {
		return // the order has been overtaken
	}
	if c != nil {
		t.Figures.Read++
	}
	if s.state == unknown && !t.recall(s, v, c) {
		return
	}
	t.renew(s, v)
	switch same := c != nil && c.print == s.print; {
	case s.state == altered:
		t.alter(s, v, c)
		return
	case same && s.state == inPlay:
		t.Figures.Repeated++
		if v.op != replay && v.origin != s.origin {
			s.origin, s.dirty = v.origin, true
		}
		return
	case same && s.state == refused && v.op != replay && (c.problem != "" || t.upserts[v.side] && c.time <= t.prints.Forgotten[v.side]):
		t.Figures.Repeated++
		return
	case s.state == inPlay:
		t.Figures.InPlay--
		t.Figures.Superseded++
		t.Ahead.remove(&s.entry, t.Decided)
	case s.state == refused:
		t.endFinding(t.quarantineOf(&s.entry), "the row has been corrected, deleted or discarded")
	default:
		s.arrived, s.seq = v.time, v.seq
	}
	if s.state, s.message, s.dirty = unknown, s.message[:0], true; c == nil {
		return
	}
	// A corrected replay keeps the print of the row as its source has it.
	if s.time = t.timeOf(v.side, c, s.arrived); v.op != replay {
		s.print, s.origin = c.print, v.origin
	} else if c.print != s.print && c.problem == "" {
		t.prints.Add(s.side, correctionOf(&s.entry, s.print), hold.Print{Word: c.print}, hold.Never)
	}
	switch {
	case c.problem != "":
		if c.time == 0 {
			s.time = s.arrived
		}
		t.refuse(s, v, c.reason, c.problem)
	case c.isDropped():
		t.Figures.Dropped++
	default:
		t.enter(s, c)
	}
}

// correctionOf names the print of what was replayed in the place of one version of a row.
func correctionOf(e *entry, print uint64) hold.Row { return rowOf(spread(e.id+print), e.key) }

// isAsItWas reports whether a version is the one that has a print, or what a person corrected that to.
func (t *task) isAsItWas(s *subject, c *cleaned, print uint64) bool {
	return c != nil && (c.print == print || print != 0 && t.prints.Find(correctionOf(&s.entry, print)).Word == c.print)
}

// isSurelyNew spares most inserts a lookup. A database inserts no row twice unless it was truncated, but a stream of its changes may be replayed.
func (t *task) isSurelyNew(v *version, c *cleaned, isGood bool) bool {
	newest := t.prints.Newest[v.side]
	return v.op == change.Insert && !t.upserts[v.side] && !t.repeats[v.side] && !t.lacksRows[v.side] && len(t.Truncates) == 0 &&
		v.committed > newest && (!isGood || t.timeOf(v.side, c, v.time) > newest)
}

func (t *task) timeOf(side int, c *cleaned, arrived int64) int64 {
	if t.plan.Sides[side].Time.Value == nil {
		return arrived
	}
	return c.time
}

// recall looks for a row that is not in play among those that are done with. It reports whether the change still has to be applied.
func (t *task) recall(s *subject, v *version, c *cleaned) bool {
	isGood := c != nil && c.record != "" && c.problem == ""
	if t.isSurelyNew(v, c, isGood) {
		return true
	}
	row, forgotten := rowOf(v.id, v.key), t.prints.Forgotten[v.side]
	found := t.prints.Find(row)
	print := found.Word
	if print == 0 && forgotten != hold.Never && v.before != "" {
		if was, b := t.single[v.side].alone(v.before); b != nil && t.timeOf(v.side, was, forgotten) <= forgotten {
			print = was.print | frozenBit
		}
	}
	switch {
	case t.isAsItWas(s, c, print&^frozenBit):
		t.seenAgain(v, found)
		t.Figures.Repeated++
		return false
	case print&frozenBit != 0:
		s.state, s.print, s.arrived, s.time, s.origin, s.dirty = altered, print&^frozenBit, v.time, v.time, v.origin, true
		t.leave(found.Tag) // it has a break of its own now
	case print != 0:
		t.prints.Add(v.side, row, hold.Print{}, hold.Never)
	case !isGood || t.timeOf(v.side, c, v.time) > forgotten:
	case v.op == change.Read || v.op == change.Insert && t.repeats[v.side] && !t.upserts[v.side]:
		t.passOver(v.side)
		return false
	case t.upserts[v.side]:
		s.arrived, s.seq, s.origin, s.time, s.print, s.dirty = v.time, v.seq, v.origin, t.timeOf(v.side, c, v.time), c.print, true
		t.refuse(s, v, tooOld, fmt.Sprintf("the row is timed %s, and the plan no longer remembers whether it has matched rows that old; replay it if it is new, and else discard it", spellTime(s.time)))
		return false
	}
	return true
}

// alter deals with a change to a row that froze. It is never matched again.
func (t *task) alter(s *subject, v *version, c *cleaned) {
	name := t.breakOf(&s.entry)
	if t.isAsItWas(s, c, s.print) {
		t.Figures.Repeated++
		t.endFinding(name, "the row is again as it was when it was matched")
		t.prints.Add(s.side, rowOf(s.id, s.key), hold.Print{Word: s.print | frozenBit, Tag: t.join(s.side, v.origin, v.moment())}, s.time)
		s.state, s.dirty = unknown, true
		return
	}
	f := job.Finding{Time: s.arrived, Reason: deletedAfterMatch, Detail: "the row was deleted after its match froze"}
	version := uint64(frozenBit) // which no version's print has
	if c != nil {
		t.Figures.Altered++
		version = c.print
		f.Reason, f.Detail = changedAfterMatch, "the row changed after its match froze"
	}
	r := t.single[s.side]
	for _, i := range []image{v.before, v.after} {
		if i == "" {
			continue
		}
		if cleaned, b := r.alone(i); b != nil {
			t.describer.begin(t.plan, s.side, b, []int32{0})
			t.describer.fill(&f, 0)
			f.Time = min(f.Time, t.timeOf(s.side, cleaned, f.Time))
		}
	}
	f.Evidence = evidence(map[string]any{"changed_at": spellTime(v.time), "before": r.named(v.before), "after": r.named(v.after)})
	// A snapshot or a replayed message gives the same row with other evidence, which must not reopen a break that people have decided.
	if at, ok := t.places[name]; !ok || t.news[at].version != version {
		t.report(name, f, &s.entry)
		t.news[t.places[name]].version = version
	}
}

func (t *task) refuse(s *subject, v *version, reason, problem string) {
	s.state = refused
	t.Figures.Refused++
	t.report(t.quarantineOf(&s.entry), job.Finding{Time: s.spoils(), Reason: reason, Detail: problem, Raw: evidence(t.rules[s.side].named(v.after))}, &s.entry)
}

// passOver counts a row of a snapshot that may have been matched long ago, or never seen. One finding stands for them all.
func (t *task) passOver(side int) {
	t.Figures.Refused++
	t.TooOld[side]++
	t.passedOver[side] = true
}

func (t *task) tooOldOf(side int) name {
	return name{job.Quarantined, Name, t.plan.Sides[side].Name + "/" + t.ofPartition("old-rows")}
}

func (t *task) ofPartition(key string) string {
	if t.Count > 1 {
		return fmt.Sprintf("%s/%d", key, t.Index)
	}
	return key
}

func (t *task) reportPassedOver() {
	for side, some := range t.passedOver {
		if some {
			t.report(t.tooOldOf(side), job.Finding{Reason: tooOld, Detail: fmt.Sprintf(
				"a snapshot gave %d rows of %s that were not checked, since the plan no longer remembers rows timed up to %s; check them with a run, and then discard this",
				t.TooOld[side], t.plan.Sides[side].Name, spellTime(t.prints.Forgotten[side]))}, &entry{side: side})
		}
	}
	t.passedOver = [2]bool{}
}
