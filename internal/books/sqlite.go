package books

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/tieout/tieout/internal/books/blob"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/disk"
	"github.com/tieout/tieout/internal/fault"
)

const (
	databaseName = "books.db"
	locksName    = "locks"

	// A writer waits a day for another.
	sqliteOptions = "_txlock=immediate&_pragma=busy_timeout(86400000)&_pragma=synchronous(full)&_pragma=fullfsync(1)" +
		"&_pragma=journal_size_limit(67108864)"
	// cacheKiB holds the index pages that a run of breaks lands on.
	cacheKiB = 16 << 10
)

// folder is the home of books in SQLite.
type folder struct{ given, path string }

func folderAt(where string, r *connect.Resolver) (home, error) {
	path, err := r.Path(where, true)
	return folder{where, path}, err
}

func (f folder) String() string { return f.given }

func (f folder) dir() string { return f.path }

func (f folder) disk() disk.Disk { return disk.Disk{Place: f.given, Setting: "--books"} }

func (f folder) defaultFiles(string) (string, error) { return "files", nil }

func (f folder) versionedQuery() string {
	return `SELECT 1 FROM sqlite_schema WHERE name = '` + versionTable + `'`
}

func (f folder) connect(o Options) (*sql.DB, error) {
	path, mode := filepath.Join(f.path, databaseName), "rw"
	if _, err := os.Stat(path); err != nil {
		if mode, err = "rwc", f.makeRoom(o.Create); err != nil {
			return nil, err
		}
	}
	cache := cacheKiB
	if o.Frugal {
		cache /= 4
	}
	return sql.Open("sqlite", fmt.Sprintf("file:%s?mode=%s&%s&_pragma=cache_size(-%d)", (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath(), mode, sqliteOptions, cache))
}

// makeRoom sees to an empty folder.
func (f folder) makeRoom(create bool) error {
	place := fault.Place{File: f.given}
	if info, err := os.Stat(f.path); err == nil && !info.IsDir() {
		return &fault.Error{Place: place, Problem: "this is a file, and books are a folder", Mend: "name their folder; a backup is opened with tieout books restore"}
	}
	entries, err := os.ReadDir(f.path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return &fault.Error{Place: place, Problem: "cannot read here: " + disk.Cause(err).Error(), Mend: "check where the books are named, and that this user may read the folder", Cause: err}
	case !create:
		return errNoBooks
	}
	other := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return !blob.IsClutter(e.Name()) })
	if _, err := os.Stat(filepath.Join(f.path, databaseName)); other >= 0 && err != nil { // another process may just have started
		return &fault.Error{
			Place:   place,
			Problem: "this folder holds no books but other things, such as " + fault.Quote(entries[other].Name()),
			Mend:    "give the books a new or empty folder",
		}
	}
	return f.disk().MakeFolder(f.path)
}

func (f folder) lockPath(name string) (string, error) {
	dir := filepath.Join(f.path, locksName)
	return filepath.Join(dir, name), f.disk().Do(func() error { return os.MkdirAll(dir, 0o777) })
}

func (f folder) alone(ctx context.Context, _ *sql.DB, do func() error) error {
	path, err := f.lockPath("schema")
	if err != nil {
		return err
	}
	lock := newFlock(path)
	if _, err := lock.TryLockContext(ctx, lockPause); err != nil {
		return err
	}
	return cmp.Or(do(), lock.Unlock())
}

func newFlock(path string) *flock.Flock { return flock.New(path, flock.SetPermissions(0o666)) }

func (f folder) prepare(ctx context.Context, db *sql.DB) error {
	var other string
	err := db.QueryRowContext(ctx, `SELECT name FROM sqlite_schema WHERE name NOT IN ('sqlite_sequence', '`+versionTable+`')`).Scan(&other)
	if err == nil {
		return &fault.Error{Place: fault.Place{File: f.given}, Problem: databaseName + " here is the database of some other program", Mend: "give the books a new or empty folder"}
	} else if !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	// Both last in the file, and the first cannot follow the second.
	if _, err := db.ExecContext(ctx, `PRAGMA page_size = 16384; PRAGMA journal_mode = wal`); err != nil {
		return err
	}
	return disk.SyncFolder(f.path)
}

func (f folder) explain(err error) *fault.Error {
	e := &fault.Error{Problem: "cannot use the books: " + strings.TrimSpace(err.Error()), Mend: "check the disk, and that this user may write in the folder", Cause: err}
	if failed, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failed.Code() & 0xff {
		case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
			e.Problem, e.Mend = databaseName+" is damaged, or is no database", "restore a backup into a new folder"
		case sqlite3.SQLITE_FULL:
			e.Mend = "free some space, or move the folder to a larger disk"
		case sqlite3.SQLITE_BUSY:
			e.Mend = "find the process that is writing to them, and try again when it has ended"
		}
	}
	return e
}

func (f folder) newLocker(context.Context, *sql.DB, string) (locker, error) {
	return &fileLocks{folder: f, held: map[string]*flock.Flock{}}, nil
}

// fileLocks are a file for each name, which its last holder removes.
type fileLocks struct {
	folder folder
	held   map[string]*flock.Flock
}

func (l *fileLocks) try(_ context.Context, name string, exclusive bool) (bool, error) {
	path, err := l.folder.lockPath(name)
	for err == nil {
		lock := newFlock(path)
		take := lock.TryRLock
		if exclusive {
			take = lock.TryLock
		}
		if got, err := take(); !got {
			return false, err
		}
		if isCurrent(lock) {
			l.held[name] = lock
			return true, nil
		}
		err = lock.Unlock()
	}
	return false, err
}

// isCurrent is false if the locked file was removed before the lock was taken.
func isCurrent(lock *flock.Flock) bool {
	locked, err := lock.Stat()
	named, missing := os.Stat(lock.Path())
	return err == nil && missing == nil && os.SameFile(locked, named)
}

func (l *fileLocks) drop(name string, _ bool) {
	lock := l.held[name]
	delete(l.held, name)
	_ = lock.Unlock() // so does the end of the process
	if alone, _ := lock.TryLock(); alone && isCurrent(lock) {
		_ = os.Remove(lock.Path()) // an empty file does no harm
	}
	_ = lock.Unlock()
}

func (l *fileLocks) check(context.Context) error { return nil }

func (l *fileLocks) close() {
	for name := range l.held {
		l.drop(name, false)
	}
}
