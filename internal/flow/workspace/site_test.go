package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func TestDefaultsKeepTheEnvironmentsApart(t *testing.T) {
	o := newOffice(t)
	development, production := o.site(task.Development, "anybody"), o.site(task.Production, "anybody")
	here, _ := os.Getwd()
	equal(t, production.Home, here)
	equal(t, production.Books.Workspace+" "+development.Books.Workspace, "default default.development")
	files := map[string]bool{development.WarehouseFile: true, production.WarehouseFile: true}
	for _, o.Workspace = range []string{"Default", "../default", "default"} {
		files[o.site(task.Production, "ann").WarehouseFile] = true
	}
	equal(t, len(files), 4)
	must(t, production.Guard.Check(t.Context(), task.Footprint{Writes: []task.Use{{Thing: task.Thing{Table: table("dw.a")}}}}))
	refused(t, production.Guard.Check(t.Context(), task.Footprint{Command: true}), "--commands")
	o.set(task.Production, Setting{Commands: new(true)})
	must(t, o.site(task.Production, "ann").Guard.Check(t.Context(), task.Footprint{Command: true}))
	equal(t, o.site(task.Development, "ann").Commands, false)
	refused(t, failure(AddMember(t.Context(), development.Books, "eve")), "only holds the results of development")
}

func TestDevelopmentLosesTheConnectionsOnceProductionHasItsOwn(t *testing.T) {
	o, dir := newOffice(t), t.TempDir()
	tasktest.Write(t, dir, "live.yaml", "shop: {url: 'postgres://live.invalid/shop', password: '${SHOP_PASSWORD}'}", "trial.yaml", "shop: postgres://trial.invalid/shop")
	t.Setenv("TIEOUT_CONNECTION_SHOP", "postgres://ambient.invalid/shop")
	t.Setenv("SHOP_PASSWORD", "p")
	host := func(e task.Environment) string {
		c, err := o.site(e, "ann").Resolver.Connection("shop")
		if err != nil {
			return "none"
		}
		return c.URL.Host
	}
	equal(t, host(task.Development), "ambient.invalid")
	o.set(task.Production, Setting{Connections: new(filepath.Join(dir, "live.yaml"))})
	equal(t, host(task.Production)+" "+host(task.Development), "live.invalid none")
	resolver := o.site(task.Development, "ann").Resolver
	refused(t, failure(resolver.Secret("SHOP_PASSWORD")), "--secrets")
	refused(t, failure(resolver.Path(filepath.Join(dir, "live.yaml"), false)), "a connections file")
	o.set(task.Development, Setting{Connections: new(filepath.Join(dir, "trial.yaml")), Secrets: &[]string{"SHOP_*"}})
	equal(t, host(task.Development), "trial.invalid")
	must(t, failure(o.site(task.Development, "ann").Resolver.Secret("SHOP_PASSWORD")))
}

func TestAHomeConfinesFlows(t *testing.T) {
	o, outside := newOffice(t), t.TempDir()
	books, err := o.Folder()
	must(t, err)
	home := folder(t, filepath.Join(t.TempDir(), "home"))
	in := func(path string) string { return *home + "/" + path }
	must(t, errors.Join(os.Symlink(outside, in("link")), os.Symlink(books, in("books"))))
	o.set(task.Production, Setting{Home: home, Warehouse: new(in("own.duckdb"))})
	o.did(PlaceKey(t.Context(), o.Session, in("key")))
	theirs := o.Session
	theirs.Workspace = "other"
	o.did(Set(t.Context(), theirs, task.Production, Setting{Home: folder(t, in("theirs")), Warehouse: new(in("their.duckdb"))}))

	site := o.site(task.Production, "ann")
	must(t, failure(site.Resolver.Path(in("out/new.csv"), true)))
	for path, why := range map[string]string{
		"../a.csv": "outside", "../home2/a.csv": "outside", "link/a.csv": "outside", "books/books.db": "books", "key": "key",
		"own.duckdb": "warehouse", "own.duckdb.wal": "warehouse", "their.duckdb.owner/socket": "warehouse", "theirs/a.csv": "another workspace",
	} {
		refused(t, failure(site.Resolver.Path(in(path), false)), why)
	}
	must(t, failure(site.Resolver.PathFor(&connect.Connection{Name: task.Warehouse}, site.WarehouseFile)))
	refused(t, failure(o.site(task.Development, "ann").Resolver.Path(outside, false)), "outside")

	t.Chdir(in("theirs"))
	refused(t, failure(o.site(task.Development, "ann").Resolver.Path("a.csv", false)), "another workspace")

	attempt := Admit(site, outside+"/version", outside+"/scratch").Resolver
	must(t, errors.Join(failure(attempt.Path(outside+"/version/plan.yaml", false)), failure(attempt.Path(outside+"/scratch/a", true))))
	refused(t, failure(attempt.Path(outside+"/version/plan.yaml", true)), "outside")
	refused(t, failure(site.Resolver.Path(outside+"/scratch/a", true)), "outside")
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	o, dir := newOffice(t), t.TempDir()
	own, _ := o.Folder()
	o.set(task.Development, Setting{Warehouse: new(dir + "/w.duckdb"), Slots: new(1)})
	for words, s := range map[string]Setting{
		"no such folder": {Home: new(dir + "/none")}, "no such connections": {Connections: new(dir)}, "own folder": {Warehouse: new(own + "/w.duckdb")},
		"warehouse of development": {Warehouse: new(dir + "/./w.duckdb")}, "cannot be reserved": {Slots: new(2), Reserved: new(2)},
		"-1 slots": {Slots: new(-1)}, "would both be": {Schemas: map[string]string{"a": "x", "b": "X"}},
	} {
		refused(t, failure(Set(t.Context(), o.Session, task.Production, s)), words)
	}
	equal(t, o.did(Set(t.Context(), o.Session, task.Development, Setting{Slots: new(1)})).Changed, false)
	must(t, o.Read(t.Context(), "test", func(tx *books.Tx) error {
		for e, want := range map[task.Environment]Capacity{task.Development: {1, 0}, task.Production: {8, 2}} {
			got, err := CapacityOf(tx, e)
			must(t, err)
			equal(t, got, want)
		}
		return nil
	}))
}
