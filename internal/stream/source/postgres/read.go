package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tieout/tieout/internal/stream/source"
)

func (d *database) Read(ctx context.Context, r source.Range) (*source.Chunk, error) {
	select {
	case d.reads <- struct{}{}:
		defer func() { <-d.reads }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	chunk, err := d.read(ctx, r)
	switch c := code(err); {
	case c == undefinedTable || c == undefinedSchema:
		return &source.Chunk{Last: true}, nil
	case strings.HasPrefix(c, dataException):
		return nil, source.Stopped(fmt.Sprintf("a value of %s cannot be read: %s", r.Name, d.connection.Scrub(err.Error())), "correct the value in the database")
	case err != nil:
		return nil, d.explain("read "+r.Name.String(), err)
	}
	return chunk, nil
}

func (d *database) read(ctx context.Context, r source.Range) (chunk *source.Chunk, err error) {
	name := quoteTable(r.Name)
	var oid uint32
	var family []uint32
	err = d.pool.QueryRow(ctx, `SELECT t::oid, ARRAY(SELECT relid::oid FROM pg_partition_tree(t)) || t::oid FROM CAST($1::text AS regclass) t`, name).Scan(&oid, &family)
	if err != nil {
		return nil, err
	}
	if d.lastListed(oid) == nil && d.Wanted(r.Name) { // for its ID
		if _, err := d.Tables(ctx); err != nil {
			return nil, err
		}
	}
	// A commit is in the log before it is visible: for a moment, or until a synchronous standby has it.
	if err := d.awaitWriters(ctx, family, true); err != nil {
		return nil, err
	}
	err = pgx.BeginTxFunc(ctx, d.pool, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		// This is the lock of any SELECT. Taking it first keeps the columns as they are described, and puts the view
		// after any rewrite of the table. The timeout frees it if this process is paused.
		timeout := "SET LOCAL idle_in_transaction_session_timeout = " + strconv.FormatInt(d.patience.Milliseconds(), 10)
		if _, err := tx.Exec(ctx, timeout+"; LOCK TABLE ONLY "+name+" IN ACCESS SHARE MODE"); err != nil {
			return err
		}
		chunk, err = d.readLocked(ctx, tx, r, oid)
		return err
	})
	return chunk, err
}

func (d *database) readLocked(ctx context.Context, tx pgx.Tx, r source.Range, oid uint32) (*source.Chunk, error) {
	var same, partitioned, hidden bool
	err := tx.QueryRow(ctx, `SELECT oid = $2, relkind = 'p', row_security_active(oid) FROM pg_class WHERE oid = $1::text::regclass`,
		quoteTable(r.Name), oid).Scan(&same, &partitioned, &hidden)
	switch {
	case err != nil:
		return nil, err
	case !same: // its writers were not the ones waited for
		return nil, errors.New("another table has just taken the name")
	case hidden:
		return nil, stopFor(d.hiddenRows(r.Name))
	}
	shapes, err := d.readShapes(ctx, tx, []uint32{oid})
	if err != nil {
		return nil, err
	}
	s := shapes[oid]
	k, err := newKeyset(r, s, partitioned)
	if err != nil {
		return nil, err
	}
	if err := k.refuseNulls(ctx, tx, r); err != nil {
		return nil, err
	}
	sql, args := k.query(r)
	if _, err := tx.Exec(ctx, "DECLARE chunk NO SCROLL CURSOR FOR "+sql, append([]any{pgx.QueryExecModeExec}, args...)...); err != nil {
		return nil, err
	}
	g := &gatherer{types: s.types, rows: math.MaxInt32, bytes: math.MaxInt}
	g.Table = &source.Table{Name: r.Name, Columns: s.columns, Key: s.key}
	if listed := d.lastListed(oid); listed != nil {
		g.Table.ID, g.Table.Warning = listed.table.ID, listed.table.Warning
	}
	if len(r.Keys) == 0 && r.Rows > 0 {
		g.rows = min(r.Rows, mostRows)
	}
	if len(r.Keys) == 0 && r.Bytes > 0 {
		g.bytes = r.Bytes
	}
	return &g.Chunk, g.gather(ctx, tx)
}
