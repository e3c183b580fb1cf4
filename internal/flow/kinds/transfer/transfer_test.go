package transfer_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/flow/kinds/files"
	"github.com/tieout/tieout/internal/flow/kinds/transfer"
	"github.com/tieout/tieout/internal/flow/kinds/transfer/transfertest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

// rig has the SQLite database shop.
type rig struct {
	*transfertest.Rig
	shop *sql.DB
}

func newRig(t *testing.T, connections string) rig {
	t.Parallel()
	r := rig{Rig: transfertest.New(t, "shop: {url: 'sqlite:shop.db'}\n"+connections)}
	var err error
	r.shop, err = sql.Open("sqlite", filepath.Join(r.Home, "shop.db")+"?_pragma=synchronous(off)")
	bookstest.Must(t, err)
	t.Cleanup(func() { _ = r.shop.Close() })
	return r
}

// withWarehouse keeps DuckDB open between tasks, which saves starting it for each.
func withWarehouse(t *testing.T, connections string) rig {
	if !duck.Linked {
		t.Skip("this build has no DuckDB")
	}
	r := newRig(t, connections)
	db, err := engine.Open(t.Context(), r.Site, engine.Address{Connection: task.Warehouse})
	bookstest.Must(t, err)
	t.Cleanup(db.Close)
	return r
}

func (r rig) exec(statement string, args ...any) {
	r.Helper()
	_, err := r.shop.Exec(statement, args...)
	bookstest.Must(r, err)
}

func (r rig) query(statement string) string {
	r.Helper()
	return r.SQL(task.Warehouse, statement)
}

func TestRefusedWhenRead(t *testing.T) {
	const files, shop = "from: a.csv, fields: {id: integer}, into: ods.a", "from: {connection: shop, table: s.a}"
	for text, words := range map[string]string{
		"load: {from: a.csv, into: ods.a}":                                                   `lacks the key "fields"`,
		"load: {" + files + ", where: idd > 1}":                                              `no column "idd"; did you mean "id"`,
		"load: {" + files + ", where: id + 1}":                                               "true or false",
		"load: {" + files + ", where: 'id = :regio'}":                                        `no parameter "regio"`,
		"load: {" + files + ", columns: [id, ID]}":                                           `"ID" twice`,
		"load: {" + files + ", clean: [dedupe by id]}":                                       "set, drop or keep",
		"load: {from: 'in/{partition}.csv', fields: {id: text}, into: ods.a}":                "add each: partition",
		"sync: {" + shop + ", into: ods.a, rate: fast}":                                      "rate cannot be",
		"sync: {" + shop + ", to: a.csv, incremental: id}":                                   "a rerun would replace the file",
		"sync: {" + shop + ", to: a.csv, into: ods.a}":                                       "into means nothing",
		"sync: {" + shop + ", to: {hbase: a, connection: hb}}":                               `lacks the key "family"`,
		"sync: {from: {connection: shop, query: select 1}, into: ods.a}":                     "its engine must be stated",
		"sync: {from: {connection: shop, tables: [s.a, u.a]}, schemas: {s: o}}":              `where the tables of "u" go`,
		"sync: {from: {connection: shop, tables: [s.a, u.a]}, schemas: {'*': o}}":            "would replace o.a",
		"export: {connection: shop, engine: sqlite, query: 'select x[1] from a', to: a.csv}": "cannot be determined",
		"export: {connection: o, engine: oracle, table: a, to: a.csv}":                       "depends on who signs in",
		"export: {table: dw.a, to: a.dat}":                                                   "add format:",
		"export: {table: dw.a, to: a.jsonl, separator: ';'}":                                 "separator means nothing",
		"export: {table: dw.a, to: a.csv, checksum: crc}":                                    "which kind",
		"export: {table: dw.a, file: a.sql, to: a.csv}":                                      "only one of",
		"export: {table: dw.a, to: 'sftp://u:secret@h/a.csv'}":                               "holds a password",
		"each: partition, export: {table: dw.a, to: a.csv}":                                  "put {partition} in its name",
	} {
		if _, err := transfertest.Load(t, text); err == nil || !strings.Contains(err.Error(), words) || !strings.Contains(err.Error(), "flow.yaml:5:") {
			t.Errorf("%s\n got %v\nwant %s", text, err, words)
		}
	}
}

func TestFootprints(t *testing.T) {
	for text, want := range map[string]string{
		"load: {from: 'in/{date}.csv', fields: {a: integer, b: integer}, clean: [set c = a + b], columns: [c], into: ods.t, partition: {day: date}}": "file in/{date}.csv [] []; c<a,b; day<",
		"sync: {from: {connection: shop, table: s.t}, columns: {n: a, m: a + B}, where: 'day = :date', into: ods.t}":                                 "table shop:s.t [a b day] [day]; n<a; m<a,b",
		"export: {table: dw.t, columns: ['*', {n: a}], to: t.csv}":                                                                                   "table dw.t [] []; *<*; n<a",
	} {
		f, err := transfertest.Load(t, text)
		bookstest.Must(t, err)
		footprint := f.Steps[0].Footprint
		got := fmt.Sprint(footprint.Reads[0].Thing, " ", footprint.Reads[0].Columns, footprint.Reads[0].Filtered)
		for _, d := range footprint.Derivations {
			var from []string
			for _, c := range d.From {
				from = append(from, c.Name)
			}
			got += "; " + d.To.Name + "<" + strings.Join(from, ",")
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestLineageReachesTheFilesOfEarlierTasks(t *testing.T) {
	f, err := tasktest.Load(t, slices.Concat(files.Kinds, transfer.Kinds), `{flow: f, tasks: {
  load: {needs: keep, load: {fields: {id: text}, into: ods.t}}, keep: {needs: wait, backup: {to: kept}}, wait: {arrive: {files: in/a.csv}}}}`)
	bookstest.Must(t, err)
	footprint := f.Steps[2].Footprint
	if got := fmt.Sprint(len(footprint.Reads), footprint.Reads[0].Thing, footprint.Derivations[0].From); got != "1 file in/a.csv [{file in/a.csv id false}]" {
		t.Errorf("got %s", got)
	}
}
