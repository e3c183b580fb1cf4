package enginetest

import (
	"encoding/hex"
	"errors"
	"strings"

	"github.com/tieout/tieout/internal/flow/task"
)

func testSQL(r *rig) {
	r.must(r.put(r.on(1, "gd"), r.parted("payments"), paid, "1|12345678901234567890.10", "2|0.20"))
	r.must(r.put(r.on(2, "gd"), r.parted("payments"), paid, "3|5.00"))
	const balance = `-- it reads its own earlier dates
with today as (select sum(amount) as total from dw.payments where day = :date and province = :partition)
select total, :note as note, :partition as province, :note as again from today; -- the end`
	const keys = "file: sql/daily.sql\ninto: dw.daily\npartition: {day: date, province: partition}"
	for range 2 {
		for day := 1; day <= 2; day++ {
			run := r.on(day, "gd")
			if r.must(r.run(run, "sql", keys, "sql/daily.sql", balance)); run.Result.Figures["rows"] != "1" || !strings.Contains(run.Result.Summary, "1 row into") {
				r.Errorf("the result is %+v", run.Result)
			}
		}
	}
	r.holds("daily", "day, total, note", `2026-11-01|12345678901234567890.30|it's'); drop table x; --\`, `2026-11-02|5.00|it's'); drop table x; --\`)
	r.must(r.run(r.on(1, "a longer name"), "sql", keys, "sql/daily.sql", balance))
	r.must(r.run(r.on(1, "GD"), "sql", keys, "sql/daily.sql", balance))
	r.refused(r.run(r.on(1, "gd"), "sql", keys, "sql/daily.sql", "select :partition as twice, id as twice from dw.payments"), "daily.sql:1", "twice")
	r.must(r.run(r.on(3, "gd"), "sql", keys, "sql/daily.sql", "select sum(total) as total from dw.daily where day < :date"))
	r.holds("daily", "max(total)", "12345678901234567895.30")

	r.refused(r.run(r.on(1, "gd"), "sql", "query: select day, amount from dw.payments\ninto: dw.copy\npartition: {day: date}"), "does not hold 1 of the 3 rows", "2026-11-02")
	for range 2 {
		r.must(r.run(r.on(1, "gd"), "sql", "query: select id, province, amount from dw.payments where id > 1\ninto: dw.latest\nkey: id, province"))
	}
	r.holds("latest", "id", "2", "3")
	r.must(r.run(r.on(1, "gd"), "sql", "query: select id, id + 1 as id_1 from dw.payments where day = :date\ninto: dw.latest"))
	r.holds("latest", "id_1", "2", "3")
	r.tables("daily", "latest", "payments")
}

func testPlaces(r *rig) {
	r.must(r.put(r.on(1, "gd"), r.parted("payments"), paid, "1|1.00"))
	r.refused(r.run(r.on(1, "gd"), "sql", "file: q.sql\ninto: dw.x", "q.sql", "/* 广东\n */ select id,\n  :date as d,   '广', /* x */ amout\nfrom dw.payments"), "q.sql:3:30: ", "amout")
	r.refused(r.run(r.on(1, "gd"), "sql", "query: |\n  select id\n  from dw.payments join dw.nothing using (id)\ninto: dw.x"), "flow.yaml:12:", "nothing")
	r.refused(r.run(r.on(1, "gd"), "quality", "table: dw.payments\nrules:\n- not_null: id\n- check: id > 0 and amout > 0"), "flow.yaml:13:27: ", "amout")
	r.refused(r.run(r.on(1, "gd"), "quality", "table: dw.payments\nrules:\n- not_null: amout"), "flow.yaml:12:19: ", `did you mean "amount"`)
	r.refused(r.run(r.on(1, "gd"), "quality", "table: dw.nothing\nrules: [rows: 1]"), "there is no table")
	for query, final := range map[string]bool{"select amout from dw.payments": true, "select nosuch(id) as x from dw.payments": true, "select id from dw.nothing": false, "select id from nowhere.nothing": false} {
		if err := r.run(r.on(1, "gd"), "sql", "query: "+query+"\ninto: dw.x"); err == nil || errors.As(err, new(task.Final)) != final {
			r.Errorf("%s: got %v; want an error of which final is %t", query, err, final)
		}
	}
}

func seal(value string) string { return "enc:" + hex.EncodeToString([]byte(value)) }

func testSealed(r *rig) {
	r.must(r.put(r.on(1, ""), r.whole("people"), "id:integer phone:integer name", "1|138|Li", "2|138|li", "3|null|广 \"x\"\n"))
	r.guard.Protected = map[task.Table]map[string]task.Protection{r.table("safe"): {"phone": {Seal: seal}, "name": {Seal: seal}}}
	for range 2 {
		r.must(r.run(r.on(1, "gd"), "sql", "query: select id, phone, name from dw.people\ninto: dw.safe"))
	}
	r.holds("safe", "id, phone, name", "1|"+seal("138")+"|"+seal("Li"), "2|"+seal("138")+"|"+seal("li"), "3|null|"+seal("广 \"x\"\n"))
	r.refused(r.run(r.on(1, "gd"), "quality", "table: dw.safe\nrules: [pattern: {column: phone, regex: '1.*'}]"), "stored encrypted")
	r.must(r.run(r.on(1, "gd"), "sql", "query: select phone, count(*) as n from dw.safe group by phone\ninto: dw.derived"))
	r.guard.Protected[r.table("derived")] = map[string]task.Protection{"phone": {Sealed: true}, "n": {Sealed: true}}
	r.refused(r.run(r.on(1, "gd"), "quality", "table: dw.derived\nrules: [range: {column: phone, min: a}]"), "stored encrypted")
	for _, c := range [][2]string{
		{"sql", "query: select max(phone) as p from dw.derived\ninto: dw.wrong"},
		{"quality", "table: dw.safe\nrules: [sql: {query: \"select id from dw.safe where phone like '1%'\"}]"},
		{"quality", "table: dw.safe\nrules: [{not_null: id, where: \"phone = '138'\"}]"},
	} {
		r.refused(r.run(r.on(1, "gd"), c[0], c[1]), "phone is stored encrypted")
	}
	r.must(r.run(r.on(1, "gd"), "quality", "table: dw.derived\nrules: [{not_null: phone, where: n > 1}]"))
	r.must(r.run(r.on(1, "gd"), "quality", "table: dw.derived\nrules: [range: {column: n, min: 1}, reference: {column: phone, table: dw.safe}]"))
}
