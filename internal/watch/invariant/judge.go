package invariant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tieout/tieout/internal/column"
	"github.com/tieout/tieout/internal/expr"
	"github.com/tieout/tieout/internal/watch/job"
)

const (
	// waveGroups is how many groups are in memory at a time.
	waveGroups = 512
	// revisionPause keeps a busy group from flooding the findings. It is in the changes' time, so a backlog has the same revisions.
	revisionPause = 5 * column.Second
)

// sitting is one round's judging.
type sitting struct {
	*task
	turn *job.Turn
	// through is the time up to which every entry has come.
	through int64
	// settled is that of the last whole round before this one.
	settled int64
	// releases is how many more stored notices may be published.
	releases int
}

// judge applies a round's entries, and looks at the groups whose time has come.
func (k *task) judge(t *job.Turn) {
	s := sitting{task: k, turn: t, through: t.Through, settled: k.head.Settled, releases: k.budget}
	entries, unswept := k.entries[:0], false
	for message := range t.Inbox() {
		if e := readEntry(reader(message)); e.kind == sweeping {
			unswept = true
		} else {
			entries, k.head.Latest = append(entries, e), max(k.head.Latest, e.time)
		}
	}
	defer func() { clear(entries); k.entries = entries }()
	if stall := k.head.Stall; stall != nil {
		// A snapshot may be waiting behind the truncation, so nothing is published until all has come.
		stall.Sweeping, s.through, t.Again = unswept, 0, true
		t.Hold(stall.Time-1, fmt.Sprintf("the invariant %s is taking out the rows of a table that was truncated", k.name))
	} else if t.Whole {
		// Another job's output is complete too, though it is stamped past the safe point if it took several rounds.
		s.through = max(s.through, k.head.Latest)
		k.head.Settled = s.through
	}
	s.visitTouched(entries)
	due, _ := k.due.first(s.through, k.budget+len(entries))
	for keys := range slices.Chunk(due, waveGroups) {
		var wave []*group
		for _, key := range keys {
			wave = append(wave, k.load(key))
		}
		s.visit(wave)
	}
	if left, _ := k.due.first(s.through, 1); left != nil {
		t.Again = true
	}
	if doubtful, since := k.doubts.first(t.Through, 1); doubtful != nil {
		t.Hold(since-1, fmt.Sprintf("the invariant %s does not yet hold for %s, which is next judged at %s", k.name, k.title(doubtful[0]), spellTime(k.load(doubtful[0]).due)))
	}
}

func (s *sitting) visitTouched(entries []entry) {
	// Those of one change stay in the order in which they were sent. Sorting places moves less than sorting entries.
	order := column.AllRows(nil, len(entries))
	slices.SortFunc(order, func(i, j int32) int {
		a, b := &entries[i], &entries[j]
		if by := strings.Compare(a.group, b.group); by != 0 {
			return by
		}
		return cmp.Or(a.compare(b.stamp), cmp.Compare(i, j))
	})
	var wave []*group
	for _, i := range order {
		if e := &entries[i]; len(wave) == 0 || wave[len(wave)-1].key != e.group {
			if len(wave) == waveGroups {
				s.visit(wave)
				wave = wave[:0]
			}
			wave = append(wave, s.load(e.group))
		}
		g := wave[len(wave)-1]
		g.entries = append(g.entries, &entries[i])
	}
	s.visit(wave)
}

// visit takes some groups through their entries side by side, so that their checks are evaluated in batches.
func (s *sitting) visit(wave []*group) {
	var failed []int64
	for len(wave) > 0 {
		wave = slices.DeleteFunc(wave, func(g *group) bool {
			if s.advance(g) {
				return false
			}
			s.publish(g)
			s.save(g)
			return true
		})
		failed = failed[:0]
		results := s.evaluate(wave)
		for i, g := range wave {
			failed = append(failed, s.failures(g, results, i))
		}
		for i, g := range wave {
			s.decide(g, failed[i])
		}
	}
}

// advance applies entries until the group stands at the end of a transaction and must be judged, and reports whether it does.
func (s *sitting) advance(g *group) bool {
	for ; len(g.entries) > 0; g.entries = g.entries[1:] {
		e := g.entries[0]
		switch {
		case e.kind == reveals:
			s.withdraw(g, s.isDerived(s.sets[e.set]))
		case e.time > g.last && g.unjudged:
			return true
		case e.time > g.last:
			s.elapse(g, e.time-1)
		}
		// Only a replay, or another job's output, can be timed before the last.
		if g.last, g.unjudged = max(g.last, e.time), true; e.kind != reveals {
			s.apply(g, e)
		}
	}
	if !g.unjudged {
		s.elapse(g, s.through)
	}
	return g.unjudged && g.last <= s.through
}

func (k *task) isDerived(s *set) bool { return k.sifters[slices.Index(k.feeds, s.feed)].derived }

// evaluate returns each check's results for some groups. They last until the next call.
func (k *task) evaluate(groups []*group) (results []*column.Vector) {
	if k.single || len(groups) == 0 {
		return nil
	}
	k.fill(groups)
	k.ev.Reset()
	results = k.results[:0]
	for _, c := range k.checks {
		results = append(results, k.ev.Eval(c.Expr, expr.Input{&k.batch}, k.rows))
	}
	k.results = results
	return results
}

func (k *task) fill(groups []*group) {
	k.batch.Shape(len(groups), len(k.measures))
	for slot := range k.measures {
		v := &k.batch.Cols[slot]
		v.Reset(k.measures[slot].Type, len(groups))
		for i, g := range groups {
			if g.isLone() {
				v.SetNull(i)
			} else {
				v.Set(i, k.valueOf(g, slot))
			}
		}
	}
	k.rows = column.AllRows(k.rows, len(groups))
}

// failures returns the bits of the checks that a group fails. One that lacks members, or changes if any set is of those, fails none.
func (k *task) failures(g *group, results []*column.Vector, r int) int64 {
	var rows, changes, wantsChanges bool
	for _, s := range k.sets {
		has := g.tallies[s.index].n > 0
		rows, changes, wantsChanges = rows || has, changes || has && s.feed.changes, wantsChanges || s.feed.changes
	}
	switch {
	case rows && g.isLone():
		return readVerdict(g.verdict).Failed
	case changes || rows && !wantsChanges:
		return failedAt(results, r)
	}
	return 0
}

// decide takes in how a group stood after the transaction at last.
func (s *sitting) decide(g *group, failed int64) {
	g.unjudged = false
	switch g.failed = failed; {
	case failed == 0:
		s.close(g, g.last, !s.stays)
	case g.since == 0:
		g.since = g.last
	case g.isViolated() && g.told.Failed != failed:
		s.raise(g, g.last)
	case g.isViolated():
		g.stale = cmp.Or(g.stale, g.last)
	}
}

// elapse lets time pass, in which nothing touches a group that has been judged.
func (s *sitting) elapse(g *group, to int64) {
	if at := s.deadline(g); at != 0 && at <= to {
		s.raise(g, at)
	}
	if at := s.expiry(g); at != 0 && at <= to {
		s.close(g, at, false)
		s.forgetChanges(g)
	}
}

// deadline returns when a failing group becomes a violation, or that is next revised.
func (k *task) deadline(g *group) int64 {
	switch {
	case g.stale != 0:
		return max(g.stale, g.told.At+revisionPause)
	case g.since == 0 || g.isViolated():
		return 0
	case g.isLone() && g.changed != 0: // nothing can mend it
		return g.since
	}
	return g.since + k.within
}

// expiry returns when a group's changes stop counting.
func (k *task) expiry(g *group) int64 {
	switch {
	case g.changed == 0:
		return 0
	case g.isLone():
		return g.changed
	case g.since != 0:
		return max(g.changed+k.linger, k.deadline(g), g.last)
	}
	return max(g.changed+k.keep, g.last)
}

// timesOf returns when a group must next be looked at, and the earliest moment that it may yet spoil.
func (k *task) timesOf(g *group) (due, doubt int64) {
	if due = earliest(k.deadline(g), k.expiry(g)); g.unjudged {
		due, doubt = g.last, g.last
	}
	if doubt = earliest(doubt, g.stale); !g.isViolated() {
		doubt = earliest(doubt, g.since)
	}
	return earliest(due, g.noticeAt), earliest(doubt, g.noticeSpoils)
}

// earliest passes over a time that is 0.
func earliest(a, b int64) int64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
