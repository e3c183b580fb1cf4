//go:build cgo

package engine_test

import (
	"testing"

	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/flow/engine/enginetest"
	"github.com/tieout/tieout/internal/flow/sqltext"
)

func TestDuckDB(t *testing.T) {
	enginetest.Run(t, enginetest.Server{
		Dialect: sqltext.DuckDB,
		Busy:    "select sum(hash(a.range + b.range)) as tieout_busy from range(10000000) a, range(10000000) b",
		// DuckDB lists no statements, but the schema is made just before this one.
		Running: "select count(*) from duckdb_schemas() where schema_name like 'cancel%'",
	})
}
