package schedule

import "github.com/tieout/tieout/internal/books"

// Tried reports whether a version of a flow has had a successful run.
func Tried(tx *books.Tx, flow string, version int64) (bool, error) {
	return tx.Get(`SELECT 1 FROM flow_runs WHERE workspace = $1 AND flow = $2 AND version = $3 AND state = 'succeeded' LIMIT 1`,
		[]any{tx.Workspace, flow, version}, new(int))
}
