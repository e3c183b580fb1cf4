//go:build cgo

package booking

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/connect/duck"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

const warehousePlan = `name: orders
sides:
  shop:
    connection: warehouse
    query: select phone, price, paid_at from dw.sales where day = :date and region = :region order by price
    decimal: ","
    fields: {phone: text, price: decimal(3), paid_at: timestamp}
  bank:
    from: bank.csv
    decimal: "."
    fields: {phone: text, price: decimal(3), paid_at: timestamp}
match:
  - where: [shop.phone = bank.phone, shop.price = bank.price, shop.paid_at = bank.paid_at]
`

func TestASideInTheWarehouse(t *testing.T) {
	g := newRig(t, "  match: {reconcile: plan.yaml}", warehousePlan)
	sales := task.Table{Connection: task.Warehouse, Schema: "dw", Name: "sales"}
	if reads := g.flow.Step("match").Footprint.Reads; reads[0].Table != sales || reads[0].At.Line != 5 || reads[1].Files != "bank.csv" {
		t.Error(reads)
	}
	db, err := duck.Open(t.Context(), g.site.Resolver, g.site.WarehouseFile, duck.Options{Confined: true})
	bookstest.Must(t, err)
	defer func() { bookstest.Must(t, db.Close()) }()
	_, err = db.ExecContext(t.Context(), `create schema dw_dev; create table dw_dev.sales (phone text, price decimal(18,3), paid_at timestamptz, day date, region text);
		insert into dw_dev.sales values ('1', 1.234, '2026-11-30 18:00:00+08', '2026-11-30', 'north'), ('2', 5, '2026-11-30 10:00:00+00', '2026-11-30', 'north'),
		('3', 1, null, '2026-11-29', 'north'), ('4', 1, null, '2026-11-30', 'south'), ('2', 5, '2026-11-30 10:00:00+00', '2026-11-28', 'north')`)
	bookstest.Must(t, err)
	g.site.Schemas = map[string]string{"dw": "dw_dev"}
	tasktest.Write(t, g.site.Home, "bank.csv", "phone,price,paid_at\n1,1.234,2026-11-30 10:00:00\n9,5.000,2026-11-30 10:00:00\n")

	guard, mask := g.site.Guard.(*tasktest.Guard), func(string) (string, error) { return "***", nil }
	guard.Protected = map[task.Table]map[string]task.Protection{sales: {"phone": {Show: mask}}}
	r := g.succeeds(g.newRun("match", tasktest.Date), "rows_shop=2 matches=1 breaks=2")
	if _, err := os.Stat(filepath.Join(g.site.Home, "results")); err == nil || !strings.Contains(strings.Join(r.Result.Warnings, ""), "dw.sales.phone") {
		t.Error("the result shows a sensitive column", r.Result)
	}
	guard.Protected[sales]["phone"] = task.Protection{Show: mask, Seal: strings.ToUpper}
	g.stops(r, "no grant")
	guard.Protected[sales]["phone"] = task.Protection{Sealed: true, Show: func(stored string) (string, error) { return cmp.Or(map[string]string{"2": "9"}[stored], stored), nil }}
	r.Date = "2026-11-28"
	if g.succeeds(r, "rows_shop=1 matches=1"); r.Result.Files == nil {
		t.Error(r.Result)
	}
	r.Params["region"] = "north' or '' = '"
	g.succeeds(r, "rows_shop=0")
}
