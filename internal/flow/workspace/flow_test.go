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
  ours: {from: {connection: warehouse, query: "select caller, fee from dw.fees order by fee"}, fields: {caller: text, fee: decimal(2)}, amount: fee}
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
	for _, c := range [][2]string{
		{"sql: {query: 'select max(caller) as c from dw.fees', into: dw.x}", "caller is stored encrypted"},
		{"sync: {from: {table: ods.calls}, into: dw.x, where: \"phone like '1%'\"}", "phone is stored encrypted"},
		{"sync: {from: {table: ods.calls}, into: dw.x, where: phone is not null}", "<nil>"},
		{"sync: {from: {query: 'select left(phone, 3) as p from ods.calls'}, into: dw.x}", "phone is stored encrypted"},
		{"sql: {query: 'select id from ods.calls where fee > cast(:least as decimal)', into: dw.x}", "the value of :least"},
		{"sql: {query: 'select * exclude (fee) from dw.x', into: dw.x}", "<nil>"},
	} {
		other, err := tasktest.Load(t, kinds.All, "flow: other\nparams: {least: '1,5'}\ntasks: {t: {"+c[0]+"}}")
		must(t, err)
		r := tasktest.NewRun(t, site, other, "t")
		r.Params = map[string]string{"least": "1,5"}
		expect(fmt.Sprint(other.Steps[0].Task.Run(ctx, r)), c[1])
	}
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

// rig runs the tasks of a flow in production, for ann, who may not see the phones of ods.calls.
type rig struct {
	*testing.T
	ann  books.Session
	home string
	flow *spec.Flow
}

func newRig(t *testing.T, memory int64, flow string, files ...string) *rig {
	r, ctx, must := &rig{T: t, ann: bookstest.New(t), home: t.TempDir()}, t.Context(), bookstest.Must
	tasktest.Write(t, r.home, "calls.csv", "id,phone\n1,138XYZ1\n", "bills.csv", "number\n7\n")
	_, err := workspace.AddMember(ctx, r.ann, "ann")
	must(t, err)
	_, err = workspace.Set(ctx, r.ann, task.Production, workspace.Setting{Home: &r.home, Memory: &memory})
	must(t, err)
	_, err = workspace.Mark(ctx, r.ann, workspace.Marking{Columns: []string{"ods.calls.phone"}, As: access.Masked})
	must(t, err)
	r.flow, err = tasktest.Load(t, kinds.All, flow, files...)
	must(t, err)
	v, err := version.Store(ctx, r.ann, r.flow)
	must(t, err)
	must(t, r.ann.Write(ctx, "test", func(tx *books.Tx) error {
		tx.Unlogged()
		return version.SetHead(tx, task.Production, r.flow.Name, v, "ann")
	}))
	return r
}

func (r *rig) run(name string) error {
	site, err := workspace.Site(r.Context(), r.ann, task.Production, "ann")
	bookstest.Must(r, err)
	run := tasktest.NewRun(r.T, site, r.flow, name)
	run.Site = workspace.Admit(site, run.Dir, run.Scratch)
	return r.flow.Steps[slices.IndexFunc(r.flow.Steps, func(s *spec.Step) bool { return s.Name == name })].Task.Run(r.Context(), run)
}

func TestASecondColumnOfOneNameKeepsItsMask(t *testing.T) {
	const twice = "select * from ods.calls a join ods.calls b using (id)"
	plan := func(name, query, field string) string {
		return fmt.Sprintf("name: %s\nsides:\n  ours: {from: {connection: warehouse, query: %q}, fields: {%s: text}}\n"+
			"  theirs: {from: bills.csv, fields: {number: text}}\nmatch: [where: [ours.%[3]s = theirs.number]]\n", name, query+" order by 1", field)
	}
	r := newRig(t, 0, strings.ReplaceAll(`flow: twice
tasks:
  load: {load: {from: calls.csv, fields: {id: text, phone: text}, into: ods.calls}}
  star: {sql: {query: "select * exclude (phone) from (TWICE)", into: dw.star}}
  renamed: {sql: {query: "select phone_1 as tel from (TWICE)", into: dw.renamed}}
  sent: {export: {query: "TWICE", to: sent.csv}}
  alone: {export: {query: "select * exclude (phone) from (TWICE)", to: alone.csv}}
  copied: {sync: {from: {query: "TWICE"}, into: dw.copied}}
  numbered: {reconcile: numbered.yaml}
  shadowed: {reconcile: shadowed.yaml}
`, "TWICE", twice), "numbered.yaml", plan("numbered", twice, "phone_1"), "shadowed.yaml", plan("shadowed", "select *, id as phone from ods.calls", "phone"))
	for _, name := range []string{"load", "star", "renamed", "sent"} {
		bookstest.Must(t, r.run(name))
	}
	for name, want := range map[string]string{"alone": "which of the query's columns are sensitive", "copied": `may be a second "phone"`} {
		if err := r.run(name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	var shown strings.Builder
	_, err := workspace.Query(t.Context(), r.ann, workspace.Question{Environment: task.Production, SQL: "select phone_1, tel from dw.star, dw.renamed"}, &shown)
	bookstest.Must(t, err)
	sent, err := os.ReadFile(filepath.Join(r.home, "sent.csv"))
	if bookstest.Must(t, err); !strings.Contains(shown.String(), "****,****") || !strings.Contains(string(sent), "1,****,****") {
		t.Errorf("the tables show %q, and the export %q", &shown, sent)
	}
	for _, name := range []string{"numbered", "shadowed"} {
		if may, err := access.MayHaveFiles(t.Context(), r.ann, name); may || err != nil {
			t.Errorf("the plan %s is not masked: %v", name, err)
		}
	}
}

func TestTheWorkspaceBoundsItsWarehouse(t *testing.T) {
	r := newRig(t, 64<<20, `flow: large
tasks:
  gather: {memory: 4GiB, sql: {query: "select len(list(n)) as n from range(20000000) t(n)", into: dw.n}}
`)
	if said := fmt.Sprint(r.run("gather")); !strings.Contains(said, "/64.0 MiB") || !strings.Contains(said, "workspace set --memory") {
		t.Error(said)
	}
}
