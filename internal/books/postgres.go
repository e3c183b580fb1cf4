package books

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/database"
	"github.com/tieout/tieout/internal/fault"
)

// server is the home of books in PostgreSQL: the first schema of a connection's search_path.
type server struct {
	connection *connect.Connection
	resolver   *connect.Resolver
}

func serverAt(where string, r *connect.Resolver) (home, error) {
	if name, named := strings.CutPrefix(where, "connection:"); named && !strings.Contains(name, "/") {
		c, err := r.Connection(name)
		if err == nil && !strings.HasPrefix(c.URL.Scheme, "postgres") {
			err = &fault.Error{Problem: fmt.Sprintf("the connection %v is not to PostgreSQL", c), Mend: "check --books"}
		}
		return server{c, r}, err
	}
	c, err := r.ConnectionAt(where)
	if errors.Is(err, connect.ErrUnreadable) || err == nil && (!strings.Contains(where, "://") || !strings.HasPrefix(c.URL.Scheme, "postgres")) {
		err = &fault.Error{
			Problem: "the URL of the books cannot be read",
			Mend:    "write it as in postgres://user@host:5432/database, and in a password write / ? # % as %2F %3F %23 %25",
		}
	}
	return server{c, r}, err
}

func (s server) String() string {
	u := s.connection.URL
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if path := u.Query().Get("search_path"); path != "" {
		shown.RawQuery = "search_path=" + path
	}
	return shown.String()
}

func (s server) dir() string { return "" }

func (s server) connect(Options) (*sql.DB, error) {
	return database.OpenPostgres(s.resolver, s.connection)
}

func (s server) versionedQuery() string {
	return `SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = '` + versionTable + `'`
}

func (s server) defaultFiles(id string) (string, error) {
	dir := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", &fault.Error{Problem: "this user has no home folder for the books' files", Mend: "choose a place with tieout books init --files"}
		}
		switch runtime.GOOS {
		case "windows":
			dir = filepath.Join(home, "AppData", "Local")
		case "darwin":
			dir = filepath.Join(home, "Library", "Application Support")
		default:
			dir = filepath.Join(home, ".local", "share")
		}
	}
	return filepath.Abs(filepath.Join(dir, "tieout", "books", id))
}

// alone works on the connection that has the lock, so that no statement of a killed process outlives its turn.
func (s server) alone(ctx context.Context, db *sql.DB, do func() error) error {
	const key = `hashtextextended('tieout schema ' || coalesce(current_schema(), ''), 0)`
	db.SetMaxOpenConns(1)
	defer db.SetMaxIdleConns(4)
	defer db.SetMaxOpenConns(0)
	if _, err := db.ExecContext(ctx, `SELECT pg_advisory_lock(`+key+`)`); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err // the pool is closed next, and the lock with it
	}
	_, err := db.ExecContext(ctx, `SELECT pg_advisory_unlock(`+key+`)`)
	return err
}

func (s server) prepare(ctx context.Context, db *sql.DB) error {
	tables, err := Tables(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, t := range tables {
		names = append(names, t.Name)
	}
	var schema, other sql.NullString
	err = db.QueryRowContext(ctx, `SELECT current_schema(), min(table_name::text) FROM information_schema.tables
		WHERE table_schema = current_schema() AND table_name::text = ANY($1)`, names).Scan(&schema, &other)
	e := &fault.Error{Place: fault.Place{File: s.String()}, Mend: "make one for the books with CREATE SCHEMA, and name it with ?search_path="}
	switch {
	case err != nil:
		return err
	case !schema.Valid:
		e.Problem = "the search_path has no schema that exists and that this user may use"
	case other.Valid:
		e.Problem = fmt.Sprintf("the schema %s has a table %s of its own", fault.Quote(schema.String), fault.Quote(other.String))
	default:
		return nil
	}
	return e
}

func (s server) explain(err error) *fault.Error {
	return &fault.Error{
		Problem: "cannot use the books: " + s.connection.Scrub(strings.Join(strings.Fields(err.Error()), " ")),
		Mend:    "check the address, the user's password and rights, and that the server is up",
	}
}

func (s server) newLocker(ctx context.Context, db *sql.DB, id string) (locker, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return advisoryLocks{conn, id}, nil
}

// advisoryLocks last as long as their connection. The driver cuts that if a statement is
// cancelled, which would lose the locks of other work, so their statements never are.
type advisoryLocks struct {
	conn *sql.Conn
	id   string
}

func (l advisoryLocks) call(function, name string, exclusive bool) (done bool, err error) {
	if !exclusive {
		function += "_shared"
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	err = l.conn.QueryRowContext(ctx, `SELECT `+function+`($1)`, numberOf(l.id, name)).Scan(&done)
	return done, err
}

func (l advisoryLocks) try(_ context.Context, name string, exclusive bool) (bool, error) {
	return l.call("pg_try_advisory_lock", name, exclusive)
}

func (l advisoryLocks) drop(name string, exclusive bool) {
	_, _ = l.call("pg_advisory_unlock", name, exclusive) // so does the end of the connection
}

func (l advisoryLocks) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockPatience)
	defer cancel()
	return l.conn.PingContext(ctx)
}

func (l advisoryLocks) close() {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if _, err := l.conn.ExecContext(ctx, `SELECT pg_advisory_unlock_all()`); err != nil {
		_ = l.conn.Raw(func(any) error { return driver.ErrBadConn }) // keeps it out of the pool
	}
	_ = l.conn.Close()
}
