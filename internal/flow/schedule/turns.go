package schedule

import (
	"github.com/tieout/tieout/internal/books"
)

// A flow has at_once turns. A run that can only wait for other flows steps aside if the order of its flow's dates cannot matter,
// and needs a turn again before it goes on. Any queued run that a task waits for may then begin.

const (
	// queuedOfFlow picks the runs of flow $2 in environment $3 that want a turn.
	queuedOfFlow = `ended = 0 AND state = 'queued' AND paused = 0 AND flow = $2 AND environment = $3`
	// stalledAhead counts the runs that have stepped aside and that a queued one still follows. See [turn.isAheadOf].
	stalledAhead = `(SELECT count(*) FROM flow_runs s WHERE s.workspace = $1 AND s.ended = 0 AND s.state = 'running' AND s.flow = $2 AND s.environment = $3 AND s.aside = 1
		AND flow_runs.alone = 0 AND (s.date = flow_runs.date OR s.cause = 'backfill' AND flow_runs.cause = 'backfill'))`
	inOrder = ` ORDER BY date, run LIMIT 1`
)

// turn is a run under way.
type turn struct {
	run   int64
	cause Cause
	date  string
	// returning says that it has stepped aside, and may be able to go on.
	aside, returning bool
}

// isAheadOf leaves a run that has stepped aside ahead of those that would only wait beside it: those of its date, and the rest of a backfill.
func (t turn) isAheadOf(queued *Run) bool {
	return !t.aside || !queued.Alone && (t.date == queued.Date || t.cause == ByBackfill && queued.Cause == ByBackfill)
}

type turns []turn

func turnsOf(tx *books.Tx, f flowKey) (all turns, err error) {
	err = tx.Each(`SELECT run, cause, date, aside, CASE WHEN aside = 1 AND paused = 0 AND EXISTS (SELECT 1 FROM flow_tasks t WHERE t.workspace = $1 AND t.run = r.run
			AND t.state = 'queued' AND t.environment = $3 AND t.priority IN ('core', 'important', 'normal')) THEN 1 ELSE 0 END
		FROM flow_runs r WHERE workspace = $1 AND ended = 0 AND state IN ('running', 'cancelling') AND flow = $2 AND environment = $3`,
		[]any{tx.Workspace, f.flow, string(f.environment)}, func(scan books.Scan) error {
			all = append(all, turn{})
			t := &all[len(all)-1]
			return scan(&t.run, &t.cause, &t.date, &t.aside, &t.returning)
		})
	return all, err
}

func (all turns) where(keep func(turn) bool) (runs []int64) {
	for _, t := range all {
		if keep(t) {
			runs = append(runs, t.run)
		}
	}
	return runs
}

func (all turns) atWork() []int64    { return all.where(func(t turn) bool { return !t.aside }) }
func (all turns) returning() []int64 { return all.where(func(t turn) bool { return t.returning }) }

// next returns the run that may begin now, or nil. They go by date, and a backfill only while no other run wants a turn.
func (all turns) next(tx *books.Tx, f flowKey) (*Run, error) {
	if len(all.returning()) > 0 {
		return nil, nil
	}
	atWork := len(all.atWork())
	first := func(where string) (*Run, error) {
		return runWhere(tx, queuedOfFlow+` AND at_once > $4 AND `+where+inOrder, f.flow, string(f.environment), atWork)
	}
	const hasRoom = ` AND at_once - ` + stalledAhead + ` > $4`
	if run, err := first(`cause <> 'backfill'` + hasRoom); run != nil || err != nil {
		return run, err
	}
	if pressing, err := firstPressing(tx, f); err != nil {
		return nil, err
	} else if pressing == nil {
		if run, err := first(`cause = 'backfill'` + hasRoom); run != nil || err != nil {
			return run, err
		}
	}
	if atWork == len(all) {
		return nil, nil
	}
	return first(`run IN (SELECT awaits_run FROM flow_tasks WHERE workspace = $1 AND state = 'waiting' AND awaits > '')`)
}

// firstPressing returns the first queued run that is no backfill, and lacks only a turn.
func firstPressing(tx *books.Tx, f flowKey) (*Run, error) {
	return runWhere(tx, queuedOfFlow+` AND cause <> 'backfill' AND at_once > `+stalledAhead+inOrder, f.flow, string(f.environment))
}

// stepAside has a run give up its turn if all its live tasks await other flows, and no result can depend on that.
func (r *round) stepAside(run *Run) (stepped bool, err error) {
	if run.State != Running || run.aside || run.Alone || run.attendant != "" {
		return false, nil
	}
	if moving, err := hasTask(r.Tx, run, `state = 'waiting' AND awaits = ''`); moving || err != nil {
		return false, err
	}
	g, err := r.graphs.get(r.Tx, run.Flow, run.Version)
	if err != nil {
		return false, err
	}
	if why, err := g.needsOrder(r.Tx, r.graphs, run.Environment); why != "" || err != nil {
		return false, err
	}
	run.aside = true
	return true, run.save(r.Tx)
}

// regainTurn reports whether a run has a turn, and takes one for it if it has stepped aside and one is free.
func (r *round) regainTurn(run *Run) (bool, error) {
	if !run.aside {
		return true, nil
	}
	all, err := turnsOf(r.Tx, run.flowKey())
	if err != nil || len(all.atWork()) >= run.atOnce {
		return false, err
	}
	run.aside, r.freed[run.flowKey()] = false, true // it may have held up queued runs
	return true, run.save(r.Tx)
}
