package engine

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"io"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tieout/tieout/internal/connect/database"
)

// cancelPatience is how long a server may take to hear that a statement is cancelled.
const cancelPatience = 5 * time.Second

const longestPostgresName = 63

// postgresLateSettings has a server notice that a task was killed, and so free its locks, in the midst of a statement.
const postgresLateSettings = `select set_config(name, '1s', false) from pg_settings where name = 'client_connection_check_interval'`

func (db *DB) openPostgres(ctx context.Context) error {
	config, err := database.PostgresConfig(db.site.Resolver, db.connection)
	if err != nil {
		return err
	}
	// The parser takes a name with no schema to be in public, and a backslash for itself.
	maps.Copy(config.RuntimeParams, map[string]string{
		"TimeZone": "UTC", "DateStyle": "ISO, YMD", "search_path": "public", "standard_conforming_strings": "on", "default_transaction_isolation": "read committed",
	})
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // no statement is repeated, and tables change under them
	config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: cancelPatience}
	}
	db.pool = stdlib.OpenDB(*config)
	db.release = func() { _ = db.pool.Close() }
	if db.conn, err = db.pool.Conn(ctx); err == nil {
		_, _ = db.conn.ExecContext(ctx, postgresLateSettings) // a server on Windows refuses it
	}
	return err
}

func (db *DB) lockPostgres(ctx context.Context, function, name string) error {
	_, err := db.Exec(ctx, "select "+function+"($1)", advisoryKey(name))
	return err
}

func (db *DB) tryLockPostgres(ctx context.Context, name string) (held bool, err error) {
	row, err := db.Row(ctx, "select pg_try_advisory_lock($1)", advisoryKey(name))
	return err == nil && row[0].String == "true", err
}

func advisoryKey(name string) int64 {
	sum := sha256.Sum256([]byte("tieout " + name))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

func (db *DB) copyToPostgres(ctx context.Context, table string, columns []Column, chunks <-chan []byte) (stored int64, err error) {
	err = db.conn.Raw(func(raw any) error {
		tag, err := raw.(*stdlib.Conn).Conn().PgConn().CopyFrom(ctx, &chunkReader{chunks: chunks}, "copy "+table+" ("+db.names(columns)+") from stdin")
		stored = tag.RowsAffected()
		return err
	})
	return stored, db.explain(ctx, "", err)
}

type chunkReader struct {
	chunks <-chan []byte
	rest   []byte
}

func (r *chunkReader) Read(into []byte) (int, error) {
	if len(r.rest) == 0 {
		if r.rest = <-r.chunks; r.rest == nil {
			return 0, io.EOF
		}
	}
	n := copy(into, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
