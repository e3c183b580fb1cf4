package schedule

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
)

// standing is what decides the turns of one flow.
type standing struct {
	turns
	paused   bool
	pressing *Run
	graphs   *graphs
}

// explain says what holds up those runs that are not over.
func explain(tx *books.Tx, runs ...*Run) (err error) {
	flows, known := map[flowKey]*standing{}, newGraphs()
	for _, r := range runs {
		if r.State != Queued && r.State != Running {
			continue
		}
		f := r.flowKey()
		if flows[f] == nil {
			if flows[f], err = standingOf(tx, known, f); err != nil {
				return err
			}
		}
		if r.State == Queued {
			r.FlowPaused = flows[f].paused
			r.Behind, err = flows[f].ahead(tx, r)
		} else {
			err = flows[f].explainWait(tx, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func standingOf(tx *books.Tx, known *graphs, f flowKey) (s *standing, err error) {
	s = &standing{graphs: known}
	if s.paused, err = isPaused(tx, f); err != nil {
		return nil, err
	}
	if s.pressing, err = firstPressing(tx, f); err != nil {
		return nil, err
	}
	if s.turns, err = turnsOf(tx, f); err != nil {
		return nil, err
	}
	return s, s.heedOrder(tx, s.graphs, f)
}

// ahead returns a run that a queued one is behind, or 0.
func (s *standing) ahead(tx *books.Tx, r *Run) (int64, error) {
	ahead, kind := s.where(func(t turn) bool { return t.isAheadOf(r) }), `cause <> 'backfill'`
	switch returning := s.returning(); {
	case len(ahead) >= r.atOnce:
		return slices.Min(ahead), nil
	case len(returning) > 0:
		return slices.Min(returning), nil
	case r.Cause == ByBackfill && s.pressing != nil:
		return s.pressing.ID, nil
	case r.Cause == ByBackfill:
		kind = `cause = 'backfill'`
	}
	free := r.atOnce - len(ahead)
	earlier, err := runsWhere(tx, fmt.Sprintf(`%s AND %s AND (date, run) < ($4, $5) AND at_once > $6 ORDER BY date DESC, run DESC LIMIT %d`, queuedOfFlow, kind, free),
		r.Flow, string(r.Environment), r.Date, r.ID, len(ahead))
	if len(earlier) < free {
		return 0, err
	}
	return earlier[0].ID, err
}

// explainWait is for a run that has begun. It says nothing while a task is running.
func (s *standing) explainWait(tx *books.Tx, r *Run) error {
	if atWork := s.atWork(); len(atWork) >= r.atOnce && !slices.Contains(atWork, r.ID) && slices.Contains(s.returning(), r.ID) {
		r.Behind = slices.Min(atWork)
		return nil
	}
	live, err := instancesWhere(tx, `run = $2 AND state IN ('running', 'waiting', 'queued') ORDER BY CASE state WHEN 'running' THEN 0 WHEN 'waiting' THEN 1 ELSE 2 END, seq LIMIT 1`, r.ID)
	if len(live) == 0 || err != nil {
		return err
	}
	switch i := live[0]; {
	case i.State == Queued && !r.Paused:
		r.Waiting = i.Name() + ": waiting for a scheduler to give it a place"
	case i.State == Waiting && i.awaits == "" && !i.underway:
		r.Waiting = fmt.Sprintf("%s: failed, and is tried again at %v", i.Name(), i.Due)
	case i.State == Waiting:
		r.Waiting, r.AwaitsRun = i.Name()+": "+firstLine(i.Why), i.awaitsRun
		if i.awaits != "" && slices.Contains(s.atWork(), r.ID) {
			g, err := s.graphs.get(tx, r.Flow, r.Version)
			if err == nil {
				r.Keeps, err = g.needsOrder(tx, s.graphs, r.Environment)
			}
			return err
		}
	}
	return nil
}
