//go:build integration

package warehouse

import (
	"database/sql"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/watch/warehouse/warehousetest"
)

var specs = map[string]servers.Spec{"postgres": servers.Postgres, "mysql": servers.BinlogMySQL("--local-infile=ON"), "mariadb": servers.MariaDB()}

// engine is a running server.
type engine struct {
	*servers.Server
	kind  string
	count atomic.Int64
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// target makes a schema or a database.
func (e *engine) target(t testing.TB) warehousetest.Target {
	name := fmt.Sprint("w", e.count.Add(1))
	address, driver, source := e.kind+"://root@"+e.Addr+"/"+name+"?tls=false", "mysql", "root@tcp("+e.Addr+")/"+name
	open := servers.OpenMySQL
	if e.kind == "postgres" {
		address = "postgres://" + servers.User + "@" + e.Addr + "/postgres?sslmode=disable&search_path=" + name
		driver, source, open = "pgx", address+"&default_query_exec_mode=exec", servers.OpenPostgres
	}
	root, err := open(e.Server)
	must(t, err)
	_, err = root.Exec("create schema " + name)
	must(t, err)
	must(t, root.Close())
	db, err := sql.Open(driver, source)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return warehousetest.Target{Kind: e.kind, Address: address, DB: db}
}

func TestServers(t *testing.T) {
	t.Setenv("PGPASSWORD", servers.Password)
	for kind, spec := range specs {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			e := &engine{Server: servers.For(t, spec), kind: kind}
			warehousetest.Run(t, func(t *testing.T) warehousetest.Target { return e.target(t) })
			for name, test := range map[string]func(*warehousetest.World, *engine){
				"a lost answer": lostAnswer, "a paused owner": pausedOwner, "an outage": outage, "no LOAD DATA": noLoadData,
			} {
				t.Run(name, func(t *testing.T) { test(warehousetest.NewWorld(t, e.target(t), warehousetest.Accounts), e) })
			}
		})
	}
}

func deposit(w *warehousetest.World, id, balance int) {
	w.Round(true, warehousetest.Put(warehousetest.Accounts, strconv.Itoa(id), strconv.Itoa(balance), "a\tb"))
}

func outage(w *warehousetest.World, e *engine) {
	owner := w.Start()
	deposit(w, 1, 1)
	w.Settle(owner)
	e.Kill()
	deposit(w, 2, 2)
	w.Stops(owner, "warehouse")
	w.Stops(w.Start(), "cannot connect")
	deposit(w, 1, 3)
	w.Must(e.Resume())
	w.Settle(w.Start())
	if w.Agrees(); w.Restated != 1 {
		w.Errorf("rows were asked for %d times", w.Restated)
	}
}

// noLoadData is MySQL as it comes.
func noLoadData(w *warehousetest.World, e *engine) {
	if e.kind != "postgres" {
		w.Exec("set global local_infile = off")
		defer w.Exec("set global local_infile = on")
	}
	owner := w.Start()
	for balance := range 2 {
		deposit(w, 1, balance)
		w.Settle(owner)
		w.Agrees()
	}
}
