// Package bookstest gives tests empty books. The same tests serve both databases: they
// use SQLite, unless TIEOUT_TEST_POSTGRES has the URL of a server.
package bookstest

import (
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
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
	b, err := books.Open(t.Context(), Where(t), books.Options{Create: true, Files: t.TempDir()})
	Must(t, err)
	t.Cleanup(func() { Must(t, b.Close()) })
	return books.Session{Books: b, Workspace: books.DefaultWorkspace, Actor: "ann"}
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
