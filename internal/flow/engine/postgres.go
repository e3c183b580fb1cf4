package engine

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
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

// postgresSettings follow the sign-in, at which a pooler would refuse them. The parser takes a name with no schema to be in public, and a backslash for itself.
const postgresSettings = `set timezone = 'UTC'; set datestyle = 'ISO, YMD'; set extra_float_digits = 3; set search_path = public;
	set standard_conforming_strings = on; set default_transaction_isolation = 'read committed'`

// postgresWatchfulness has a server notice that a task was killed, and so free its locks, in the midst of a statement.
const postgresWatchfulness = `select set_config(name, '1s', false) from pg_settings where name = 'client_connection_check_interval'`

func (db *DB) openPostgres(ctx context.Context) error {
	config, err := database.PostgresConfig(db.site.Resolver, db.connection)
	if err != nil {
		return err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // no statement is repeated, and tables change under them
	config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: cancelPatience}
	}
	db.pool = stdlib.OpenDB(*config)
	db.release = func() { _ = db.pool.Close() }
	if db.conn, err = db.pool.Conn(ctx); err != nil {
		return err
	}
	_, _ = db.conn.ExecContext(ctx, postgresWatchfulness) // a server on Windows refuses it
	_, err = db.conn.ExecContext(ctx, postgresSettings)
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

// copyToPostgres sends rows in binary, until a chunk has a value that only the server can read. That one and the rest go as text.
func (db *DB) copyToPostgres(ctx context.Context, table string, columns []Column, chunks <-chan []byte) (stored int64, err error) {
	send := func(options string, rows *chunkReader) error {
		doing := ""
		if stored > 0 {
			doing = fmt.Sprintf("counting lines from row %d", stored+1)
		}
		return db.explain(ctx, doing, db.conn.Raw(func(raw any) error {
			tag, err := raw.(*stdlib.Conn).Conn().PgConn().CopyFrom(ctx, rows, "copy "+table+" ("+db.names(columns)+") from stdin"+options)
			stored += tag.RowsAffected()
			return err
		}))
	}
	var unusual, packed []byte
	if packers := packersFor(columns); packers != nil {
		err := send(" (format binary)", &chunkReader{rest: []byte(binaryHeader), last: []byte(binaryTrailer), next: func() []byte {
			chunk, ok := <-chunks, false
			if packed, ok = packRows(packed[:0], chunk, packers); !ok {
				unusual = chunk
				return nil
			}
			return packed
		}})
		if err != nil || unusual == nil {
			return stored, err
		}
	}
	err = send("", &chunkReader{rest: unusual, next: func() []byte { return <-chunks }})
	return stored, err
}

// chunkReader gives rest, then the chunks up to an empty one, and then last.
type chunkReader struct {
	rest, last []byte
	next       func() []byte
}

func (r *chunkReader) Read(into []byte) (int, error) {
	if len(r.rest) == 0 && r.next != nil {
		if r.rest = r.next(); len(r.rest) == 0 {
			r.rest, r.next = r.last, nil
		}
	}
	if len(r.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(into, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
