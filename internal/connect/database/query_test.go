package database

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/connect"
	"github.com/tieout/tieout/internal/format"
	"github.com/tieout/tieout/internal/format/formattest"
)

func TestBinding(t *testing.T) {
	for _, c := range []struct {
		dialect    *dialect
		text, want string
	}{
		{postgres, "select a::text, ':x', $q$ :x $q$, e'\\' :x' /* :x */ from t where d = :date and s = :s order by 1; -- end",
			"select a::text, ':x', $q$ :x $q$, e'\\' :x' /* :x */ from t where d = cast($1 as date) and s = $2 order by 1[2026-01-31 it's]"},
		{mysql, "SELECT 'a\\' :x', `:x`, @a := :s # :x\nORDER\nBY 1", "SELECT 'a\\' :x', `:x`, @a := ? # :x\nORDER\nBY 1[it's]"},
		{oracle, "select q'[it's :x]' from t where :s = :s order by 1", "select q'[it's :x]' from t where :1 = :2 order by 1[it's it's]"},
		{postgres, "select sum(a) over (order by b), 'order by' from t", "no order by"},
		{postgres, "delete from t order by 1", "not a select"},
		{sqlite, "select :other order by 1", ":other has no value"},
	} {
		text, values, err := c.dialect.bind(Query{Text: c.text, Date: "2026-01-31", Values: map[string]string{"s": "it's"}})
		if got := text + fmt.Sprint(values); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %s, %v", c.text, got, err)
		}
	}
}

func FuzzQuery(f *testing.F) {
	f.Add("select $a$ ' $a$, :date, (q'[x]') order by 1;")
	f.Fuzz(func(t *testing.T, text string) {
		for _, isMySQL := range []bool{false, true} {
			o, done := scan(text, isMySQL), 0
			for _, at := range o.params {
				if at[0] < done || text[at[0]] != ':' || at[1] > o.end {
					t.Errorf("a parameter is at %v", at)
				}
				done = at[1]
			}
		}
	})
}

func TestSQLiteValues(t *testing.T) {
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, "a.db"))
	if err == nil {
		_, err = db.Exec(`create table t (id integer, paid decimal(10,2), at datetime);
			insert into t values (3, 0.1 + 0.2, '2026-01-30 16:42:00'), (2, '5', '2026-01-30T16:42:00Z'), (1, null, '2026-01-30')`)
	}
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	read := func(text string) string {
		in := format.Input{Name: "a.db", Fields: formattest.Fields("id:text paid:decimal(2) at:date"), Options: formattest.Options("timezone: Asia/Shanghai")}
		table, err := Open(t.Context(), new(connect.Resolver), Query{Address: Address{Dir: dir, From: "a.db"}, Text: text}, in)
		if err != nil {
			t.Fatal(err)
		}
		lines, _, err := formattest.Drain(table)
		return fmt.Sprint(lines, err)
	}
	for text, want := range map[string]string{
		"select * from t order by id":                   "[1: 1 |  | 2026-01-30 2: 2 | 5.00 | 2026-01-31 3: 3 | 0.30 | 2026-01-30] <nil>",
		"select id, at from t order by id":              `the query gives no column "paid"`,
		"with x as (select 1) delete from t order by 1": "the query failed",
	} {
		if got := read(text); !strings.Contains(got, want) {
			t.Errorf("%s gives %s", text, got)
		}
	}
}
