package sqltext_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/flow/sqltext/sqltest"
)

func TestAgainstDuckDB(t *testing.T) {
	_, _ = parse(t, sqltext.DuckDB, "select 1")
	db, err := duck.Open(t.Context(), new(connect.Resolver), filepath.Join(t.TempDir(), "w.duckdb"), duck.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	e, table := sqltest.Engine{DB: db.DB, Dialect: sqltext.DuckDB}, regexp.MustCompile(`"Table": "(?:[^"]*\.)?(\w+)"`)
	e.Planned = func(query string, values ...any) ([]string, error) {
		return e.Matches(table, "explain (format json) "+query, values...)
	}
	e.Check(t, "testdata", *draws, 3)
}
