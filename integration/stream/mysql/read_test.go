//go:build integration

package mysql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

func TestChunksFollowTheServersOrder(t *testing.T) {
	onBoth(t, func(r *rig) {
		keys := [][]string{
			{"BIGINT UNSIGNED", "18446744073709551615", "18446744073709551614", "9007199254740993", "9007199254740992", "0"},
			{"DECIMAL(40,10)", "-1", "123456789012345678901234567890.0000000001", "123456789012345678901234567890.0000000002"},
			{"VARCHAR(9)", "'a'", "'B'", "'é'", "'''; --'", "'😀'", "''", `'\\'`},
			{"CHAR(3) CHARSET latin1 COLLATE latin1_german2_ci", "'ä'", "'af'", "'ad'", "'€'"},
			{"VARCHAR(9) CHARSET gbk", "'支'", "'付'", "'宝'", "X'AAA1'", "X'AAA2'"},
			{"VARCHAR(9) CHARSET cp932 COLLATE cp932_bin", "X'EEE0'", "X'FBFC'", "X'F040'", "X'8790'", "X'81E0'", "'a'"},
			{"VARCHAR(9) CHARSET utf16", "'b'", "'A'", "'😀'"},
			{"VARBINARY(9)", "X'00'", "X'0000'", "X'FF'", "''", "X'20'"},
			{"BINARY(2)", "X'00'", "X'01'", "X'0120'"},
			{"ENUM('z','it''s','a\\\\b','m')", "1", "2", "3", "4"},
			{"ENUM('z','a') CHARSET binary", "1", "2"},
			{"SET('z','a','m')", "0", "1", "2", "3", "6"},
			{"FLOAT", "0.1", "0.2", "-1e30"},
			{"BIT(64)", "0", "255", "18446744073709551615"},
			{"YEAR", "0", "1999", "2070"},
			{"DATE", "'0000-00-00'", "'2020-00-00'", "'2020-01-01'"},
			{"TIME(3)", "'-100:00:00'", "'-00:00:00.5'", "'09:00:00'", "'100:00:00'"},
			{"TIMESTAMP(6) NULL", "0", "'2020-01-01 00:00:00.5'", "'2020-01-01 00:00:00'", "NULL"},
		}
		if r.mariadb {
			keys = append(keys, []string{"UUID", "'123e4567-e89b-12d3-a456-426655440001'", "'223e4567-e89b-12d3-a456-426655440000'", "'023e4567-e89b-42d3-a456-426655440009'"},
				[]string{"INET6", "'::1'", "'1::'"})
		}
		r.open()
		for i, c := range keys {
			table := fmt.Sprint("t", i)
			var values []string
			for n, value := range slices.Concat(c[1:], c[1:]) {
				values = append(values, fmt.Sprintf("(%d, %s, %d)", n, value, n/len(c[1:])))
			}
			r.exec(fmt.Sprintf("CREATE TABLE %s (n INT, `a k` %s, b INT, UNIQUE (`a k`, b)); INSERT INTO %[1]s VALUES %[3]s", table, c[0], strings.Join(values, ",")))
			key := []string{"a k", "b"}
			shape, rows := r.snapshot(table, 1, key...)
			var got []string
			var all []change.Row
			for _, row := range rows {
				got, all = append(got, string(row.Cells(nil)[0])), append(all, keyOf(shape, row, key))
			}
			if want := r.value(r.admin, "SELECT GROUP_CONCAT(n ORDER BY place) FROM (SELECT n, ROW_NUMBER() OVER (ORDER BY `a k`, b) place FROM "+table+") x"); strings.Join(got, ",") != want {
				r.Errorf("%s: read %v, want %s", c[0], got, want)
			}
			chunk, err := r.db.Read(r.Context(), source.Range{Name: shop(table), Key: key, Keys: all[1:]})
			if r.must(err); len(chunk.Rows) != len(rows)-1 && !strings.Contains(c[0], "cp932") {
				r.Errorf("%s: %d keys found %d rows", c[0], len(rows)-1, len(chunk.Rows))
			}
		}
	})
}

func TestChunksUseTheIndexAndTakeNoLocks(t *testing.T) {
	onBoth(t, func(r *rig) {
		const rows = 1 << 13
		r.exec("CREATE TABLE t (e ENUM('z','a'), s VARCHAR(9) CHARSET latin1, n BIGINT, v INT, PRIMARY KEY (e, s, n)); INSERT INTO t VALUES (1, 'é', 0, 0)")
		for n := 1; n < rows; n *= 2 {
			r.exec(fmt.Sprintf("INSERT INTO t SELECT 1 + n %% 2, CONCAT('é', n %% 3), n + %d, 0 FROM t", n))
		}
		r.open()
		reads := func() (n int) {
			for _, name := range []string{"Handler_read_next", "Handler_read_rnd_next"} {
				var count string
				r.must(r.admin.QueryRowContext(r.Context(), "SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(&name, &count))
				one, _ := strconv.Atoi(count)
				n += one
			}
			return n
		}
		r.exec("ANALYZE TABLE t; BEGIN; UPDATE t SET v = 1")
		defer r.exec("ROLLBACK")
		r.must(r.db.Include(r.Context(), nil))
		key, before := []string{"e", "s", "n"}, reads()
		_, all := r.snapshot("t", 256, key...)
		if used := reads() - before; len(all) != rows || used > 3*rows || !strings.HasSuffix(show(all[0]), ",0") {
			r.Errorf("read %d rows, the first %s, and the server read %d", len(all), show(all[0]), used)
		}
		chunk, err := r.db.Read(r.Context(), source.Range{Name: shop("t"), Key: key, Rows: rows, Bytes: 1000})
		r.must(err)
		if size := len(slices.Concat(chunk.Rows...)); chunk.Last || size <= 1000 || size-len(chunk.Rows[len(chunk.Rows)-1]) > 1000 {
			r.Errorf("a chunk of 1000 bytes has %d", size)
		}
		if chunk, err = r.db.Read(r.Context(), source.Range{Name: shop("t"), Key: key, Rows: rows, Bytes: 1 << 30}); err != nil || !chunk.Last {
			r.Errorf("a chunk of all the rows is not the last: %v", err)
		}
	})
}
