package schedule

import (
	"time"

	"github.com/tieout/tieout/internal/books"
)

// prune removes runs that ended longer ago than they are kept. The last success of each version stays,
// since a release and other flows go by it.
func (r *round) prune() error {
	const every, atOnce = time.Hour, 20
	if r.Options.Keep == 0 {
		return nil
	}
	if r.now < r.pruned.add(every) {
		r.wakeAt(r.pruned.add(every))
		return nil
	}
	var old []int64
	err := r.Each(`SELECT run FROM flow_runs r WHERE workspace = $1 AND ended > 0 AND ended < $2 AND deadline = 0
		AND (state <> 'succeeded' OR EXISTS (SELECT 1 FROM flow_runs n WHERE n.workspace = $1 AND n.flow = r.flow AND n.environment = r.environment
			AND n.date >= r.date AND (n.date > r.date OR n.run > r.run) AND n.version = r.version AND n.state = 'succeeded'))
		AND NOT EXISTS (SELECT 1 FROM flow_alerts a WHERE a.workspace = $1 AND a.run = r.run AND a.due > 0) ORDER BY run LIMIT $3`,
		[]any{r.Workspace, int64(r.now.add(-r.Options.Keep)), atOnce}, func(scan books.Scan) error {
			old = append(old, 0)
			return scan(&old[len(old)-1])
		})
	if err != nil {
		return err
	}
	for _, run := range old {
		for _, table := range []string{"flow_logs", "flow_attempts", "flow_alerts", "flow_tasks", "flow_runs"} {
			if _, err := r.Exec(`DELETE FROM `+table+` WHERE workspace = $1 AND run = $2`, r.Workspace, run); err != nil {
				return err
			}
		}
	}
	if len(old) == atOnce {
		r.more = true
	} else {
		r.pruned = r.now
		r.wakeAt(r.now.add(every))
	}
	return nil
}
