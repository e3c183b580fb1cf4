package release

import (
	"context"
	"fmt"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/kinds/transfer"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/workspace"
)

// mostFailures keeps a server that is down from being waited for once for every table.
const mostFailures = 3

// lookFor finds out which of some tables exist: by the catalogue, and else by asking production's databases.
func (c *candidate) lookFor(ctx context.Context, s books.Session, site *task.Site, tables []task.Table) error {
	c.existing, c.unreached = map[task.Table]bool{}, map[task.Table]error{}
	err := s.Read(ctx, "flow.check", func(tx *books.Tx) (err error) {
		for _, t := range tables {
			if c.existing[t], err = workspace.Knows(tx, task.Production, t); err != nil {
				break
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	failures := map[string]int{}
	for _, t := range tables {
		switch {
		case c.existing[t]:
		case failures[t.Connection] == mostFailures:
			c.unreached[t] = fmt.Errorf("%s has failed %d times already", t.Connection, mostFailures)
		default:
			if c.existing[t], c.unreached[t] = transfer.Exists(ctx, site, t); c.unreached[t] != nil {
				failures[t.Connection]++
			}
		}
	}
	return ctx.Err()
}
