package audit

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/tieout/tieout/internal/books"
)

func approval(actor, at string) string { return fmt.Sprintf("approved by %s at %s", actor, at) }

// readApproval notes what an entry approves.
func (c *check) readApproval(e *books.Entry) {
	var detail struct{ Requests []int64 }
	switch e.Action {
	case "breaks.approve":
		_ = json.Unmarshal(e.Detail, &detail) // one that cannot be read approves nothing
		for _, id := range detail.Requests {
			c.tally.log(e.Seq, kindRequest, approvalName(id), approval(e.Actor, e.At))
		}
	}
}

func approvalName(id int64) string { return strconv.FormatInt(id, 10) }

func (c *check) readApprovals() error {
	// A request that was undone or voided later keeps its approval. One voided while it was pending has none.
	const query = `SELECT id, decided_by, decided_at FROM decisions
		WHERE workspace = $1 AND (state IN ('approved', 'undone') OR state = 'void' AND decided_by <> '')`
	return c.tx.Each(query, []any{c.Workspace}, func(scan books.Scan) error {
		var id int64
		var by, at string
		err := scan(&id, &by, &at)
		c.Requests++
		c.tally.hold(kindRequest, approvalName(id), approval(by, at))
		return err
	})
}
