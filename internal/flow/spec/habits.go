package spec

import (
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/recon/plan"
)

const (
	needsMend = "write needs: for a task of this flow, or after: for another flow"
	afterMend = "put after: on the first tasks that are to wait, as in load: {after: billing, …}"
)

// Keys that people bring from other schedulers, with what to write instead.
var (
	flowHabits = map[string]string{
		"after": afterMend, "needs": afterMend, "depends_on": afterMend,
		"dag_id": "write flow:", "name": "write flow:", "description": "write about:", "schedule_interval": "write schedule:", "cron": "write schedule:",
		"start_date": "a schedule starts at its release; run earlier dates with tieout flow backfill", "max_active_tasks": "write parallel:",
		"retries": "put it under defaults:", "timeout": "put it under defaults:",
	}
	taskHabits = map[string]string{
		"depends_on": needsMend, "dependencies": needsMend, "depends": needsMend, "upstream": needsMend, "requires": needsMend,
		"retry": "write retries:", "retry_delay": "write retry_after:", "execution_timeout": "write timeout:", "sla": "write deadline:",
		"bash_command": `write command:, as in command: {run: [./load.sh, "{date}"]}`,
	}
)

// mapping is Mapping, with a mend of its own for each key that is among the habits.
func (l *loader) mapping(n *plan.Node, what string, habits map[string]string, keys []string) *plan.Mapping {
	if n != nil && n.IsMapping() {
		l.Pairs(n, what, "", func(key, _ *plan.Node) {
			if mend := habits[key.Written()]; mend != "" {
				l.Fail(key, what+" has no key "+fault.Quote(key.Written()), mend)
				keys = append(keys[:len(keys):len(keys)], key.Written()) // so that it is not reported again
			}
		})
	}
	return l.Mapping(n, what, keys...)
}
