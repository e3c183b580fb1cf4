//go:build integration

package transfer_test

import (
	"fmt"
	"testing"

	"github.com/tieout/tieout/integration/servers"
	"github.com/tieout/tieout/internal/books/bookstest"
	_ "github.com/tieout/tieout/internal/connect/duck/engine"
	"github.com/tieout/tieout/internal/flow/kinds/transfer/transfertest"
)

func TestDatabases(t *testing.T) {
	t.Parallel()
	pg, my := servers.For(t, servers.Postgres), servers.For(t, servers.MySQL)
	connections := fmt.Sprintf("pg: {url: '%s'}\nmy: {url: 'mysql://root@%s/mysql'}", servers.PostgresURL(pg, "postgres"), my.Addr)
	transfertest.New(t, connections).SQL("pg", "alter database postgres set timezone = 'Asia/Shanghai'")

	t.Run("values go round unchanged", func(t *testing.T) {
		r := transfertest.New(t, connections)
		r.SQL("pg", `create table kinds (id int primary key, big bigint, amount numeric(30,4), cash money, x float8, y float4, ok bool, day date, clock time,
			seen timestamp, paid timestamptz, note text, raw bytea, uid uuid, list int[])`)
		r.SQL("pg", `insert into kinds values
			(1, -9223372036854775808, 12345678901234567890123456.0001, -1234.5, 0.30000000000000004, 1.2345678, true, '2026-11-30', '23:59:59.25',
				'2026-11-30 01:02:03.000001', '2026-11-30 08:00:00.5+08', E'广\t\\N\n"😀 ', '\x00ff5c', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{1,NULL}'),
			(2, 0, 0, 0, 1e300, 0, false, '1000-01-01', '00:00', '9999-12-31 23:59:59', '1970-01-02 00:00Z', '', '', null, '{}');
			insert into kinds (id) values (3)`)
		r.Do("sync: {from: {connection: pg, table: public.kinds}, into: ods.kinds}")
		r.Do("sync: {from: ods.kinds, into: ods.kinds, connection: my, engine: mysql}")
		r.Do("sync: {from: {connection: my, table: ods.kinds}, into: ods.kinds, connection: pg}")
		const same = "id, big, amount, cash::numeric, x, y, ok::int, day, clock::time, seen, %s, note, raw, uid::text, list::text"
		r.Equal(r.SQL("pg", "select count(*) from (select "+fmt.Sprintf(same, "paid")+" from kinds intersect select "+fmt.Sprintf(same, "paid::timestamptz")+" from ods.kinds) t"), "3")
		r.Do("export: {connection: pg, engine: postgres, query: 'select paid, cash, note from kinds where day = :date or id = 2 order by id', to: a.jsonl}")
		r.Equal(r.Read("a.jsonl"), `{"paid":"2026-11-30T00:00:00.5Z","cash":"-1234.50","note":"广\u0009\\N\u000a\"😀 "}`+"\n"+`{"paid":"1970-01-02T00:00:00Z","cash":"0.00","note":""}`+"\n")
	})

	t.Run("MySQL's own types", func(t *testing.T) {
		r := transfertest.New(t, connections)
		r.SQL("my", "create database sales")
		r.SQL("my", "create table sales.a (id bigint unsigned primary key, amount decimal(6,2) unsigned, flags bit(9), day date, paid timestamp(3), kind enum('a'), name varchar(9))")
		r.SQL("my", "insert ignore into sales.a values (18446744073709551615, 9999.99, 257, '0000-00-00', '2026-11-30 00:00:00.120', 'a', 'north'), (1, 0, 0, null, '2026-11-30', 'a', 'NORTH')")
		for _, read := range []string{"2", "1"} {
			result := r.Do("sync: {from: {connection: my, tables: sales.a}, schemas: {sales: ods}, incremental: paid, where: 'name = :region and amount >= 0'}")
			r.Equal(result.Figures["read"], read)
		}
		r.Equal(r.SQL("warehouse", "select columns(*)::text, typeof(amount) from ods.a"), "18446744073709551615|9999.99|257|NULL|2026-11-30 00:00:00.12+00|a|north|DECIMAL(6,2)")
		r.Do("export: {connection: my, engine: mysql, query: 'select id from sales.a where date(paid) = :date order by id desc', to: a.csv}")
		r.Equal(r.Read("a.csv"), "id\n18446744073709551615\n1\n")
	})

	t.Run("MySQL's defaults cut nothing", func(t *testing.T) {
		r := transfertest.New(t, connections)
		r.SQL("my", "set global sql_select_limit = 1, global sql_mode = 'NO_BACKSLASH_ESCAPES'")
		defer r.SQL("my", "set global sql_select_limit = default, global sql_mode = default")
		r.Do("export: {connection: my, engine: mysql, file: q.sql, to: a.csv}", "q.sql",
			`select length(group_concat(repeat('x', 2000))) as n union all select length('\'') order by n`)
		r.Equal(r.Read("a.csv"), "n\n1\n2000\n")
	})

	t.Run("a late commit is not lost", func(t *testing.T) {
		r := transfertest.New(t, connections)
		r.SQL("pg", "create table late (shop text, id int, seen timestamptz, primary key (shop, id)); insert into late values ('a', 1, '2020-01-01 09:00Z'), ('a', 2, '2020-01-01 10:00Z')")
		db, err := servers.OpenPostgres(pg)
		bookstest.Must(t, err)
		defer func() { _ = db.Close() }()
		tx, err := db.Begin()
		bookstest.Must(t, err)
		_, err = tx.Exec("insert into late values ('b', 1, '2020-01-01 09:55Z'), ('b', 2, '2020-01-01 10:00Z')")
		bookstest.Must(t, err)
		const text = "sync: {from: {connection: pg, table: public.late}, into: ods.late, connection: pg, incremental: {by: seen, overlap: 5m}}"
		r.Equal(r.Do(text).Figures["read"], "2")
		bookstest.Must(t, tx.Commit())
		r.Equal(r.Do(text).Figures["read"], "3")
		r.Equal(r.SQL("pg", "select shop, id from ods.late order by 1, 2"), "a|1; a|2; b|1; b|2")
	})

	t.Run("a source that fails leaves the table", func(t *testing.T) {
		r := transfertest.New(t, connections)
		const text = "sync: {from: {connection: pg, engine: postgres, query: 'select 1 / (n - %d) as n from generate_series(1, 400000) n'}, into: ods.whole, connection: pg%s}"
		r.Do(fmt.Sprintf(text, 0, ", where: n = 1"))
		r.Refuse(fmt.Sprintf(text, 399999, ""), "division by zero")
		r.Refuse(fmt.Sprintf(text, 0, ", columns: {n: 1 / n}"), "row 2: ")
		r.Equal(r.SQL("pg", "select n from ods.whole"), "1")
	})
}
