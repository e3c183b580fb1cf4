//go:build integration

package warehouse

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
	"github.com/tieout/tieout/internal/watch/job/jobtest"
	"github.com/tieout/tieout/internal/watch/warehouse/warehousetest"
)

// BenchmarkLoading gives the same kind of changes to a loader and to upserts that are each a transaction, in a table that has rows.
func BenchmarkLoading(b *testing.B) {
	b.Setenv("PGPASSWORD", servers.Password)
	for kind, spec := range specs {
		b.Run(kind, func(b *testing.B) {
			target := (&engine{Server: servers.For(b, spec), kind: kind}).target(b)
			var w sqlcopy.Warehouse
			w.URL = target.Address
			race(b, target, w)
		})
	}
	b.Run("duckdb", func(b *testing.B) {
		path := filepath.Join(b.TempDir(), "speed.duckdb")
		db, err := duck.Open(b.Context(), &connect.Resolver{}, path, duck.Options{})
		must(b, err)
		defer func() { _ = db.Close() }()
		race(b, warehousetest.Target{Kind: "duckdb", DB: db.DB}, sqlcopy.Warehouse{File: path})
	})
}

func race(b *testing.B, target warehousetest.Target, w sqlcopy.Warehouse) {
	const before, batched, batch, single = 50_000, 100_000, 20_000, 1_000
	s := *jobtest.Table("policies", "id integer key", "holder text", "branch text", "premium decimal(2)", "claims decimal(2)", "starts date", "changed timestamp")
	s.Columns[0].Size = 64
	schema, random, last := change.NewSchema(s), rand.New(rand.NewPCG(1, 1)), 0
	changes := func(n int) (list []change.Change) {
		for range n {
			id := 1 + random.IntN(last+1)
			if random.IntN(5) > 0 { // the rest are updates
				last++
				id = last
			}
			money := fmt.Sprintf("%d.%02d", random.IntN(100_000), random.IntN(100))
			list = append(list, warehousetest.Put(schema, strconv.Itoa(id), fmt.Sprint("holder ", random.Int()), fmt.Sprint("branch ", id%300), money, money, "2026-11-30", "2026-11-30 09:00:00.25"))
		}
		return list
	}
	w.Watch, w.Name, w.Into, w.Tables = "speed", "main", "{table}", []string{s.Table}
	loader, err := sqlcopy.OpenLoader(b.Context(), &connect.Resolver{}, w)
	must(b, err)
	defer loader.Close()
	_, err = loader.Claim(b.Context())
	must(b, err)
	must(b, loader.Apply(b.Context(), changes(before), 1))
	var loading time.Duration
	for b.Loop() {
		for part := range slices.Chunk(changes(batched), batch) {
			began := time.Now()
			must(b, loader.Apply(b.Context(), part, 1))
			loading += time.Since(began)
		}
	}

	upsert := "insert into policies values ($1, $2, $3, $4, $5, $6, $7) on conflict (id) do update set holder = excluded.holder, branch = excluded.branch, " +
		"premium = excluded.premium, claims = excluded.claims, starts = excluded.starts, changed = excluded.changed"
	if strings.HasPrefix(target.Kind, "m") {
		upsert = "insert into policies values (?, ?, ?, ?, ?, ?, ?) on duplicate key update holder = values(holder), branch = values(branch), " +
			"premium = values(premium), claims = values(claims), starts = values(starts), changed = values(changed)"
	}
	exec := func(values ...any) error { _, err := target.DB.Exec(upsert, values...); return err }
	if target.Kind == "duckdb" {
		_, err = target.DB.Exec("alter table policies add primary key (id)")
		must(b, err)
	} else {
		prepared, err := target.DB.Prepare(upsert)
		must(b, err)
		exec = func(values ...any) error { _, err := prepared.Exec(values...); return err }
	}
	rows, began := changes(single), time.Now()
	for _, c := range rows {
		var values []any
		for _, cell := range c.After.Cells(nil) {
			values = append(values, string(cell))
		}
		must(b, exec(values...))
	}
	fast, slow := float64(b.N*batched)/loading.Seconds(), single/time.Since(began).Seconds()
	b.ReportMetric(fast, "batched/s")
	b.ReportMetric(slow, "single/s")
	b.ReportMetric(fast/slow, "times")
}
