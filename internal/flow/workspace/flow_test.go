//go:build cgo

package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/access"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/books/breaks"
	"github.com/tieout/tieout/internal/flow/kinds"
	"github.com/tieout/tieout/internal/flow/spec"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

const calls = `flow: calls
tasks:
  load: {load: {from: calls.csv, fields: {id: text, phone: text, fee: decimal(2)}, into: ods.calls}}
  model: {sql: {query: "select phone as caller, sum(fee) as fee from ods.calls group by 1", into: dw.fees}}
  send: {export: {table: dw.fees, to: fees.csv}}
  tie: {reconcile: plan.yaml}
`

const bills = `name: bills
sides:
  ours: {from: {connection: warehouse, query: "select caller, fee from dw.fees order by caller"}, fields: {caller: text, fee: decimal(2)}, amount: fee}
  theirs: {from: bills.csv, fields: {number: text, fee: decimal(2)}, amount: fee}
match: [where: [ours.caller = theirs.number, ours.fee = theirs.fee]]
`

func TestAnEncryptedColumnThroughAConfinedFlow(t *testing.T) {
	ann, ctx, home, must := bookstest.New(t), t.Context(), t.TempDir(), bookstest.Must
	did := func(_ *workspace.Change, err error) {
		t.Helper()
		must(t, err)
	}
	expect := func(got, part string) {
		t.Helper()
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
	tasktest.Write(t, home, "calls.csv", "id,phone,fee\n1,138XYZ1,1.00\n2,138XYZ1,2.00\n3,138XYZ2,5.00\n", "bills.csv", "number,fee\n138XYZ1,3.00\n")
	did(workspace.AddMember(ctx, ann, "ann"))
	did(workspace.Set(ctx, ann, task.Production, workspace.Setting{Home: &home, Warehouse: new(filepath.Join(home, "w.duckdb"))}))
	did(workspace.PlaceKey(ctx, ann, filepath.Join(t.TempDir(), "key")))
	did(workspace.Mark(ctx, ann, workspace.Marking{Columns: []string{"ods.calls.phone"}, As: access.Encrypted}))
	f, err := tasktest.Load(t, kinds.All, calls, "plan.yaml", bills)
	must(t, err)
	v, err := version.Store(ctx, ann, f)
	must(t, err)
	must(t, ann.Write(ctx, "test", func(tx *books.Tx) error {
		tx.Unlogged()
		return version.SetHead(tx, task.Production, f.Name, v, "ann")
	}))
	site, err := workspace.Site(ctx, ann, task.Production, "ann")
	must(t, err)
	run := func(name string) error {
		r := tasktest.NewRun(t, site, f, name)
		r.Site = workspace.Admit(site, r.Dir, r.Scratch)
		return f.Steps[slices.IndexFunc(f.Steps, func(s *spec.Step) bool { return s.Name == name })].Task.Run(ctx, r)
	}
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(home, name))
		must(t, err)
		return string(content)
	}
	ask := func(query string) string {
		var out strings.Builder
		_, err := workspace.Query(ctx, ann, workspace.Question{Environment: task.Production, SQL: query}, &out)
		must(t, err)
		return out.String()
	}

	for _, name := range []string{"load", "model", "send"} {
		must(t, run(name))
	}
	if stored := read("w.duckdb"); strings.Contains(stored, "XYZ") || !strings.Contains(stored, "enc1:") {
		t.Error("the numbers are not stored encrypted")
	}
	expect(read("fees.csv"), "****,3.00")
	expect(ask("from dw.fees order by fee"), "****,3.00\n****,5.00\n")
	expect(fmt.Sprint(run("tie")), "no grant")

	did(workspace.GrantTo(ctx, ann, workspace.Granting{To: []string{"ann"}, Privileges: []string{"sensitive"}, Tables: []string{"ods.calls"}}))
	must(t, run("send"))
	expect(read("fees.csv"), "138XYZ1,3.00")
	expect(ask("select fee from dw.fees where caller = '138XYZ2'"), "5.00")
	must(t, run("tie"))
	for actor, key := range map[string]string{"ann": "138XYZ2", "eve": access.Mask} {
		page, err := breaks.List(ctx, bookstest.As(ann, actor), breaks.Listing{})
		if must(t, err); len(page.Breaks) != 1 || page.Breaks[0].Key != key {
			t.Errorf("%s sees %d breaks: %+v", actor, len(page.Breaks), page.Breaks)
		}
	}
	catalog, err := workspace.Tables(ctx, ann, task.Production, "dw")
	must(t, err)
	expect(catalog.Tables[0].Producer+" "+catalog.Tables[0].Freshness.Latest, "calls.model "+tasktest.Date)
}
