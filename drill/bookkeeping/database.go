package bookkeeping

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// database gives books a home.
type database interface {
	String() string
	// vacate clears away any earlier books, and returns what --books is for new ones.
	vacate(ctx context.Context, dir string) (string, error)
	// view returns a --books that shows what a dead process left, and that can be opened without tidying any of it up.
	view(ctx context.Context, dir, where string) (string, error)
	// pulse changes when a commit begins to show. It is quick enough to poll.
	pulse(ctx context.Context, where string) (string, error)
}

type sqlite struct{}

func (sqlite) String() string { return "SQLite" }

func (sqlite) vacate(_ context.Context, dir string) (string, error) {
	return filepath.Join(dir, "books"), nil
}

// view copies the database, so that recovering from its journal is left to the next command.
func (sqlite) view(_ context.Context, dir, where string) (string, error) {
	view := filepath.Join(dir, "view")
	if err := errors.Join(os.RemoveAll(view), os.Mkdir(view, 0o755), os.Symlink(filepath.Join(where, "files"), filepath.Join(view, "files"))); err != nil {
		return "", err
	}
	for _, name := range []string{"books.db", "books.db-wal", "books.db-journal"} {
		content, err := os.ReadFile(filepath.Join(where, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(view, name), content, 0o644)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return view, nil
}

func (sqlite) pulse(_ context.Context, where string) (string, error) {
	info, err := os.Stat(filepath.Join(where, "books.db-wal"))
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return fmt.Sprint(info.Size(), info.ModTime()), nil
}

// postgres is a server that serves nobody else.
type postgres struct {
	url   url.URL
	admin *sql.DB // of one connection
}

func (postgres) String() string { return "PostgreSQL" }

func (p postgres) vacate(ctx context.Context, _ string) (string, error) {
	_, err := p.admin.ExecContext(ctx, `DROP SCHEMA IF EXISTS books CASCADE; CREATE SCHEMA books`)
	p.url.RawQuery = strings.TrimPrefix(p.url.RawQuery+"&search_path=books", "&")
	return p.url.String(), err
}

// view waits for the server to be done with the dead process, whose last commit may outlive it.
func (p postgres) view(ctx context.Context, _, where string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		var others int
		err := p.admin.QueryRowContext(ctx, `SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`).Scan(&others)
		if err != nil || others == 0 {
			return where, err
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func (p postgres) pulse(ctx context.Context, _ string) (nextToEnd string, err error) {
	err = p.admin.QueryRowContext(ctx, `SELECT pg_snapshot_xmax(pg_current_snapshot())::text`).Scan(&nextToEnd)
	return nextToEnd, err
}
