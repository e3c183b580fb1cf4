package warehouse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/recon/plan"
	"github.com/tieout/tieout/internal/watch/spec"
)

func TestReadingWarehouses(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "shop.yaml"), []byte("sources: {shop: 'postgres://db/shop'}\ntables: {orders: public.orders}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for entries, want := range map[string]string{
		"a: x.duckdb":                         "[policies sales] [] 1",
		"a: {file: x, memory: 2GiB}":          "[policies sales] [] 1",
		"a: {connection: dwh, tables: Sales}": "[sales] [] 1",
		"a: {url: 'mysql://h/d', every: 5m}":  "[policies sales] [] 1",
		"a: {url: x.db, tables: [bank, sales]}, b: {url: 'postgres://h/d', tables: bank, into: entries}": "[bank sales] [copy/bank] 2",

		"a: ":                                             "has no address",
		"a: {tables: sales}":                              "has no address",
		"a: dwh":                                          "this is not a URL",
		"a: 'duckdb:///x.duckdb'":                         "write file: ./reports.duckdb",
		"a: 'redis://h'":                                  "cannot be at redis://",
		"a: 'postgres://u:secret@h/d'":                    "holds a password",
		"a: {file: x, url: 'postgres://h/d'}":             "both a file and a server",
		"a: {file: x, tables: polices}":                   "policies",
		"a: {file: x, tables: [sales, SALES]}":            "twice",
		"a: {file: x, into: live}":                        "live.{table}",
		"a: {file: x, into: 'a.b.{table}'}":               "a schema and a table",
		"a: {file: x, into: '{name}'}":                    "only {table}",
		"a: {file: x, tables: sales, into: tieout_loads}": "its own positions",
		"a: {file: x, memory: 512}":                       "from 64MiB up",
		"a: {url: 'mysql://h/d', memory: 1GiB}":           "is for a DuckDB file",
		"a: 'mysql://u@H/d', b: {url: 'mysql://h:3306/e', into: 'd.{table}'}":  "where warehouse a has one",
		"a: {url: 'postgres://loader@db/shop', tables: orders}":                "would write over orders, which source shop captures",
		"a: {url: 'postgres://db/shop', tables: orders, into: 'live.{table}'}": "[orders] [copy/orders] 1",
		"a: x.duckdb, b: ./x.duckdb":                                           "where warehouse a has one",
	} {
		w, err := spec.Parse(filepath.Join(dir, "watch.yaml"), []byte("capture: shop.yaml\ninputs: {bank: {}}\nwide: {policies: {}}\nmetrics: {sales: {}}\nwarehouses: {"+entries+"}"), plan.Args{})
		if err != nil {
			t.Fatal(err)
		}
		part := Read(w)
		var jobs []string
		for _, j := range part.Jobs {
			jobs = append(jobs, j.Name())
		}
		got := fmt.Sprint(part.Wants, jobs, len(part.Duties))
		if err := w.Err(); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s gives %s", entries, got)
		}
	}
}
