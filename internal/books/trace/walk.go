package trace

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/matched"
)

// followAll starts at the head of the chain, so that the hits in later plans are mostly reached on the way.
func (t *tracer) followAll(starts []*start) error {
	depths := map[*stage]int{}
	isEnd := func(s *start) int { // a side that leads nowhere is where a chain begins or ends
		if slices.ContainsFunc(s.links, func(l *link) bool { return l.side == s.side }) {
			return 1
		}
		return 0
	}
	slices.SortFunc(starts, func(a, b *start) int {
		return cmp.Or(isEnd(a)-isEnd(b), a.depth(depths)-b.depth(depths), cmp.Compare(a.name, b.name), a.index-b.index)
	})
	// What a correction took away is of interest only if nothing came in its place.
	isLive := func(r *row) bool { return r.State != books.Withdrawn }
	anyLive := slices.ContainsFunc(starts, func(s *start) bool { return slices.ContainsFunc(s.rows, isLive) })
	for _, s := range starts {
		rows := slices.DeleteFunc(s.rows, func(r *row) bool { return t.reached[r.ID] || anyLive && !isLive(r) })
		if len(rows) == 0 {
			continue
		}
		t.trail = &Trail{Fields: s.fields}
		t.trace.Trails = append(t.trace.Trails, t.trail)
		if err := t.walk(path{stages: []*stage{s.stage}}, s.side, rows, nil); err != nil {
			return err
		}
	}
	return nil
}

// path is the way by which a step was reached. It never returns to a plan, and never turns round.
type path struct {
	stages    []*stage
	direction int
}

func (p path) last() *stage { return p.stages[len(p.stages)-1] }

// walk adds the step of some rows, and then those that it leads to.
func (t *tracer) walk(p path, side string, rows []*row, via *Via) error {
	step := &Step{
		Number: len(t.trail.Steps) + 1, Plan: p.last().name, Side: side, Via: via, Rows: len(rows),
		Matches: []*Match{}, Breaks: []*Break{}, Stops: []Stop{}, Notes: []string{},
	}
	t.trail.Steps = append(t.trail.Steps, step)
	slices.SortStableFunc(rows, func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.series.Partition, b.series.Partition), cmp.Compare(a.Date, b.Date), cmp.Compare(a.Order, b.Order))
	})
	var counterparts []*row
	for from, to := 0, 0; from < len(rows); from = to {
		for to < len(rows) && rows[to].series == rows[from].series {
			to++
		}
		found, err := t.settle(step, rows[from:to])
		if counterparts = append(counterparts, found...); err != nil {
			return err
		}
	}
	if err := t.sumUp(step, counterparts); err != nil {
		return err
	}
	live := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return r.State == books.Withdrawn })
	if err := t.cross(p, step, counterparts); err != nil {
		return err
	}
	return t.cross(p, step, live)
}

// settle tells the step what became of some rows of one series, and returns the rows that they were matched with.
func (t *tracer) settle(step *Step, rows []*row) (counterparts []*row, err error) {
	series, followed := rows[0].series, map[string]bool{}
	for _, r := range rows {
		followed[r.ID] = true
		t.reach(r.ID)
	}
	matches, err := t.findMatches(rows)
	if err != nil {
		return nil, err
	}
	told := map[string]bool{}
	for _, r := range rows {
		m := matches[r.ID]
		switch {
		case isBreak(r):
			err = t.tellBreak(step, r)
		case m == nil:
			step.stop(PastRetention, 1, "matched in "+step.Plan+", on a date that is past retention")
		case !told[m.Rows[0].ID]:
			told[m.Rows[0].ID] = true
			for _, other := range m.Rows {
				if other.Side != r.Side {
					counterparts = append(counterparts, &row{other, series})
					t.reach(other.ID)
				}
			}
			err = t.tellMatch(step, series, m, followed)
		}
		if err != nil {
			return nil, err
		}
	}
	return counterparts, nil
}

// findMatches asks for each run's apart, so that one which is past retention hides no others.
func (t *tracer) findMatches(rows []*row) (map[string]*matched.Match, error) {
	byRun, all := map[books.Place][]string{}, map[string]*matched.Match{}
	for _, r := range rows {
		if !isBreak(r) {
			run := cmp.Or(r.Until, books.PlaceOf(r.Date))
			byRun[run] = append(byRun[run], r.ID)
		}
	}
	for _, ids := range byRun {
		found, err := matched.Find(t.tx, rows[0].series.ID, ids...)
		if err != nil && !errors.Is(err, matched.ErrPruned) {
			return nil, err
		}
		maps.Copy(all, found)
	}
	return all, nil
}

func isBreak(r *row) bool {
	return r.State == books.Opened || r.State == books.WrittenOff || r.State == books.Withdrawn
}

func (t *tracer) reach(id string) {
	if _, isHit := t.reached[id]; isHit {
		t.reached[id] = true
	}
}
