package postgres

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/fault"
)

// writersQuery lists the open transactions that have written to some tables, from locks that are held until a
// commit is visible. One is idle if it is seen doing what none does between its commit record and then.
// A prepared transaction has no session, and is idle unless some session may be committing one.
const writersQuery = `WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted AND locktype IN ('relation', 'transactionid'))
	SELECT x.transactionid, coalesce(x.pid, 0), coalesce(a.query_start::text, ''), CASE
		WHEN x.pid IS NOT NULL THEN coalesce(a.state LIKE 'idle in transaction%' OR a.wait_event_type = 'Lock'
			OR a.wait_event IN ('ClientRead', 'PgSleep', 'DataFileRead', 'DataFileExtend', 'DataFileWrite'), false)
		ELSE NOT EXISTS (SELECT FROM pg_stat_activity o WHERE o.datname = current_database() AND o.usesysid IS NOT NULL AND o.pid <> pg_backend_pid()
			AND (o.state IS NULL OR o.state = 'disabled' OR o.state = 'active' AND (o.query ~* 'commit\s.*prepared' OR o.wait_event = 'SyncRep'))) END
	FROM locks x LEFT JOIN pg_stat_activity a ON a.pid = x.pid
	WHERE x.locktype = 'transactionid' AND x.mode = 'ExclusiveLock' AND x.virtualtransaction IN (
		SELECT virtualtransaction FROM locks WHERE mode = 'RowExclusiveLock' AND relation = ANY($1)
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`

type writer struct {
	pid       int32
	statement string // when its last one began
	idle      bool
}

func (d *database) writers(ctx context.Context, tables []uint32) (map[uint32]writer, error) {
	found := map[uint32]writer{}
	var xid uint32
	var w writer
	rows, _ := d.pool.Query(ctx, writersQuery, tables)
	_, err := pgx.ForEachRow(rows, []any{&xid, &w.pid, &w.statement, &w.idle}, func() error {
		found[xid] = w
		return nil
	})
	return found, err
}

// awaitWriters waits for the transactions that have written to some tables by now, or for just
// those that may be committing. It waits for no later one, and holds up none.
func (d *database) awaitWriters(ctx context.Context, tables []uint32, committing bool) error {
	waiting, err := d.writers(ctx, tables)
	now, deadline := maps.Clone(waiting), time.Now().Add(d.patience)
	for pause := time.Millisecond; err == nil; pause = min(2*pause, 200*time.Millisecond) {
		for xid, first := range waiting {
			w, open := now[xid]
			// One that has begun another statement had not committed when it was first seen.
			if !open || committing && (w.idle || w.pid == first.pid && w.statement != first.statement) {
				delete(waiting, xid)
			} else if time.Now().After(deadline) {
				return &fault.Error{
					Problem: fmt.Sprintf("transaction %d, of process %d, has written to a captured table and is still open after %v", xid, w.pid, d.patience),
					Mend:    "let it end, and capture goes on by itself",
				}
			}
		}
		if len(waiting) == 0 {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		now, err = d.writers(ctx, tables)
	}
	return err
}
