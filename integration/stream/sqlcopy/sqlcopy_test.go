//go:build integration

package sqlcopy

import (
	"database/sql"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
	"github.com/tieout/tieout/internal/stream/sink/sinktest"
	"github.com/tieout/tieout/internal/stream/sink/sqlcopy"
)

// engine is a running server.
type engine struct {
	*servers.Server
	name string
	db   *sql.DB
}

func TestPostgres(t *testing.T) {
	run(t, "postgres", servers.Postgres, servers.OpenPostgres, map[change.Kind][]string{
		change.Text: {"a\x00b"}, change.Date: {"0000-00-00", "2026-00-00"}, change.Time: {"838:59:59", "-00:00:01.5"},
		change.Timestamp: {"2026-11-30 23:59:59.123456789", "0000-00-00 00:00:00"},
	})
}

var refusedByMySQL = map[change.Kind][]string{
	change.Decimal: {"NaN", "0." + strings.Repeat("0", 39) + "1"}, change.Float: {"NaN", "Infinity", "-Infinity"},
	change.Date: {"infinity"}, change.Timestamp: {"2026-11-30 23:59:59.123456789", "-infinity"}, change.Instant: {"infinity"},
}

func TestMySQL(t *testing.T) {
	run(t, "mysql", servers.BinlogMySQL(), servers.OpenMySQL, refusedByMySQL)
}

func TestMariaDB(t *testing.T) {
	run(t, "mariadb", servers.MariaDB(), servers.OpenMySQL, refusedByMySQL)
}

func run(t *testing.T, name string, spec servers.Spec, open func(*servers.Server) (*sql.DB, error), refused map[change.Kind][]string) {
	t.Parallel()
	e := &engine{Server: servers.For(t, spec), name: name}
	var err error
	e.db, err = open(e.Server)
	must(t, err)
	defer func() { _ = e.db.Close() }()
	sinktest.Run(t, sinktest.Harness{
		Atomic:  true,
		Refuses: func(c change.Column, value string) bool { return slices.Contains(refused[c.Kind], value) },
		New: func(t *testing.T, o sink.Options) sinktest.Target {
			e.address(t, o)
			return sinktest.Target{Open: func() (sink.Sink, error) { return sqlcopy.Open(t.Context(), o) }}
		},
	})
	for name, test := range map[string]func(*place){
		"a table made beforehand": madeBeforehand, "misfits": misfits, "unfit tables": unfitTables, "loose keys": looseKeys,
		"widening": widening, "a dropped table": droppedTable, "a paused owner": pausedOwner, "comparing": comparing,
		"numbers in documents": numbersInDocuments, "typed keys": typedKeys, "deleting by the key": deletingByTheKey,
		"checking": checking, "a wrong password": wrongPassword, "starting together": together,
	} {
		t.Run(name, func(t *testing.T) { test(e.place(t)) })
	}
}

// address gives a sink a schema or a database of its own, which has the name of its capture.
func (e *engine) address(t *testing.T, o sink.Options) {
	_, err := e.db.Exec("create schema " + o.Capture.Name)
	must(t, err)
	if o.Spec.Kind, o.Spec.URL = "mysql", e.name+"://root@"+e.Addr+"/"+o.Capture.Name; e.name == "postgres" {
		o.Spec.Kind, o.Spec.URL = e.name, servers.PostgresURL(e.Server, "postgres")+"&search_path="+o.Capture.Name
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
