//go:build integration

package warehouse

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine" // this program owns the file
	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/stream/bus"
	"github.com/tieout/tieout/internal/watch/service"
)

const watchFile = `
capture: core.yaml
partitions: 2
wide:
  policies:
    from: policy
    children: {claims: {table: claim, on: policy_id, aggregates: {paid: "coalesce(sum(amount), 0)"}}}
metrics:
  by_branch: select branch, sum(reserve) as reserve from policies group by branch
warehouses:
  local: {file: reports.duckdb, tables: [policies, by_branch, claim], every: 50ms}
  dwh: {url: "%s", tables: [policies, by_branch, claim], into: "live.{table}", every: 50ms}
`

// TestAWholeWatch pays claims out of reserves, while readers of two warehouses add up a wide table, a metric and a captured table.
func TestAWholeWatch(t *testing.T) {
	t.Setenv("PGPASSWORD", servers.Password)
	server, dir := servers.For(t, servers.LogicalPostgres), t.TempDir()
	db, err := servers.OpenPostgres(server)
	must(t, err)
	defer func() { _ = db.Close() }()
	_, err = db.Exec(`create schema live;
		create table policy (id int primary key, branch text, reserve numeric(12,2));
		create table claim (id serial primary key, policy_id int, amount numeric(12,2));
		alter table policy replica identity full; alter table claim replica identity full;
		insert into policy select n, nullif('b' || n % 4, 'b0'), 990 from generate_series(1, 500) n;
		insert into claim (policy_id, amount) select n, 10 from generate_series(1, 500) n`)
	must(t, err)
	url := "postgres://" + servers.User + "@" + server.Addr + "/postgres?sslmode=disable"
	core := fmt.Sprintf("heartbeat: 50ms\nchunk: 100\nsources: {core: %q}\ntables: {policy: public.policy, claim: public.claim}", url)
	must(t, os.WriteFile(filepath.Join(dir, "core.yaml"), []byte(core), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "insurer.yaml"), fmt.Appendf(nil, watchFile, url), 0o600))

	file, err := service.Load(filepath.Join(dir, "insurer.yaml"), plan.Args{})
	must(t, err)
	file.Retention = 3 * time.Second // so that a captured table needs a snapshot
	s, err := service.Open(t.Context(), file, slog.New(slog.NewTextHandler(t.Output(), nil)))
	must(t, err)
	defer s.Close()
	local, err := duck.Open(t.Context(), &connect.Resolver{}, filepath.Join(dir, "reports.duckdb"), duck.Options{})
	must(t, err)
	defer func() { _ = local.Close() }()
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	defer stop()
	running.Go(func() {
		if err := s.Run(ctx, service.Options{Capture: true, Listen: "0"}); ctx.Err() == nil {
			t.Error(err)
			stop()
		}
	})

	warehouses := map[string]*sql.DB{"": local.DB, "live.": db}
	claims := 500
	// work pays until something is so, and then waits for both warehouses. A table that is there must never be short.
	work := func(until func() bool) {
		for behind, paying := true, true; behind || paying; time.Sleep(20 * time.Millisecond) {
			must(t, ctx.Err())
			if paying = paying && !until(); paying {
				claims++
				_, err := db.Exec(fmt.Sprintf("update policy set reserve = reserve - 1.25 where id = %d; insert into claim (policy_id, amount) values (%[1]d, 1.25)", 1+claims*7%500))
				must(t, err)
			}
			behind = false
			for schema, warehouse := range warehouses {
				var count int
				var byMetric, byWide sql.NullString
				err := warehouse.QueryRow(fmt.Sprintf(`select count(*), cast(sum(amount) + (select sum(reserve) from %sby_branch) as text),
					(select cast(sum(reserve + claims_paid) as text) from %[1]spolicies) from %[1]sclaim`, schema)).Scan(&count, &byMetric, &byWide)
				if byMetric.Valid && byMetric.String != "500000.00" || byWide.Valid && byWide.String != "500000.00" {
					t.Fatalf("with %d claims in %q, the totals are %s and %s", count, schema, byMetric.String, byWide.String)
				}
				behind = behind || err != nil || count != claims || !byMetric.Valid || !byWide.Valid
			}
		}
	}
	work(func() bool { return claims >= 520 })
	work(func() bool {
		r, err := s.Bus.Read(ctx, bus.Start{Streams: []string{"claim"}})
		if err == nil {
			r.Close()
		}
		return errors.Is(err, bus.ErrExpired)
	})
	_, err = local.Exec("delete from claim")
	must(t, err)
	_, err = db.Exec("truncate live.policies, live.by_branch")
	must(t, err)
	last := claims + 30
	work(func() bool { return claims >= last })
}
