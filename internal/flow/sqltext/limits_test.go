package sqltext_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/flow/sqltext"
	"github.com/tieout/tieout/internal/flow/sqltext/sqltest"
)

func numbered(n int, format, between string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("#", fmt.Sprint(i+1), "@", fmt.Sprint(i)).Replace(format)
	}
	return strings.Join(parts, between)
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct{ text, refusal string }{
		"wide":       {text: "with x as (select " + numbered(1000, "c#", ", ") + " from dw.a) select " + numbered(1000, "c#", ", ") + " from x"},
		"unions":     {text: numbered(300, "select id from dw.t#", " union all ")},
		"joins":      {text: "select t0.id from dw.t0 " + numbered(60, "join dw.t# on t#.id = t@.id", " ")},
		"commons":    {text: "with t0 as (select id from dw.a), " + numbered(300, "t# as (select id from t@)", ", ") + " select id from t300"},
		"list":       {text: "select id from dw.a where id in (" + numbered(5000, "#", ",") + ")"},
		"subqueries": {text: strings.Repeat("select id from (", 40) + "select id from dw.a" + strings.Repeat(") x", 40)},
		"calls":      {text: "select " + strings.Repeat("abs((", 45) + "id" + strings.Repeat("))", 45) + " from dw.a"},
		"size":       {"select '" + strings.Repeat("x", 1<<20) + "'", "longer than 1 MiB"},
		"brackets":   {"select " + strings.Repeat("(", 101) + "1" + strings.Repeat(")", 101), "more than 100 deep"},
		"words":      {"select 1" + strings.Repeat("+1", 50_001), "more than 50000 words"},
		"doubling":   {"with t0 as (select id from dw.a), " + numbered(40, "t# as (select * from t@ a, t@ b)", ", ") + " select 1 from t40", "too intricate"},
		"tables":     {"select 1 from a" + strings.Repeat(", a", 20_000), "split it into several tasks"},
		"encoding":   {"select '\xff'", "UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, d := range dialects {
				if _, err := parse(t, d, c.text); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
					t.Errorf("%s: got %v, want %q", d, err, c.refusal)
				}
			}
		})
	}
}

// PostgreSQL's parser is C in this process, where to run out of stack would end the program.
func TestTheLongestChainIsSurvived(t *testing.T) {
	if _, err := parse(t, sqltext.Postgres, "select 1"+strings.Repeat("+1", 49_990)); err == nil || !strings.Contains(err.Error(), "too deeply") {
		t.Errorf("got %v", err)
	}
}

// FuzzParse holds that any text gets a fault with a place, or is rendered as text that reads the same tables.
func FuzzParse(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		for _, c := range sqltest.Cases(f, file) {
			f.Add(c.SQL)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, d := range dialects {
			if *fuzzed != "" && *fuzzed != string(d) {
				continue
			}
			q, err := parse(t, d, text)
			if err != nil {
				if faults := fault.In(err); len(faults) != 1 || faults[0].Line == 0 || faults[0].Mend == "" {
					t.Fatalf("%s: %#v", d, err)
				}
				continue
			}
			sent, values := q.Render(nil)
			if len(values) > 0 {
				continue
			}
			again, err := parse(t, d, sent)
			if err != nil || !reflect.DeepEqual(tablesOf(q), tablesOf(again)) {
				t.Fatalf("%s: %q is sent as %q: %v", d, text, sent, err)
			}
		}
	})
}

func tablesOf(q *sqltext.Query) map[string]bool {
	tables := map[string]bool{}
	for _, use := range q.Reads {
		tables[use.Table.String()] = true
	}
	return tables
}

func BenchmarkParse(b *testing.B) {
	const text = `with paid as (select p.day, p.province, p.customer, sum(p.amount) as amount from ods.payments p where p.day = :date group by 1, 2, 3)
		select paid.day, paid.province, c.segment, count(*) as customers, sum(case when paid.amount > 100 then paid.amount else 0 end) as large
		from paid left join dim.customers c on c.id = paid.customer
		where not exists (select 1 from ods.refunds r where r.customer = paid.customer and r.day = :date) group by 1, 2, 3`
	for _, d := range dialects {
		b.Run(string(d), func(b *testing.B) {
			for b.Loop() {
				if _, err := parse(b, d, text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
