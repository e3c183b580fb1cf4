package query

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/flow/task/tasktest"
)

const start = "flow: f\npartitions: [gd]\ntasks:\n  t:\n"

func TestFaultsHaveTheirPlaces(t *testing.T) {
	const server = "connection: shop, engine: PostgreSQL, "
	for keys, want := range map[string]string{
		`select 1`:                                                      "flow.yaml:5:10: sql needs a query, and a table",
		`{into: dw.x}`:                                                  `lacks the key "file"`,
		`{` + server + `query: select 1}`:                               `lacks the key "into"`,
		`{file: none.sql, into: dw.x}`:                                  `flow.yaml:5:17: cannot read "none.sql"`,
		`{file: ../up.sql, into: dw.x}`:                                 "outside the flow's folder",
		`{file: bad.sql, query: x, into: dw.x}`:                         "both here and in a file",
		`{connection: shop, query: select 1, into: dw.x}`:               "add engine:",
		`{engine: mysql, query: select 1, into: dw.x}`:                  "name the server with connection:",
		`{` + server + `file: bad.sql, into: dw.x}`:                     "bad.sql:2:6: syntax error",
		`{` + server + `query: "select :nope", into: dw.x}`:             `flow.yaml:5:64: the flow has no parameter "nope"`,
		`{` + server + `query: delete from x, into: dw.x}`:              "flow.yaml:5:56: ",
		`{` + server + `query: select 1, into: "x; drop"}`:              "is not the name of a table",
		`{` + server + `query: select 1, into: dw.tieout_marks}`:        "Tieout's own",
		`{` + server + `query: select 1, into: x, partition: {p: dat}}`: `did you mean "date"`,
		`{` + server + `query: select 1, into: x, partition: day}`:      "partition: {day: date}",
		`{` + server + `query: select :partition, into: dw.x}`:          "add each: partition",
	} {
		if _, err := tasktest.Load(t, Kinds, start+"    sql: "+keys, "bad.sql", "\ufeffselect 1\r\nfrom where x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", keys, err, want)
		}
	}
}

func TestFootprint(t *testing.T) {
	f, err := tasktest.Load(t, Kinds, start+`    each: partition
    sql:
      connection: Shop
      engine: postgres
      file: daily.sql
      into: DW.Daily
      partition: {Day: date}
      quality:
      - reference: {column: id, table: dim.accounts}
      - check: id not in (select id from dim.barred)
      - total: {column: total, connection: warehouse, table: ods.sums}
      - sql: odd.sql`,
		"daily.sql", "select p.id, p.amount + d.total as total from ods.payments p join dw.daily d using (id) where p.day = :date", "odd.sql", "select * from dim.odd")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	footprint := f.Steps[0].Footprint
	for _, u := range footprint.Reads {
		got = append(got, u.Table.String())
	}
	got = append(got, fmt.Sprint("=> ", footprint.Writes[0].Table, footprint.Writes[0].Partition))
	for _, d := range footprint.Derivations {
		got = append(got, fmt.Sprint(d.To.Thing.Table.Name, ".", d.To.Name, "<", len(d.From)))
	}
	for _, l := range footprint.Lints {
		got = append(got, l.Rule)
	}
	const want = "shop:ods.payments shop:dw.daily shop:dim.accounts shop:dim.barred ods.sums shop:dim.odd => shop:dw.daily [day] " +
		"daily.id<1 daily.total<2 daily.day<0 partitions_overwrite reads_own_rows [daily.sql flow.yaml odd.sql]"
	if got := fmt.Sprint(strings.Join(got, " "), " ", f.Files); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
