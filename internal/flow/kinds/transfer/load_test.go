package transfer_test

import (
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/digest"
	"github.com/tieout/tieout/internal/flow/task"
	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

func TestLoadAccountsForEveryRecord(t *testing.T) {
	r := withWarehouse(t, "")
	r.Adjust = func(run *task.Run) { run.Partition = "gd" }
	r.Write("in/gd_20261130.csv", "Payments\n\nid;paid;Amount;kind\n1;2026-11-30 08:00:00.25;1.204,50;sale\n2;2026-11-30 09:00;oops;sale\n3;;0,00;sale\n4;;5,00;test\n5;;7,00;\n")
	text := `each: partition, load: {from: "in/{partition}_{date:%Y%m%d}.csv", timezone: Asia/Shanghai, decimal: ",",
    fields: {id: integer, paid: timestamp, amount: decimal(18,2), kind: text}, clean: ["drop when kind = 'test'"], where: amount > 0,
    columns: ["*", {region: ":region"}], into: ods.payments, partition: {day: date, province: partition}, `
	r.Refuse(text+"}", `gd_20261130.csv:5:3: Amount "oops"`)
	for range 2 {
		result := r.Do(text + `max_rejects: 1, rejects: "bad/{partition}.csv"}`)
		r.Equal(result.Summary, "5 read, 2 loaded, 2 filtered, 1 rejected")
	}
	r.Equal(r.query("select columns(*)::text from ods.payments order by id"),
		"1|2026-11-30 00:00:00.25+00|1204.50|sale|north|2026-11-30|gd; 5|NULL|7.00|NULL|north|2026-11-30|gd")
	if listed := r.Read("bad/gd.csv"); !strings.Contains(listed, "in/gd_20261130.csv,5,Amount,") {
		t.Errorf("the rejects are %s", listed)
	}
}

func TestLoadTakesTheFilesOfEarlierTasks(t *testing.T) {
	r := withWarehouse(t, "")
	const text, template = "load: {template: ids, into: ods.t}", "fields: {id: integer}"
	r.Write("a[1].csv", "id\n1\n", "b.csv", "id\n2\n", "copy.csv", "id\n2\n")
	seen := func(name string) task.File { return task.File{Name: name, Digest: digest.Of([]byte(r.Read(name)))} }
	needed := []task.Needed{{Task: "wait", Result: task.Result{Files: []task.File{seen("a[1].csv"), seen("b.csv")}}}, {Task: "keep", Result: task.Result{Files: []task.File{{Name: "b.csv"}}}}}
	r.Adjust = func(run *task.Run) { run.Needed = needed }
	r.Do(text, "templates/ids.yaml", template)
	for _, changed := range []string{"id\n3\n", "id\nx\n"} {
		r.Write("b.csv", changed)
		r.Refuse("load: {fields: {id: integer}, into: ods.t}", "b.csv: it has changed since")
	}
	r.Write("b.csv", "id\n2\n")
	r.Refuse("load: {from: '*.csv', fields: {id: integer}, into: ods.t}", `is a copy of "b.csv"`)
	r.Write("b.csv", "id\n9223372036854775808\n")
	r.Refuse("load: {from: b.csv, fields: {id: integer}, into: ods.t}", "b.csv:2")
	needed = []task.Needed{{Task: "wait", Result: task.Result{Figures: map[string]string{"files": "0"}}}}
	r.Equal(r.Do(text, "templates/ids.yaml", template).Warnings[0], "no files came, so nothing was written")
	r.Equal(r.query("select id from ods.t order by id"), "1; 2")
}

func TestLoadWarnsOfATotal(t *testing.T) {
	r := withWarehouse(t, "")
	r.Write("a.csv", "id,amount\nA,1.50\nTotal,1.50\n")
	const text = "load: {from: a.csv, fields: {id: text, amount: decimal(2)}, into: ods.t, "
	r.Equal(r.Do(text + "}").Warnings[0], "a.csv:3: the last row looks like a total, and was taken as a record; set skip_footer: 1, or check it with trailer:")
	r.Equal(r.Do(text+"skip_footer: 1}").Summary, "1 read, 1 loaded, 0 filtered, 0 rejected")
	r.Refuse(text+"quality: [{unique: amount}]}", "amount")
	r.Equal(r.query("select id from ods.t"), "A")
}

func TestSensitiveColumns(t *testing.T) {
	r := withWarehouse(t, "")
	seal := func(value string) string { return "sealed " + strings.TrimPrefix(value, "sealed ") }
	granted := task.Protection{Seal: seal, Show: func(stored string) (string, error) { return strings.TrimPrefix(stored, "sealed "), nil }}
	masked := task.Protection{Seal: seal, Show: func(string) (string, error) { return "***", nil }}
	protected := map[string]task.Protection{"card": granted}
	r.Guard = &tasktest.Guard{Protected: map[task.Table]map[string]task.Protection{{Connection: task.Warehouse, Schema: "ods", Name: "t"}: protected}}
	r.Write("a.csv", "id,card\n1,4111\n2,\n", "bad.csv", "id,card\n1,41x1\n")
	r.Do("load: {from: a.csv, fields: {id: integer, card: integer}, into: ods.t}")
	r.Refuse("load: {from: bad.csv, fields: {id: integer, card: integer}, into: ods.t}", "bad.csv:2:2: the sensitive column card cannot be read")
	r.Do("sync: {from: ods.t, into: dw.t}")
	r.Equal(r.query("select card from dw.t order by id"), "sealed 4111; NULL")
	exported := func(text string) string {
		r.Helper()
		r.Do("export: {to: out.csv, header: false, " + text + "}")
		return r.Read("out.csv")
	}
	r.Equal(exported("table: ods.t"), "1,4111\n2,\n")
	protected["card"] = masked
	r.Equal(exported("table: ods.t, columns: {c: card, n: length(card)}"), "***,3\n,\n")
	r.Equal(exported("table: ods.t, where: card = 'sealed 4111'"), "")
	r.Refuse("export: {to: out.csv, query: 'select upper(card) as c from ods.t'}", "ods.t.card is stored encrypted")
	protected["card"] = task.Protection{Show: masked.Show}
	r.Equal(exported("query: 'select id, upper(card) as c from ods.t where id = 1'"), "1,***\n")
	r.Equal(exported("query: 'select a.*, b.card from ods.t a join ods.t b on a.id = b.id where a.id = 1'"), "1,***,***\n")
	r.Refuse("export: {to: out.csv, query: 'select upper(card) from ods.t'}", "which of the query's columns are sensitive")
	r.Refuse("sync: {from: ods.t, key: card, to: {hbase: t, family: d, connection: hb}}", "card is part of the key, and is masked")
	const incremental = "sync: {from: {files: a.csv, fields: {id: integer, card: text}}, into: ods.t, key: id, incremental: id}"
	clear(protected)
	r.Do(incremental)
	protected["card"] = masked
	r.Do(incremental)
	r.Equal(r.query("select card from ods.t order by id"), "sealed 4111; NULL")
	protected[task.AllColumns] = masked
	r.Equal(exported("table: ods.t, columns: id"), "***\n***\n")
}
