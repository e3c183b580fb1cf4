package index

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/stream/spec"
)

const fileName = "index.db"

// A commit need not reach the disk at once: what a power cut takes is filed again from the bus.
const sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(30000)&_pragma=synchronous(normal)&_pragma=journal_size_limit(67108864)"

// tables reads the same in SQLite and PostgreSQL. Times are microseconds since 1970.
const tables = `
CREATE TABLE IF NOT EXISTS tieout_index (capture text PRIMARY KEY, format integer NOT NULL, epoch bigint NOT NULL, position text NOT NULL);
CREATE TABLE IF NOT EXISTS tieout_index_tables (
	capture text, name text, safe bigint NOT NULL, kept_from bigint NOT NULL, damaged bigint NOT NULL, PRIMARY KEY (capture, name));
CREATE TABLE IF NOT EXISTS tieout_index_slices (
	capture text, name text, slice bigint, first_time bigint NOT NULL, last_time bigint NOT NULL,
	changes bigint NOT NULL, checksum bigint NOT NULL, filed bigint NOT NULL, PRIMARY KEY (capture, name, slice));
CREATE TABLE IF NOT EXISTS tieout_index_blocks (
	capture text NOT NULL, name text NOT NULL, slice bigint NOT NULL, first_time bigint NOT NULL, last_time bigint NOT NULL, blocks bytea NOT NULL);
CREATE INDEX IF NOT EXISTS tieout_index_blocks_by_time ON tieout_index_blocks (capture, name, slice, first_time)`

// Index answers from what File has stored. It is safe for concurrent use, and for use beside File.
type Index struct {
	db      *sql.DB
	capture *spec.Capture
	place   fault.Place
	server  *connect.Connection // nil for SQLite
	now     func() time.Time
}

// Open returns a capture's index, to be read.
func Open(ctx context.Context, r *connect.Resolver, c *spec.Capture) (*Index, error) {
	x, err := connectTo(r, c, false)
	if err != nil {
		return nil, err
	}
	if err := x.checkFormat(ctx); err != nil {
		x.Close()
		return nil, x.explain(err)
	}
	return x, nil
}

// Close ends the connections.
func (x *Index) Close() { _ = x.db.Close() } // whatever had to be kept was committed

func connectTo(r *connect.Resolver, c *spec.Capture, write bool) (x *Index, err error) {
	x = &Index{capture: c, now: time.Now}
	if c.Leases != nil {
		if x.server, err = c.Leases.Resolve(r); err != nil {
			return nil, err
		}
		x.place = c.Leases.Place
		x.db, err = database.OpenPostgres(r, x.server)
		return x, x.explain(err)
	}
	x.place.File = filepath.Join(c.State, fileName)
	path, err := r.Path(x.place.File, write)
	if err != nil {
		return nil, err
	}
	if write {
		err = disk.Disk{Place: c.State, Setting: "state"}.MakeFolder(filepath.Dir(path))
	} else if _, missing := os.Stat(path); errors.Is(missing, os.ErrNotExist) {
		err = x.notThere()
	}
	if err == nil {
		x.db, err = sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?"+sqliteOptions)
	}
	return x, x.explain(err)
}

func (x *Index) notThere() error {
	return &fault.Error{Place: x.place, Problem: "capture " + x.capture.Name + " has no checksum index here yet", Mend: "run the capture first, with the same state and leases"}
}

func (x *Index) checkFormat(ctx context.Context) error {
	exists := `SELECT 1 FROM sqlite_schema WHERE name = 'tieout_index'`
	if x.server != nil {
		exists = `SELECT 1 WHERE to_regclass('tieout_index') IS NOT NULL`
	}
	var found int
	err := x.db.QueryRowContext(ctx, exists).Scan(&found)
	if err == nil {
		err = x.db.QueryRowContext(ctx, `SELECT format FROM tieout_index WHERE capture = $1`, x.capture.Name).Scan(&found)
	}
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return x.notThere()
	case err == nil && found > format:
		return laterFormat(found)
	}
	return err
}

func (x *Index) create(ctx context.Context) error {
	lock := `SELECT pg_advisory_xact_lock(hashtext('tieout_index'));`
	if x.server == nil {
		// Both last in the file, and the first cannot follow the second.
		if _, err := x.db.ExecContext(ctx, `PRAGMA page_size = 16384; PRAGMA journal_mode = wal`); err != nil {
			return err
		}
		lock = ""
	}
	return x.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, lock+tables)
		return err
	})
}

func (x *Index) transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it has no effect after a commit
	if x.server != nil {
		// A process that is paused here must not keep its locks from the next owner.
		if _, err := tx.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '10s'`); err != nil {
			return err
		}
	}
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each scans every row of a query into the same places, and calls visit after each.
func each(ctx context.Context, db querier, query string, args, into []any, visit func() error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Err tells of any failure
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// explain puts a driver's words in a fault, with no secret in them.
func (x *Index) explain(err error) error {
	if err == nil || fault.In(err) != nil || errors.Is(err, context.Canceled) || errors.Is(err, bus.ErrFenced) {
		return err
	}
	e := &fault.Error{Place: x.place, Problem: "cannot use the checksum index: " + strings.Join(strings.Fields(err.Error()), " ")}
	if x.server != nil {
		e.Problem, e.Mend = x.server.Scrub(e.Problem), "check the database of leases, and that its user may create tables"
	} else {
		e.Mend, e.Cause = "check the disk; if the file is damaged, stop the capture and remove it, and it is made again from what the bus keeps", err
	}
	return e
}
