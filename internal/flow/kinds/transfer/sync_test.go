package transfer_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tieout/tieout/internal/books/bookstest"
	"github.com/tieout/tieout/internal/connect/hbase/hbasetest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

// Changes come with ties, late within the overlap, and with no version at all. The source itself is the reference.
func TestIncrementalSyncEqualsItsSource(t *testing.T) {
	g := hbasetest.Start(t)
	r := withWarehouse(t, "hb: {url: "+g.URL+"}")
	r.exec("create table t (id integer primary key, version integer, note text)")
	const from = "sync: {from: {connection: shop, engine: sqlite, table: t}, incremental: {by: version, overlap: 3}, "
	random, clock := rand.New(rand.NewPCG(8, 1)), 10
	for round := range 6 {
		for range 15 {
			var version, note any = clock - random.IntN(4), fmt.Sprint("round ", round)
			if clock += random.IntN(2); random.IntN(15) == 0 {
				version = nil
			}
			if random.IntN(4) == 0 {
				note = []any{nil, ""}[random.IntN(2)]
			}
			r.exec("replace into t values (?, ?, ?)", random.IntN(40), version, note)
		}
		var want string
		bookstest.Must(t, r.shop.QueryRow("select group_concat(id || '|' || coalesce(version, 'NULL') || '|' || coalesce(note, 'NULL'), '; ' order by id) from t").Scan(&want))
		result := r.Do(from + "into: ods.t}")
		r.Equal(r.query("select * from ods.t order by id"), want)
		if total := strings.Count(want, ";") + 1; round == 5 && result.Figures["read"] == fmt.Sprint(total) {
			t.Errorf("all %d rows were read again", total)
		}
		r.Do(from + "to: {connection: hb, hbase: 'shop:t', family: d}}")
		r.Do("sync: {from: {connection: hb, hbase: 'shop:t', family: d, row: id, fields: {id: {type: integer, column: id}, version: integer, note: text}}, into: ods.back}")
		r.Equal(r.query("select * from ods.back order by id"), want)
	}
}

func TestPositionStartsAgain(t *testing.T) {
	r := withWarehouse(t, "")
	began := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	r.Adjust = func(run *task.Run) { run.Began = began }
	r.query(`create table t (id int primary key, seen timestamptz);
		insert into t values (1, '2020-01-01 10:00:00Z'), (2, '2020-01-01 10:55:00Z'), (3, '2020-01-01 11:00:00Z'), (4, '9999-01-01 00:00:00Z')`)
	read := func(more string) string {
		r.Helper()
		result := r.Do("sync: {from: t, into: ods.t, incremental: {by: seen, overlap: 5m}, " + more + "}")
		return fmt.Sprint(result.Figures["read"], " ", result.Figures["position"], " ", len(result.Warnings))
	}
	r.Equal(read("where: id > 1"), "3 2020-01-01 11:00:00 1")
	r.Equal(read(""), "4 2020-01-01 11:00:00 1")
	r.Equal(read(""), "3 2020-01-01 11:00:00 1")
	for _, want := range []string{"4", "3"} {
		for _, partition := range []string{"gd", "js"} {
			r.Adjust = func(run *task.Run) { run.Began, run.Partition = began, partition }
			r.Equal(read("")[:1], want)
		}
	}
	r.query("drop table ods.t")
	r.Equal(read(""), "4 2020-01-01 11:00:00 1")
	r.Refuse("sync: {from: t, into: ods.u, incremental: {by: seen, overlap: 5}}", "an overlap such as 10m")
	r.Refuse("sync: {from: t, into: ods.u, incremental: seen, columns: [seen]}", "as in key: id")
}

func TestManyTables(t *testing.T) {
	r := withWarehouse(t, "")
	r.Schemas = map[string]string{"ods_sales": "dev_sales"}
	r.query(`create schema sales; create schema crm; create table sales.a as select 1 as id; create table crm.a as select 2 as id; create table crm.b as select range as id from range(5)`)
	result := r.Do("sync: {from: {tables: [sales.a, CRM.A, {table: crm.b, into: other.c, where: id > 2}]}, schemas: {crm: people, '*': 'ods_{schema}'}}")
	r.Equal(result.Summary+" "+result.Figures["other.c"], "4 read, 4 written, 0 filtered, 0 rejected 2")
	r.Equal(r.query("select * from dev_sales.a union all from people.a union all from other.c order by 1"), "1; 2; 3; 4")
}

func TestJavaValuesInHBase(t *testing.T) {
	g := hbasetest.Start(t)
	g.Families["t"], g.Rows["t"] = []string{"d"}, map[string]map[string]string{
		"a": {"d:n": "\xff\xfe", "d:m": "\x00\x00\x00\x01\xcf\xc7", "d:t": "\x00\x00\x00\x00\x00\x00\x03\xe9", "d:x": "\x3f\xf8\x00\x00\x00\x00\x00\x00"},
		"b": {"d:m": "\xff\xff\xff\xfe\x07"}, "c": {"d:n": "123"},
	}
	r := newRig(t, "hb: {url: "+g.URL+"}")
	const text = `sync: {to: t.csv, from: {connection: hb, hbase: t, family: d, row: id, fields: {
    n: {type: integer, stored: short}, m: {type: decimal(9,2), stored: bigdecimal}, t: {type: instant, stored: long}, x: {type: float, stored: double}}`
	r.Do(text + ", stop: c}}")
	r.Equal(r.Read("t.csv"), "id,n,m,t,x\na,-2,-1234.50,1970-01-01T00:00:01.001Z,1.5\nb,,700.00,,\n")
	r.Refuse(text+"}}", `in the row "c", the 3 bytes of n cannot be read as integer`)
	r.Guard = &tasktest.Guard{Protected: map[task.Table]map[string]task.Protection{{Connection: "hb", Schema: "default", Name: "t"}: {"id": hidden}}}
	r.Refuse(text+"}}", "in row 3 of the scan, the 3 bytes")
}

func TestSyncToKafka(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "rows"))
	bookstest.Must(t, err)
	t.Cleanup(cluster.Close)
	r := newRig(t, "bus: {url: 'kafka://"+cluster.ListenAddrs()[0]+"'}")
	r.Write("a.csv", "id,amount\n1,2.5\n")
	r.Do("sync: {from: {files: a.csv, fields: {id: integer, amount: decimal(2)}}, key: id, to: {connection: bus, kafka: rows}}")
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("rows"))
	bookstest.Must(t, err)
	defer client.Close()
	record := client.PollRecords(t.Context(), 1).Records()[0]
	r.Equal(string(record.Key)+string(record.Value), `{"id":1}{"id":1,"amount":"2.50"}`)
}

var hidden = task.Protection{Show: func(string) (string, error) { return "****", nil }}

func TestMaskedColumnIsNoKeyAndDrawsAWarning(t *testing.T) {
	r := withWarehouse(t, "")
	r.exec("create table t (phone text, fee integer); insert into t values ('138', 1)")
	r.Guard = &tasktest.Guard{Protected: map[task.Table]map[string]task.Protection{{Connection: "shop", Schema: "main", Name: "t"}: {"phone": hidden}}}
	const from = "connection: shop, engine: sqlite, table: t"
	r.Refuse("sync: {from: {"+from+"}, into: ods.t, key: PHONE}", "phone is part of the key, and is masked")
	r.Refuse("sync: {from: {"+from+"}, into: ods.t, columns: {who: lower(phone)}, key: [day, who], partition: {day: date}}", "who is part of the key, and is masked")
	r.Adjust = func(run *task.Run) { run.Principal = "li" }
	r.Equal(fmt.Sprint(r.Do("export: {"+from+", to: t.csv}").Warnings), "[the values of phone are masked for file t.csv, since li lacks the grant sensitive on a table where they are marked]")
	r.Equal(fmt.Sprint(r.Do("export: {"+from+", columns: fee, to: t.csv}").Warnings), "[]")
}

func TestARowAheadHidesNoChanges(t *testing.T) {
	r := withWarehouse(t, "")
	r.Adjust = func(run *task.Run) { run.Began = time.Date(2030, 1, 2, 11, 0, 0, 0, time.UTC) }
	for kind, c := range map[string]struct{ ahead, position string }{
		"timestamptz": {"2030-01-02 11:50:00Z", "2030-01-02 11:00:00"}, "timestamp": {"2030-01-02 20:00:00", "2030-01-01 23:00:00"}, "date": {"2030-01-03", "2030-01-01"},
	} {
		r.query("create or replace table t (id int primary key, seen " + kind + "); insert into t values (1, '" + c.ahead + "')")
		text := "sync: {from: t, incremental: seen, into: ods.by_" + kind + "}"
		r.Equal(r.Do(text).Figures["position"], c.position)
		r.query("insert into t values (2, '" + c.position + "')")
		r.Do(text)
		r.Equal(r.query("select id from ods.by_"+kind+" order by id"), "1; 2")
	}
}

func TestStoredTextIsNotRounded(t *testing.T) {
	g := hbasetest.Start(t)
	g.Families["t"], g.Rows["t"] = []string{"d"}, map[string]map[string]string{"a": {"d:m": "1.234567890123456789012E+19", "d:t": "2026-11-30 12:00:00.1234567"}}
	r := newRig(t, "hb: {url: "+g.URL+"}")
	const text = "sync: {to: t.csv, from: {connection: hb, hbase: t, family: d, fields: {%s}}}"
	r.Do(fmt.Sprintf(text, "m: decimal(2)"))
	r.Equal(r.Read("t.csv"), "m\n12345678901234567890.12\n")
	r.Refuse(fmt.Sprintf(text, "t: timestamp"), "cannot be read as timestamp")
}
