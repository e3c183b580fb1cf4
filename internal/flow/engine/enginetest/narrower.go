package enginetest

import (
	"fmt"
	"strings"

	"github.com/tieout/tieout/internal/flow/sqltext"
)

// testNarrower offers each column a value that it keeps, and one that it would change.
func testNarrower(r *rig) {
	type offer struct{ column, kind, kept, lost string }
	const noon = "2026-11-30 12:00:00"
	seconds, millis, micros, single, double := "timestamp(0)", "timestamp(3)", "timestamp", "real", "double precision"
	var offers []offer
	switch r.Dialect {
	case sqltext.MySQL:
		seconds, millis, micros, single = "datetime", "datetime(3)", "datetime(6)", "float"
		offers = []offer{{"time", "time", "12:00:00", "12:00:00.5"}, {"timestamp null", "instant", "2026-11-30T12:00:00Z", "2026-11-30T12:00:00.5Z"}, {"double(10,2)", "float", "1.15", "1.125"}}
	case sqltext.DuckDB:
		offers = []offer{{double, "text", "1234567890123456", "12345678901234567"}}
	case sqltext.Postgres:
		r.must(r.put(r.on(1, ""), r.whole("first"), "id", "1"))
		r.exec("create domain %.money as numeric(10,2)")
		offers = []offer{
			{"time(0)", "time", "12:00:00", "12:00:00.5"}, {"timestamptz(0)", "instant", "2026-11-30T12:00:00Z", "2026-11-30T12:00:00.5Z"},
			{"numeric(5,-2)", "integer", "100", "149"}, {"%.money", "text", "1.25", "1.125"},
		}
	}
	r.must(r.put(r.on(1, ""), r.whole("first"), "id", "1"))
	for i, o := range append(offers, []offer{
		{seconds, "timestamp", noon, noon + ".5"}, {millis, "timestamp", noon + ".125", noon + ".1251"}, {micros, "timestamp", noon + ".123456", noon + ".1234567"},
		{seconds, "instant", "2026-11-30T12:00:00Z", "2026-11-30T12:00:00.5Z"}, {seconds, "text", noon + ".000", noon + ".001"}, {micros, "text", noon, noon + "+08:00"},
		{"date", "timestamp", "null", noon}, {"date", "text", "2026-11-30 00:00:00", "2026-11-30 00:00:01"}, {"date", "text", "2026-11-30", noon}, {"time", "text", "12:00:00", noon},
		{single, "float", "0.1", "0.123456789"}, {single, "float", "0.10000000149011612", "16777217"}, {single, "integer", "16777216", "-16777217"}, {single, "text", "1.5", "1234567.89"},
		{double, "integer", "-9007199254740992", "9007199254740993"}, {double, "text", "0.30000000000000004", "9007199254740993"}, {double, "decimal2", "null", "0.10"},
		{micros, "text", noon, noon + " Asia/Shanghai"}, {"decimal(38,2)", "text", "123456789012345678901234567890.50", "1e-3"},
		{"decimal(10,2)", "float", "null", "0.125"}, {"bigint", "float", "null", "0.5"}, {"bigint", "text", "7", "7.00000000000000000000000000000000001"},
	}...) {
		name := fmt.Sprint("n", i)
		r.exec("create table %." + name + " (v " + o.column + ", day date, province varchar(9))")
		r.must(r.put(r.on(1, "gd"), r.parted(name), "v:"+o.kind, o.kept))
		if err := r.put(r.on(2, "gd"), r.parted(name), "v:"+o.kind, o.lost); err == nil || !strings.Contains(err.Error(), `the column "v"`) {
			r.Errorf("the %s %s in a column of %s: got %v; want a refusal", o.kind, o.lost, o.column, err)
		}
	}
	queries := map[string]string{seconds: "cast('" + noon + ".5' as " + micros + ")", "decimal(10,2)[]": "array[1.125]"}
	if r.Dialect == sqltext.MySQL {
		delete(queries, "decimal(10,2)[]")
		queries["text"] = "cast(1234.567 as float)"
	}
	for column, value := range queries {
		r.exec("create table %.q (v " + column + ")")
		r.refused(r.run(r.on(1, "gd"), "sql", "query: select "+value+" as v\ninto: dw.q\npartition: {day: date}"), "flow.yaml:", "would be rounded", "cast or round")
		r.exec("drop table %.q")
	}
}
