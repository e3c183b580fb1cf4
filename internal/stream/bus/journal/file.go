package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/stream/bus"
)

const (
	fileName = "journal.db"
	format   = 1

	options = "_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(full)&_pragma=fullfsync(1)&_pragma=journal_size_limit(33554432)"
	// connections bounds the memory of SQLite's caches.
	connections = 8

	damagedMend = "move it away, take new snapshots, and start its consumers afresh"
)

// A stream's safe point is overwritten, so that an idle capture takes no room. Each block also has the
// one that held before it, so that a reader that never catches up still gets safe points.
const schema = `
CREATE TABLE journal (id TEXT NOT NULL, head INTEGER NOT NULL);
CREATE TABLE owners (name TEXT PRIMARY KEY, epoch INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE notes (seq INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, value BLOB);
CREATE TABLE streams (
	name TEXT PRIMARY KEY, partitions INTEGER NOT NULL,
	safe INTEGER NOT NULL DEFAULT 0, records INTEGER NOT NULL DEFAULT 0, last_seq INTEGER NOT NULL DEFAULT 0,
	lost_seq INTEGER NOT NULL DEFAULT 0, lost_time INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
CREATE TABLE blocks (
	seq INTEGER PRIMARY KEY, stream TEXT NOT NULL, written INTEGER NOT NULL, safe INTEGER NOT NULL,
	first_offset INTEGER NOT NULL, newest INTEGER NOT NULL, size INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE INDEX blocks_by_stream ON blocks (stream, seq, newest, size);`

func (j *journal) openFile(ctx context.Context, dir string) (err error) {
	j.path = filepath.Join(dir, fileName)
	if err := (disk.Disk{Place: dir, Setting: "state:"}).MakeFolder(dir); err != nil {
		return err
	}
	// SQLite does not wait for another process while it changes a new file's mode.
	lock := flock.New(filepath.Join(dir, "journal.lock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, pollPause); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()

	if j.db, err = sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(j.path)}).EscapedPath()+"?"+options); err != nil {
		return err
	}
	j.db.SetMaxOpenConns(connections)
	j.db.SetMaxIdleConns(connections)
	var version, tables int
	err = j.db.QueryRow(`SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version`).Scan(&version, &tables)
	switch place := (fault.Place{File: j.path}); {
	case err != nil:
	case version > format:
		err = &fault.Error{Place: place, Problem: fmt.Sprintf("a later release wrote this journal, in format %d", version), Mend: "upgrade Tieout"}
	case version < format && tables > 0:
		err = &fault.Error{Place: place, Problem: "this is the database of some other program", Mend: "give state: a folder of its own"}
	case version < format:
		_, err = j.db.Exec(fmt.Sprintf(`PRAGMA page_size = 16384; PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal;
			BEGIN IMMEDIATE; %s INSERT INTO journal VALUES ('%s', 0); PRAGMA user_version = %d; COMMIT`, schema, rand.Text(), format))
		err = cmp.Or(err, disk.SyncFolder(dir))
	}
	if err != nil {
		return err
	}
	return j.db.QueryRow(`SELECT id FROM journal`).Scan(&j.id)
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// each scans every row of a query into fields, and visits it.
func each(q querier, fields []any, visit func(), query string, args ...any) error {
	rows, err := q.Query(query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// explain gives an error of the file its place and mend.
func (j *journal) explain(ctx context.Context, err error) error {
	switch {
	case err == nil || fault.In(err) != nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case j.id != "" && j.life.Err() != nil:
		return bus.ErrClosed
	}
	e := &fault.Error{
		Place: fault.Place{File: j.path}, Problem: "cannot use the journal: " + err.Error(),
		Mend: "check the disk, and that this user may write in the folder", Cause: err,
	}
	if failed, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failed.Code() & 0xff {
		case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
			e.Problem, e.Mend = "the journal is damaged", damagedMend
		case sqlite3.SQLITE_FULL:
			e.Mend = "free some space, or lower retention:"
		case sqlite3.SQLITE_BUSY:
			e.Mend = "end the process that has stopped while writing to it"
		}
	}
	return e
}
