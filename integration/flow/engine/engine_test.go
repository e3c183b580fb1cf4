//go:build integration

package engine_test

import (
	"testing"

	"github.com/tieout/tieout/integration/servers"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/flow/engine/enginetest"
	"github.com/tieout/tieout/internal/flow/sqltext"
)

func TestPostgres(t *testing.T) {
	t.Parallel()
	enginetest.Run(t, enginetest.Server{
		Dialect: sqltext.Postgres, URL: servers.PostgresURL(servers.For(t, servers.PostgresWith("fsync = off")), "postgres"),
		Busy:    "select count(*) as tieout_busy from generate_series(1, 100000) a, generate_series(1, 100000) b, generate_series(1, 100000) c",
		Running: "select count(*) from pg_stat_activity where state = 'active' and query like 'create%tieout_busy%'",
	})
}

// MySQL takes no LOAD DATA LOCAL unless it is told to, and MariaDB does, so the two try both ways of copying.
func TestMySQL(t *testing.T) {
	t.Parallel()
	runOnMySQL(t, servers.BinlogMySQL())
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	runOnMySQL(t, servers.MariaDB())
}

func runOnMySQL(t *testing.T, spec servers.Spec) {
	enginetest.Run(t, enginetest.Server{
		Dialect: sqltext.MySQL, URL: "mysql://root@" + servers.For(t, spec).Addr + "/",
		Busy: `with recursive n as (select 1 as i union all select i + 1 from n where i < 900)
			select sum(a.i + b.i + c.i + d.i + e.i) as tieout_busy from n a, n b, n c, n d, n e`,
		Running: "select count(*) from information_schema.processlist where info like 'create%tieout_busy%'",
	})
}
