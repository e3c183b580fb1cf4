package schedule

import (
	"cmp"
	"context"
	"time"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/task"
)

// How far Troubles looks back, and how many of each kind it gives.
const (
	TroubleDays  = 14
	MostTroubles = 100
)

// Troubles are the runs in production that someone should look at, the newest first.
type Troubles struct {
	Failed  []*Run `json:"failed" doc:"Up to 100 that failed within 14 days, and whose date has had no later run"`
	Overdue []*Run `json:"overdue" doc:"Up to 100 that missed a deadline within 14 days, and are still not over"`
}

// TroublesOf returns those of the session's workspace.
func TroublesOf(ctx context.Context, s books.Session) (*Troubles, error) {
	t := new(Troubles)
	return t, s.Read(ctx, "flow.runs", func(tx *books.Tx) error {
		since := int64(momentOf(tx.Now).add(-TroubleDays * 24 * time.Hour))
		failed, err := runsWhere(tx, `state = 'failed' AND ended > $2 AND environment = $3 AND NOT EXISTS (SELECT 1 FROM flow_runs n WHERE n.workspace = $1
			AND n.flow = flow_runs.flow AND n.environment = $3 AND n.date = flow_runs.date AND n.run > flow_runs.run AND n.state NOT IN ('cancelled', 'skipped'))
			ORDER BY ended DESC LIMIT $4`, since, string(task.Production), MostTroubles)
		overdue, other := runsWhere(tx, `run IN (SELECT run FROM flow_alerts WHERE workspace = $1 AND raised > $2 AND message LIKE '%"Event":"deadline_missed"%')
			AND ended + 0 = 0 AND environment = $3 ORDER BY run DESC LIMIT $4`, since, string(task.Production), MostTroubles)
		t.Failed, t.Overdue = append([]*Run{}, failed...), append([]*Run{}, overdue...)
		return cmp.Or(err, other)
	})
}
