//go:build integration

package mysql

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

const pair = " (id INT PRIMARY KEY, v INT)"

// resumesAnywhere checks that each position that was heard leads to just what came after it.
func (r *rig) resumesAnywhere(whole *heard) {
	r.Helper()
	for i, at := range whole.positions[:len(whole.positions)-1] {
		h := &heard{until: whole.until}
		if err := r.db.Follow(r.Context(), at, h); !h.reached {
			r.Fatalf("after %s: %v", at, err)
		}
		if !slices.Equal(h.lines, whole.lines[whole.ends[i]:]) || !slices.Equal(h.txns, whole.txns[i+1:]) {
			r.Fatalf("after %s: heard %q in %v\nwant %q in %v", at, h.lines, h.txns, whole.lines[whole.ends[i]:], whole.txns[i+1:])
		}
	}
}

func TestRowsComeWithTheColumnsThenInForce(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("CREATE TABLE t" + pair + "; CREATE TABLE other" + pair)
		r.start()
		began := time.Now().Add(-time.Second).UnixMicro()
		r.exec(`BEGIN; INSERT INTO t VALUES (1, 1), (2, NULL); INSERT INTO other VALUES (1, 1); UPDATE t JOIN other USING (id) SET t.id = 3, other.v = 2; COMMIT;
			INSERT INTO other VALUES (5, 5); FLUSH BINARY LOGS; ALTER TABLE t ADD w CHAR(1) DEFAULT 'x' FIRST; DELETE FROM t WHERE id = 2;
			SET GLOBAL binlog_checksum = NONE; ALTER TABLE t DROP v; REPLACE INTO t VALUES ('y', 3); SET GLOBAL binlog_checksum = CRC32;` +
			r.either("SET gtid_next = 'AUTOMATIC:batch';", "SET gtid_domain_id = 7;") + "INSERT INTO t VALUES ('z', 4); TRUNCATE t;" + r.either("SET gtid_next = AUTOMATIC", "SET gtid_domain_id = 0"))
		h := r.expect("t >1,1", "t >2,NULL", "t 1,1>3,1", "altered", "t x,2,NULL>", "altered", "t x,3>y,3", "t >z,4", "truncate t")
		if len(h.txns) != 9 {
			r.Errorf("heard %v, want 9 transactions", h.txns)
		}
		for _, txn := range h.txns {
			if txn.Committed < began || txn.Committed > time.Now().UnixMicro() || !strings.HasPrefix(txn.Position, "binlog.") {
				r.Errorf("the transaction is %+v", txn)
			}
		}
		r.resumesAnywhere(h)
		r.expect()
	})
}

func TestDefinitions(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.start()
		steps := [][]string{
			{"CREATE TABLE t" + pair + "; CREATE TABLE other" + pair + "; INSERT INTO other VALUES (1, 2)", "altered"},
			{"CREATE TABLE copy (PRIMARY KEY (id)) SELECT * FROM other", "altered", "copy >1,2"},
			{"CREATE TEMPORARY TABLE t (x INT); INSERT INTO t VALUES (1); TRUNCATE t; ALTER TABLE t ADD y INT; DROP TABLE t; CREATE VIEW seen AS SELECT 1; ANALYZE TABLE t"},
			{"CREATE PROCEDURE p() DELETE FROM t; DROP PROCEDURE p; TRUNCATE other"},
			{"RENAME TABLE t TO other_t, copy TO t", "replaced t", "replaced copy", "altered"},
			{"ALTER TABLE t RENAME COLUMN v TO w, COMMENT 'DROP PARTITION'", "altered"},
			{"ALTER TABLE t RENAME COLUMN w TO v, RENAME TO `a``b`", "replaced a`b", "replaced t", "altered"},
			{"DROP TABLE `a``b`, other_t", "replaced a`b", "altered"},
			{"CREATE TABLE p" + pair + " PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (5), PARTITION b VALUES LESS THAN (9)); INSERT INTO p VALUES (6, 6)", "altered", "p >6,6"},
			{"ALTER TABLE p EXCHANGE PARTITION a WITH TABLE other", "replaced p", "altered"},
			{"ALTER TABLE p TRUNCATE PARTITION a", "replaced p", "altered"},
			{"ALTER TABLE p /*!50100 DROP PARTITION a */", "replaced p", "altered"},
			{"CREATE TABLE 支付" + pair + "; SET NAMES gbk; TRUNCATE `\xd6\xa7\xb8\xb6`; DROP TABLE `\xd6\xa7\xb8\xb6`; SET NAMES utf8mb4", "altered", "truncate 支付", "replaced 支付", "altered"},
			{`SET sql_mode = ANSI_QUOTES; USE mysql; /* why */ TRUNCATE TABLE "shop" . "p"; USE shop`, "truncate p"},
		}
		if r.mariadb {
			steps = append(steps, []string{"CREATE OR REPLACE TABLE p SELECT 1 AS id", "replaced p", "altered", "p >1"},
				[]string{"CREATE SEQUENCE s; DO NEXTVAL(s); SET STATEMENT lock_wait_timeout = 5 FOR TRUNCATE p", "truncate p"})
		}
		for _, step := range steps {
			r.exec(step[0])
			r.expect(step[1:]...)
		}
		r.start()
		r.exec("INSERT INTO p (id) VALUES (7)")
		r.must(r.follow(&heard{}))
		r.exec("DROP DATABASE shop")
		r.expect("replaced p", "altered")
		if chunk, err := r.db.Read(r.Context(), source.Range{Name: shop("p"), Key: []string{"id"}, Rows: 1}); err != nil || chunk.Table != nil {
			r.Errorf("a table that is gone gave %+v, %v", chunk, err)
		}
	})
}

func TestAnAlterThatChangesValuesButNoColumnIsTold(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.start()
		for _, c := range []struct{ mode, column, value, alter, told string }{
			{"TRADITIONAL", "TIMESTAMP(6) NULL", "'2026-01-01 00:00:00.25'", "MODIFY v TIMESTAMP NULL", "t.v"},
			{"TRADITIONAL", "DATETIME(3)", "'2026-01-01 00:00:00.25'", "CHANGE COLUMN v v DATETIME", "t.v"},
			{"TRADITIONAL", "INT", "1", "DROP v, ADD v INT DEFAULT 2", "t.v"},
			{"TRADITIONAL", "INT", "1", "DROP v; ALTER TABLE t ADD (v INT DEFAULT 2)", "t.v"},
			{"TRADITIONAL", "INT AS (id + 1) STORED", "DEFAULT", "MODIFY v INT AS (id + 2) STORED", "t.v"},
			{"TRADITIONAL", "BINARY(1)", "'a'", "MODIFY v BINARY(2)", "t.v"},
			{"TRADITIONAL", "ENUM('a')", "'a'", "MODIFY v ENUM('A')", "t.v"},
			{"", "VARCHAR(3)", "'abc'", "MODIFY v VARCHAR(2)", "t.v"},
			{"", "VARCHAR(3)", "'支'", "CONVERT TO CHARACTER SET latin1", "t."},
			{"STRICT_TRANS_TABLES", "VARCHAR(3)", "'é'", "MODIFY v VARCHAR(9) NOT NULL, ADD INDEX (v)", ""},
			{"STRICT_ALL_TABLES", "VARCHAR(3)", "'é'", "CONVERT TO CHARACTER SET latin1", ""},
		} {
			r.exec(fmt.Sprintf("SET sql_mode = '%s'; DROP TABLE IF EXISTS t; CREATE TABLE t (id INT PRIMARY KEY, v %s); INSERT INTO t VALUES (1, %s)", c.mode, c.column, c.value))
			was, before := r.snapshot("t", 9, "id")
			r.exec("ALTER TABLE t " + c.alter)
			is, after := r.snapshot("t", 9, "id")
			h := &heard{}
			r.must(r.follow(h))
			if !slices.Equal(was.Columns, is.Columns) || (show(before[0]) == show(after[0])) != (c.told == "") || strings.Join(h.rewritten, " ") != c.told {
				r.Errorf("%s made %q of %q, and %v of %v: heard %q", c.alter, show(after[0]), show(before[0]), is.Columns, was.Columns, h.rewritten)
			}
		}
	})
}

func TestWhatIsRolledBackIsNeverSeen(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("CREATE TABLE t" + pair + "; CREATE TABLE other (id INT) ENGINE=MyISAM")
		r.start()
		r.exec(`BEGIN; INSERT INTO other VALUES (0); INSERT INTO t VALUES (1, 1); SAVEPOINT a; INSERT INTO t VALUES (2, 2); SAVEPOINT b; CREATE TEMPORARY TABLE x (id INT);
			INSERT INTO t VALUES (3, 3); ROLLBACK TO A; INSERT INTO t VALUES (4, 4); COMMIT;
			BEGIN; SAVEPOINT first; INSERT INTO t VALUES (5, 5); CREATE TEMPORARY TABLE y (id INT); ROLLBACK TO first; INSERT INTO t VALUES (6, 6); COMMIT;
			BEGIN; INSERT INTO other VALUES (3); INSERT INTO t VALUES (7, 7); CREATE TEMPORARY TABLE z (id INT); ROLLBACK`)
		r.expect("t >1,1", "t >4,4", "t >6,6")
	})
}

func (r *rig) prepare(xid string, statements string) (end func(verb string)) {
	conn := r.session(r.server)
	r.execOn(conn, fmt.Sprintf("USE shop; XA START %s; %s; XA END %[1]s; XA PREPARE %[1]s", xid, statements))
	return func(verb string) { r.execOn(conn, "XA "+verb+" "+xid) }
}

func TestXAIsPublishedOnlyOnCommit(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("CREATE TABLE t" + pair + "; CREATE TABLE other" + pair)
		early := r.prepare("'early'", "INSERT INTO t VALUES (0, 0)")
		r.exec("FLUSH BINARY LOGS; INSERT INTO other VALUES (9, 9); FLUSH BINARY LOGS; FLUSH BINARY LOGS")
		r.start()
		a, b := r.prepare("'a', 'branch', 7", "INSERT INTO t VALUES (1, 1)"), r.prepare("'b'", "INSERT INTO t VALUES (2, 2)")
		unwanted := r.prepare("'u'", "INSERT INTO other VALUES (1, 1)")
		partial := r.prepare("'p'", "SET binlog_row_image = MINIMAL; INSERT INTO t (id) VALUES (8)")
		r.exec("INSERT INTO t VALUES (3, 3); FLUSH BINARY LOGS; XA START 'one'; INSERT INTO t VALUES (4, 4); XA END 'one'; XA COMMIT 'one' ONE PHASE")
		b("ROLLBACK")
		b = r.prepare("'b'", "INSERT INTO t VALUES (5, 5)")
		partial("ROLLBACK")
		a("COMMIT")
		early("COMMIT")
		unwanted("COMMIT")
		r.exec("INSERT INTO t VALUES (6, 6)")
		b("COMMIT")
		r.resumesAnywhere(r.expect("t >3,3", "t >4,4", "t >1,1", "t >0,0", "t >6,6", "t >5,5"))

		lost := r.prepare("'lost'", "INSERT INTO t VALUES (7, 7)")
		r.expect()
		r.exec("FLUSH BINARY LOGS")
		r.expect()
		r.purge()
		r.expect()
		lost("COMMIT")
		r.expectStop("XA transaction", "purged")
	})
}

// purge drops all but the newest file. A server keeps one that a reader has only just left, or that it still needs itself.
func (r *rig) purge() {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		r.exec("PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")
		rows, err := r.admin.QueryContext(r.Context(), "SHOW BINARY LOGS")
		r.must(err)
		one := rows.Next() && !rows.Next()
		if r.must(rows.Close()); one {
			return
		}
	}
	r.Fatal("the log was not purged")
}

func TestLargeAndCompressedTransactions(t *testing.T) {
	onBoth(t, func(r *rig) {
		const rows, width = 1 << 10, 96 << 10
		r.exec("CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB); CREATE TABLE other (id INT); INSERT INTO other VALUES (0)")
		for n := 1; n < rows; n *= 2 {
			r.exec(fmt.Sprintf("INSERT INTO other SELECT id + %d FROM other", n))
		}
		r.start()
		// An event that takes several packets, and then many that are compressed.
		r.exec("INSERT INTO t VALUES (-1, REPEAT('x', 17000000))")
		var sizes []int
		r.must(r.follow(&heard{onRow: func(_ *source.Table, _, after change.Row) { sizes = append(sizes, len(after.Cells(nil)[1])) }}))
		if !slices.Equal(sizes, []int{17e6}) {
			r.Fatalf("the large row came as %v", sizes)
		}
		r.exec(r.either("SET binlog_transaction_compression = ON", "SET GLOBAL log_bin_compress = ON, log_bin_compress_min_len = 10"))
		defer r.exec(r.either("DO 0", "SET GLOBAL log_bin_compress = OFF"))
		r.prepare("'big'", fmt.Sprintf("INSERT INTO t SELECT id, REPEAT('y', %d) FROM other WHERE id < 40 ORDER BY id", width))("COMMIT")
		r.exec(fmt.Sprintf("INSERT INTO t SELECT id, REPEAT('y', %d) FROM other WHERE id >= 40 ORDER BY id", width))
		count := 0
		r.must(r.follow(&heard{onRow: func(_ *source.Table, _, after change.Row) {
			if cells := after.Cells(nil); string(cells[0]) != strconv.Itoa(count) || len(cells[1]) != width {
				r.Fatalf("row %d is %.20q", count, after)
			}
			if count++; count == rows/2 {
				var m runtime.MemStats
				runtime.GC()
				if runtime.ReadMemStats(&m); m.HeapAlloc > rows*width*3/4 {
					r.Errorf("%d bytes are held for a transaction of %d", m.HeapAlloc, rows*width)
				}
			}
		}}))
		if left, _ := os.ReadDir(r.scratch); count != rows || len(left) > 0 {
			r.Errorf("heard %d rows, and left %v", count, left)
		}
		r.exec("TRUNCATE TABLE shop.t; INSERT INTO t VALUES (1, REPEAT('a', 20)); UPDATE t SET id = 2; DELETE FROM t")
		a := strings.Repeat("a", 20)
		r.expect("truncate t", "t >1,"+a, "t 1,"+a+">2,"+a, "t 2,"+a+">")
	})
}

func TestWhatCannotBeCapturedStops(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec(`CREATE TABLE t (id INT PRIMARY KEY, v INT, j JSON); INSERT INTO t VALUES (1, 1, '{"a": 1, "b": "some more text"}');
			CREATE TABLE other` + pair + "; CREATE TABLE other_fired" + pair + "; CREATE TRIGGER fire AFTER INSERT ON other_fired FOR EACH ROW DELETE FROM t WHERE id = 5")
		r.start()
		r.exec("SET binlog_row_image = MINIMAL; INSERT INTO other (id) VALUES (1)")
		r.expect()
		r.exec("UPDATE t SET v = 2; SET binlog_row_image = FULL")
		r.expectStop("partial image", "shop.t", "binlog_row_image")
		r.exec("SET GLOBAL binlog_row_metadata = MINIMAL; UPDATE t SET v = 3; SET GLOBAL binlog_row_metadata = FULL")
		r.expectStop("shop.t", "binlog_row_metadata")
		if !r.mariadb {
			r.exec("SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET j = JSON_SET(j, '$.a', 2); SET binlog_row_value_options = ''")
			r.expectStop("shop.t", "binlog_row_value_options")
		}

		r.exec("SET binlog_format = STATEMENT; UPDATE t SET v = 4")
		r.expectStop("names shop.t", "binlog_format")
		r.exec("UPDATE other SET v = 4")
		r.expectStop("TRIGGER on *.*")
		r.exec("GRANT TRIGGER ON *.* TO " + account)
		r.start()
		r.exec("INSERT INTO other SELECT id + 10, v FROM t; DELETE FROM other WHERE v = 1")
		r.expect()
		r.exec("INSERT INTO other_fired VALUES (1, 1); SET binlog_format = ROW")
		r.expectStop("other_fired")
		hidden := r.session(r.server)
		r.execOn(hidden, "USE shop; SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (x INT); TRUNCATE t")
		r.expect("replaced t", "altered")
		r.execOn(hidden, "DROP TEMPORARY TABLE t")

		// The server logs an incident when it cannot log a write that it cannot undo.
		limit := r.value(r.admin, "SELECT @@max_binlog_stmt_cache_size")
		r.exec("CREATE TABLE plain (v LONGBLOB) ENGINE=MyISAM; SET GLOBAL max_binlog_stmt_cache_size = 4096")
		_, err := r.session(r.server).ExecContext(r.Context(), "INSERT INTO shop.plain VALUES (REPEAT('x', 100000))")
		if r.exec("SET GLOBAL max_binlog_stmt_cache_size = " + limit); err == nil {
			r.Fatal("the write was logged")
		}
		r.expectStop("changes are missing")

		r.exec("UPDATE t SET v = 5; FLUSH BINARY LOGS")
		r.purge()
		r.expectStop("purged", "binlog_expire_logs_seconds")
		r.isStop(r.db.Follow(r.Context(), "mysql2|", &heard{}), "later release")
	})
}

func TestALogThatHasBeenResetStopsThoughItHasOurGTIDs(t *testing.T) {
	onBoth(t, func(r *rig) {
		reset, write := r.either("RESET BINARY LOGS AND GTIDS;", "RESET MASTER;"), strings.Repeat("UPDATE t SET v = v + 1;", 8)
		r.exec("CREATE TABLE t" + pair + "; INSERT INTO t VALUES (1, 1)")
		for _, files := range [][2]string{{"FLUSH BINARY LOGS;", ""}, {"", "FLUSH BINARY LOGS;"}} {
			r.exec(reset + files[0])
			r.start()
			r.exec(write)
			r.must(r.follow(&heard{}))
			r.exec(reset + files[1] + write + write)
			r.expectStop("has been reset")
		}
	})
}

func TestRetainedCountsTheLogBeyondAPosition(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("CREATE TABLE other (v LONGBLOB); INSERT INTO other VALUES (REPEAT('x', 500000))")
		r.start()
		retained := func(least, most int64) {
			r.Helper()
			if bytes, err := r.db.Retained(r.Context(), r.at); err != nil || bytes < least || bytes > most {
				r.Errorf("retained %d, %v; want %d to %d", bytes, err, least, most)
			}
		}
		retained(0, 0)
		r.exec("INSERT INTO other VALUES (REPEAT('x', 100000)); FLUSH BINARY LOGS; INSERT INTO other VALUES (REPEAT('x', 100000))")
		retained(200_000, 205_000)
		r.expect()
		retained(0, 200)
	})
}
