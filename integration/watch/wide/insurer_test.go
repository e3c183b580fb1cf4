//go:build integration

package wide

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine" // lets the test own a DuckDB file
)

// lines returns a query's rows in order, with dates as text.
func lines(t *testing.T, db *sql.DB, query string) (all []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	must(t, err)
	names, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		must(t, rows.Scan(targets...))
		var line []string
		for _, v := range values {
			if !v.Valid {
				v.String = "null"
			}
			line = append(line, strings.TrimSuffix(v.String, "T00:00:00Z"))
		}
		all = append(all, strings.Join(line, "|"))
	}
	must(t, rows.Err())
	slices.Sort(all)
	return all
}

func TestPostgres(t *testing.T) {
	server := servers.For(t, servers.LogicalPostgres)
	t.Run("insurer", func(t *testing.T) {
		source, err := servers.OpenPostgres(server)
		must(t, err)
		testInsurer(t, servers.PostgresURL(server, "postgres"), source)
	})
	t.Run("query", func(t *testing.T) { testQueryOnPostgres(t, server) })
}

func TestMySQL(t *testing.T) {
	server := servers.For(t, servers.BinlogMySQL())
	t.Run("insurer", func(t *testing.T) {
		source, err := servers.OpenMySQL(server)
		must(t, err)
		testInsurer(t, "mysql://root@"+server.Addr, source)
	})
	t.Run("query", func(t *testing.T) { testQueryOnMySQL(t, server) })
}

// testInsurer compares the example's wide table and metrics with the same in SQL on the source.
func testInsurer(t *testing.T, address string, source *sql.DB) {
	t.Cleanup(func() { must(t, source.Close()) })
	dir := filepath.Join(t.TempDir(), "result")
	example := exec.CommandContext(t.Context(), "go", "run", "../../../examples/insurer", "-database", address, "-keep", "-dir", dir, "-policies", "500", "-rate", "1000", "-for", "4s")
	said, err := example.CombinedOutput()
	if t.Logf("%s", said); err != nil {
		t.Fatal(err)
	}
	warehouse, err := duck.Open(t.Context(), new(connect.Resolver), filepath.Join(dir, "insurer.duckdb"), duck.Options{ReadOnly: true})
	must(t, err)
	t.Cleanup(func() { must(t, warehouse.Close()) })
	joined, err := os.ReadFile(filepath.Join(dir, "policies.sql"))
	must(t, err)
	for live, query := range map[string]string{
		"* from policies":                    "* from policies",
		"* exclude (_group) from book":       "count(*), sum(premium), sum(collected), sum(claims_paid), sum(open_claims) from policies",
		"* exclude (_group) from by_branch":  "region, branch, count(*), sum(premium), round(avg(premium), 2) from policies where status = 'In force' group by 1, 2",
		"* exclude (_group) from by_product": "product, count(*), sum(collected), sum(claims_paid), round(sum(claims_paid) / sum(collected), 3) from policies group by 1",
		"* exclude (_group) from by_day":     "issued_on, count(*), sum(premium) from policies group by 1",
	} {
		got, want := lines(t, warehouse.DB, "select columns(*)::text from (select "+live+")"), lines(t, source, "with policies as ("+string(joined)+") select "+query)
		if len(want) == 0 || len(got) != len(want) {
			t.Fatalf("%s has %d rows, and SQL gives %d", live, len(got), len(want))
		}
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("%s has\n%s, and SQL gives\n%s", live, got[i], want[i])
			}
		}
	}
}
