package schedule

import (
	"fmt"
	"slices"

	"github.com/tieout/tieout/internal/books"
)

// queuedOfFlow picks the runs of flow $2 in environment $3 that want a turn.
const queuedOfFlow = `ended = 0 AND state = 'queued' AND paused = 0 AND flow = $2 AND environment = $3`

// turn is a run under way.
type turn struct {
	run   int64
	cause Cause
	// stalled says that a person asked for it, and that all its live tasks await another flow, which may never have a run for its date.
	stalled bool
}

type turns []turn

func turnsOf(tx *books.Tx, f flowKey) (all turns, err error) {
	const ofRun = `EXISTS (SELECT 1 FROM flow_tasks t WHERE t.workspace = $1 AND t.run = r.run AND `
	err = tx.Each(`SELECT run, cause, CASE WHEN cause IN ('backfill', 'call') AND NOT `+ofRun+`t.state = 'running')
		AND NOT `+ofRun+`t.state = 'queued' AND t.environment = $3 AND t.priority IN ('core', 'important', 'normal'))
		AND NOT `+ofRun+`t.state = 'waiting' AND t.awaits = '') AND `+ofRun+`t.state = 'waiting') THEN 1 ELSE 0 END
		FROM flow_runs r WHERE workspace = $1 AND ended = 0 AND state IN ('running', 'cancelling') AND flow = $2 AND environment = $3`,
		[]any{tx.Workspace, f.flow, string(f.environment)}, func(scan books.Scan) error {
			all = append(all, turn{})
			t := &all[len(all)-1]
			return scan(&t.run, &t.cause, &t.stalled)
		})
	return all, err
}

// against returns the runs that count against the at_once of a queued one. A stalled run gives way to those of a more pressing cause.
func (all turns) against(queued Cause) (runs []int64) {
	for _, t := range all {
		if !t.stalled || t.cause.urgency() >= queued.urgency() {
			runs = append(runs, t.run)
		}
	}
	return runs
}

func (c Cause) urgency() int {
	switch c {
	case BySchedule, ByFile:
		return 2
	case ByBackfill:
		return 0
	}
	return 1
}

// next returns the run that may begin now, if there is one. They go by date, and no backfill goes while another run is queued.
func (all turns) next(tx *books.Tx, f flowKey) ([]*Run, error) {
	runs, err := runsWhere(tx, queuedOfFlow+` AND cause <> 'backfill' AND (cause IN ('schedule', 'file') AND at_once > $4 OR at_once > $5) ORDER BY date, run LIMIT 1`,
		f.flow, string(f.environment), len(all.against(BySchedule)), len(all.against(ByCall)))
	if len(runs) > 0 || err != nil {
		return runs, err
	}
	if pressing, err := firstPressing(tx, f); pressing != 0 || err != nil {
		return nil, err
	}
	return runsWhere(tx, queuedOfFlow+` AND cause = 'backfill' AND at_once > $4 ORDER BY date, run LIMIT 1`, f.flow, string(f.environment), len(all))
}

// firstPressing returns the first queued run that is no backfill, or 0.
func firstPressing(tx *books.Tx, f flowKey) (run int64, err error) {
	_, err = tx.Get(`SELECT run FROM flow_runs WHERE workspace = $1 AND `+queuedOfFlow+` AND cause <> 'backfill' ORDER BY date, run LIMIT 1`,
		[]any{tx.Workspace, f.flow, string(f.environment)}, &run)
	return run, err
}

// explain says what keeps a queued run from beginning.
func (r *Run) explain(tx *books.Tx) (err error) {
	if r.State != Queued {
		return nil
	}
	f := flowKey{r.Environment, r.Flow}
	if r.FlowPaused, err = isPaused(tx, f); err != nil {
		return err
	}
	all, err := turnsOf(tx, f)
	if err != nil {
		return err
	}
	ahead := all.against(r.Cause)
	if len(ahead) >= r.atOnce {
		r.Behind = slices.Min(ahead)
		return nil
	}
	kind := `cause <> 'backfill'`
	if r.Cause == ByBackfill {
		if r.Behind, err = firstPressing(tx, f); r.Behind != 0 || err != nil {
			return err
		}
		kind = `cause = 'backfill'`
	}
	free := r.atOnce - len(ahead)
	earlier, err := runsWhere(tx, fmt.Sprintf(`%s AND %s AND (date, run) < ($4, $5) AND at_once > $6 ORDER BY date DESC, run DESC LIMIT %d`, queuedOfFlow, kind, free),
		f.flow, string(f.environment), r.Date, r.ID, len(ahead))
	if len(earlier) == free {
		r.Behind = earlier[0].ID
	}
	return err
}
