package transfer

import (
	"cmp"
	"context"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/task"
)

const positionKey = "workspace, environment, target, part"

// writeElsewhere is for a system that has no transactions. The position goes into the books once all the rows
// are there, so after a kill some are sent again, and none is passed over.
func (j *job) writeElsewhere(ctx context.Context, start starter, send func(*stream) error) error {
	if err := engine.MayWrite(ctx, j.Run, j.to.use()); err != nil {
		return err
	}
	table := j.to.use().Table
	key := []any{j.Books.Workspace, string(j.Environment), table.String(), j.Partition}
	stored := func(tx *books.Tx) (position string, err error) {
		_, err = tx.Get("SELECT reached FROM flow_positions WHERE workspace = $1 AND environment = $2 AND target = $3 AND part = $4", key, &position)
		return position, err
	}
	var first string
	if j.increment != nil {
		if err := j.Books.Read(ctx, "flow sync", func(tx *books.Tx) (err error) { first, err = stored(tx); return err }); err != nil {
			return err
		}
	}
	rows, err := start(first)
	if err != nil {
		return err
	}
	if err := cmp.Or(send(rows), rows.err); err != nil {
		return err
	}
	err = j.Books.Write(ctx, "flow sync", func(tx *books.Tx) error {
		now, err := stored(tx)
		if tx.Unlogged(); err != nil {
			return err
		} else if now != first { // another run wrote meanwhile, and either may have left older values over the other's
			rows.position = first
		}
		return tx.Put("flow_positions ("+positionKey+", reached)", books.Replacing(positionKey, "reached"), append(key, rows.position))
	})
	if err != nil {
		return err
	}
	p := task.Publication{Table: table, Rows: j.written, By: &j.Order}
	for _, c := range rows.columns {
		p.Columns = append(p.Columns, [2]string{c.Name, string(c.Kind)})
	}
	return j.Guard.Published(ctx, p)
}
