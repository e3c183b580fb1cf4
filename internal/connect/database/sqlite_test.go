package database

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/internal/connect"
)

func TestSQLStaysInItsSQLiteFile(t *testing.T) {
	dir := t.TempDir()
	db, err := openSQLite(new(connect.Resolver), &connect.Connection{URL: &url.URL{Scheme: "sqlite", Opaque: "own.db"}, Dir: dir}, true)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	if _, err := db.ExecContext(t.Context(), "create table t (a)"); err != nil {
		t.Fatal(err)
	}
	other := filepath.Join(dir, "other.db")
	for _, statement := range []string{"attach '" + other + "' as other", "vacuum into '" + other + "'", "pragma database_list"} {
		if _, err := db.ExecContext(t.Context(), statement); err == nil {
			t.Errorf("%s is run", statement)
		}
	}
	if _, err := os.Stat(other); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the other file is made: %v", err)
	}
}

func TestAServedPlanHasNoPasswordOfTheProcess(t *testing.T) {
	t.Setenv("PGPASSWORD", "the server's own")
	r := &connect.Resolver{Home: t.TempDir(), Allow: func(connect.Access) error { return errors.New("no") }}
	config, err := PostgresConfig(r, &connect.Connection{URL: &url.URL{Scheme: "postgres", Host: "db.example"}})
	if err != nil || config.Password != "" {
		t.Errorf("got %+v, %v", config, err)
	}
}
