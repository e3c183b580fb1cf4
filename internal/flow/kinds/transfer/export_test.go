package transfer_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/books"
	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/connect/hbase/hbasetest"
	"github.com/tieout/tieout/internal/flow/kinds/transfer/transfertest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/version"
	"github.com/tieout/tieout/internal/flow/workspace"
)

func TestExportKeepsValues(t *testing.T) {
	r := withWarehouse(t, "")
	r.query(`create table t as select * from (values
		(1, 12345678901234567890.12::decimal(38,2), date '2026-11-30', timestamp '2026-11-30 01:02:03.25', timestamptz '2026-11-30 08:00:00+08', '=1+"1"', '\x00\xFF'::blob, true, 0.1::double),
		(2, -0.5, null, null, null, '', ''::blob, false, 1e300), (3, null, null, null, null, null, null, null, null)) v(id, amount, day, seen, paid, note, raw, ok, x)`)
	r.Do("export: {file: q.sql, to: 'out/t_{date}.csv', checksum: sha256, marker: '*.ok'}", "q.sql", "select * from t where day = :date or day is null order by id desc")
	csv := r.Read("out/t_2026-11-30.csv")
	r.Equal(csv, "id,amount,day,seen,paid,note,raw,ok,x\n3,,,,,,,,\n2,-0.50,,,,\"\",\"\",false,1e+300\n"+
		`1,12345678901234567890.12,2026-11-30,2026-11-30 01:02:03.25,2026-11-30T00:00:00Z,"'=1+""1""",AP8=,true,0.1`+"\n")
	r.Equal(r.Read("out/t_2026-11-30.csv.sha256")+r.Read("out/t_2026-11-30.ok"), fmt.Sprintf("%x  t_2026-11-30.csv\n", sha256.Sum256([]byte(csv))))
	r.Do("export: {table: t, where: 'paid >= :date and id between 1 and 2', columns: [amount, note, raw, ok], to: t.jsonl}")
	r.Equal(r.Read("t.jsonl"), `{"amount":"12345678901234567890.12","note":"=1+\"1\"","raw":"AP8=","ok":true}`+"\n")

	r.Do("sync: {from: t, into: dw.t}")
	r.Equal(r.query("select count(*) from (from t intersect from dw.t)"), "3")
	for _, name := range []string{"t.parquet", "t.xlsx", "t.jsonl.zst", "t.tsv.gz"} {
		r.Do("export: {table: t, to: " + name + "}")
		r.Do("load: {from: " + name + ", fields: {id: integer, amount: decimal(2), day: date, seen: timestamp, paid: {type: timestamp, timezone: UTC}}, into: dw.back}")
		r.Equal(name+r.query("select count(*) from (select id, amount, day, seen, paid from t intersect from dw.back)"), name+"3")
	}

	r.query("create table many as select range as n from range(70000)")
	r.Do("export: {query: 'select n from many order by n desc', to: many.csv, header: no}")
	want := []byte{}
	for n := 69999; n >= 0; n-- {
		want = fmt.Appendln(want, n)
	}
	if r.Read("many.csv") != string(want) {
		t.Error("the pages of a long result are not its rows in order")
	}
}

func TestFailedExportLeavesTheOldFile(t *testing.T) {
	r := newRig(t, "")
	r.exec("create table t (id integer, note text); insert into t values (1, '广东;'), (2, '-1')")
	const text = "export: {connection: shop, engine: sqlite, table: t, to: out/t.csv, marker: .ok, separator: ';', formulas: keep, "
	r.Do(text + "encoding: gbk, rate: 1000000/s}")
	r.Do("export: {connection: shop, engine: sqlite, query: 'select note from t where :date > :region or id = 2', to: q.csv}")
	r.Equal(r.Read("q.csv"), "note\n'-1\n")
	const first = "id;note\n1;\"\xb9\xe3\xb6\xab;\"\n2;-1\n"
	r.Refuse(text+"encoding: latin1}", "a character that latin1 lacks")
	r.Refuse(text+"columns: {n: 1 / (id - 2)}}", "row 2: ")
	r.exec("insert into t values ('x', '')")
	r.Refuse(text+"}", "row 3: the value of id is no integer")
	r.Equal(r.Read("out/t.csv"), first)
	files, err := os.ReadDir(filepath.Join(r.Home, "out"))
	bookstest.Must(t, err)
	r.Equal(fmt.Sprint(files), "[- t.csv - t.csv.ok]")
}

func TestTrialLeavesProductionsFiles(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler()) // a trial that reached it would fail
	t.Cleanup(server.Close)
	r := withWarehouse(t, "bank: "+server.URL+"/drop")
	productionIn := func(home string) {
		_, err := workspace.Set(t.Context(), r.Books, task.Production, workspace.Setting{Home: &home, Connections: &r.Resolver.Connections})
		bookstest.Must(t, err)
	}
	productionIn(r.Home)
	r.Write("a.csv", "id\n1\nx\n", "out/a.csv", "live", "out/a.csv.ok", "live", "bad.csv", "live")
	r.Adjust = func(run *task.Run) { run.Environment = task.Development }
	r.Equal(r.Do("load: {from: a.csv, fields: {id: integer}, max_rejects: 1, rejects: bad.csv, into: ods.a}").Summary,
		"2 read, 1 loaded, 0 filtered, 1 rejected; wrote development-results/bad.csv")
	const export = "export: {table: ods.a, to: out/a.csv, marker: .ok}"
	r.Equal(r.Read(r.Do(export).Files[0].Name)+r.Read("development-results/out/a.csv.ok"), "id\n1\n")
	r.Equal(r.Do("export: {table: ods.a, to: ../out/a.csv}").Files[0].Name, "development-results/__/out/a.csv")
	r.Refuse("export: {table: ods.a, to: a.csv, marker: ../out/a.csv.ok}", "outside development-results")
	for to, want := range map[string]string{
		filepath.Join(r.Home, "out/a.csv"): "out/a.csv", "'" + server.URL + "/a.csv'": "http/" + strings.Replace(server.Listener.Addr().String(), ":", "/", 1) + "/a.csv",
		"{files: ../a.csv, connection: bank}": "bank/__/a.csv",
	} {
		file := r.Do("export: {table: ods.a, marker: .ok, to: " + to + "}").Files[0]
		r.Equal(file.Connection+file.Name+" "+r.Read(file.Name), "development-results/"+want+" id\n1\n")
	}
	r.Equal(r.Read("out/a.csv")+r.Read("out/a.csv.ok")+r.Read("bad.csv"), "livelivelive")

	productionIn(t.TempDir())
	r.Equal(r.Do(export).Files[0].Name, "out/a.csv")
}

func TestTrialLeavesProductionsTables(t *testing.T) {
	g := hbasetest.Start(t)
	r := newRig(t, "hb: "+g.URL+"\ndb: postgres://"+strings.TrimPrefix(g.URL, "http://")+"/shop")
	_, err := workspace.Set(t.Context(), r.Books, task.Production, workspace.Setting{Connections: &r.Resolver.Connections})
	bookstest.Must(t, err)
	r.Write("a.csv", "id\n1\n")
	r.Adjust = func(run *task.Run) { run.Environment = task.Development }
	release := func(text string) {
		f, err := transfertest.Load(t, text)
		bookstest.Must(t, err)
		v, err := version.Store(t.Context(), r.Books, f)
		bookstest.Must(t, err)
		bookstest.Must(t, r.Books.Write(t.Context(), "test", func(tx *books.Tx) error {
			tx.Unlogged()
			return version.SetHead(tx, task.Production, f.Name, v, "ann")
		}))
	}
	const from = "sync: {from: {files: a.csv, fields: {id: integer}}, key: id, "
	const toHBase, toTable = from + "to: {connection: hb, hbase: 'shop:t', family: d}}", from + "connection: db, into: dw.t}"
	r.Do(toHBase)
	for _, text := range []string{toTable, toHBase} {
		release(text)
		r.Refuse(text, "a trial would write production's")
	}
	r.Schemas = map[string]string{"shop": "shop_dev"}
	r.Do(toHBase)
	r.Schemas = nil
	r.Write("own.yaml", "hb: "+hbasetest.Start(t).URL)
	r.Resolver.Connections = filepath.Join(r.Home, "own.yaml")
	r.Do(toHBase)
}

func TestAnUnknownColumnIsNotRetried(t *testing.T) {
	r := withWarehouse(t, "")
	r.exec("create table t (id integer)")
	r.query("create table t (id integer)")
	for _, database := range []string{"", "connection: shop, engine: sqlite, "} {
		for query, final := range map[string]bool{"select idd from t": true, "select nosuch(id) as x from t": true, "select id from u": false} {
			if _, err := r.Try("export: {" + database + "query: '" + query + "', to: a.csv}"); err == nil || errors.As(err, new(task.Final)) != final {
				t.Errorf("%s%s: got %v; want an error of which final is %t", database, query, err, final)
			}
		}
	}
}

func TestFineTimesAreNotCut(t *testing.T) {
	r := withWarehouse(t, "")
	r.query("create table t as select timestamp_ns '2026-11-30 12:00:00.123456789' as seen")
	r.Refuse("export: {table: main.t, to: t.parquet}", "finer than")
	r.Refuse("sync: {from: main.t, into: ods.t}", "would be rounded")
	r.Do("export: {table: main.t, to: t.xlsx}")
	r.Do("sync: {from: {files: t.xlsx, fields: {seen: text}}, to: t.csv}")
	r.Equal(r.Read("t.csv"), "seen\n2026-11-30 12:00:00.123456789\n")
}
