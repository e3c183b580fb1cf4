// Package bookstest gives tests empty books. The same tests serve both databases: they
// use SQLite, unless TIEOUT_TEST_POSTGRES has the URL of a server.
package bookstest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
)

// Where returns the place for new books, as --books takes it.
func Where(t testing.TB) string {
	t.Helper()
	server := os.Getenv("TIEOUT_TEST_POSTGRES")
	if server == "" {
		return t.TempDir()
	}
	schema := "t" + strings.ToLower(rand.Text())
	db, err := sql.Open("pgx", server)
	Must(t, err)
	_, err = db.Exec("CREATE SCHEMA " + schema)
	Must(t, err)
	Must(t, db.Close())
	u, err := url.Parse(server)
	Must(t, err)
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

// New returns a session of the actor "ann" in new books.
func New(t testing.TB) books.Session {
	t.Helper()
	return Open(t, Where(t), books.Options{Create: true, Files: t.TempDir()})
}

// Open returns a session of the actor "ann", as another process would have. The test's end closes it.
func Open(t testing.TB, where string, o books.Options) books.Session {
	t.Helper()
	b, err := books.Open(t.Context(), where, o)
	Must(t, err)
	t.Cleanup(func() { Must(t, b.Close()) })
	return books.Session{Books: b, Workspace: books.DefaultWorkspace, Actor: "ann"}
}

// Tamper runs statements as someone with a database client would, past the sessions and their log.
func Tamper(t testing.TB, where string, statements ...string) {
	t.Helper()
	driver := "pgx"
	if !strings.Contains(where, "://") {
		driver, where = "sqlite", filepath.Join(where, "books.db")
	}
	db, err := sql.Open(driver, where)
	Must(t, err)
	defer func() { Must(t, db.Close()) }()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		Must(t, err)
	}
}

// As returns the session of another actor.
func As(s books.Session, actor string) books.Session {
	s.Actor = actor
	return s
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
