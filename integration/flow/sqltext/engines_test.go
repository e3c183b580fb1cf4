//go:build integration

// Package sqltext_test holds what is said of a query's tables and columns against real servers.
package sqltext_test

import (
	"database/sql"
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/flow/sqltext/sqltest"
)

const testdata = "../../../internal/flow/sqltext/testdata"

var draws = flag.Int("draws", 500, "how many random queries each server runs")

// open gives one session, so that its settings and warnings last.
func open(t *testing.T, spec servers.Spec, how func(*servers.Server) (*sql.DB, error), first string) *sql.DB {
	t.Parallel()
	db, err := how(servers.For(t, spec))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(first); err != nil {
		t.Fatal(err)
	}
	return db
}

func TestPostgres(t *testing.T) {
	e := sqltest.Engine{DB: open(t, servers.Postgres, servers.OpenPostgres, "set jit = off"), Dialect: sqltext.Postgres}
	table := regexp.MustCompile(`"Relation Name": "(\w+)"`)
	e.Planned = func(query string, values ...any) ([]string, error) {
		return e.Matches(table, "explain (format json) "+query, values...)
	}
	e.Check(t, testdata, *draws, 3)
}

func TestMySQL(t *testing.T) { testMySQL(t, servers.MySQL, "explain ", 3) }

// Deeper queries crash MariaDB 10.11.
func TestMariaDB(t *testing.T) { testMySQL(t, servers.MariaDB(), "explain extended ", 1) }

func testMySQL(t *testing.T, spec servers.Spec, explain string, depth int) {
	e := sqltest.Engine{DB: open(t, spec, servers.OpenMySQL, "create schema home; use home"), Dialect: sqltext.MySQL}
	// The plan has only aliases, but comes with a note of the query as the server has resolved it.
	table := regexp.MustCompile("(?:from|join) \\(*`(?:dev_dw|ods|home)`\\.`(\\w+)`")
	e.Planned = func(query string, values ...any) ([]string, error) {
		if _, _, err := e.Rows(explain + strings.ReplaceAll(query, "?", "'2026-11-30'")); err != nil {
			return nil, err
		}
		return e.Matches(table, "show warnings")
	}
	e.Check(t, testdata, *draws, depth)

	t.Run("no mode makes a string something else", func(t *testing.T) {
		q, err := sqltext.Parse(sqltext.Source{Dialect: sqltext.MySQL, Text: `select "phone" as a, 'x\', phone, \'' as b from t limit 1`})
		if err != nil {
			t.Fatal(err)
		}
		sent, _ := q.Render(nil)
		for _, mode := range []string{"", "ANSI_QUOTES,NO_BACKSLASH_ESCAPES"} {
			if _, err := e.Exec("set sql_mode = '" + mode + "'"); err != nil {
				t.Fatal(err)
			}
			if _, rows, err := e.Rows(sent); err != nil || strings.Join(rows[0], "|") != "phone|x', phone, '" {
				t.Errorf("under %q: got %q, %v", mode, rows, err)
			}
		}
	})
}
