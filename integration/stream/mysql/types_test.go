//go:build integration

package mysql

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// A case is a type, and pairs of a value in SQL and its spelling. "=" is the value without its quotes, and "?" is whatever the snapshot reads.
var everywhere = [][]string{
	{"TINYINT", "-128", "=", "127", "="},
	{"YEAR", "1901", "=", "2155", "=", "0", "="},
	{"TINYINT UNSIGNED", "255", "="},
	{"BIT(1)", "1", "=", "0", "="},
	{"SMALLINT", "-32768", "="},
	{"SMALLINT UNSIGNED", "65535", "="},
	{"MEDIUMINT", "-8388608", "=", "-1", "="},
	{"MEDIUMINT UNSIGNED", "16777215", "="},
	{"INT", "-2147483648", "="},
	{"INT(10) UNSIGNED ZEROFILL", "4294967295", "=", "7", "="},
	{"BIGINT", "-9223372036854775808", "=", "9223372036854775807", "="},
	{"BIGINT UNSIGNED", "18446744073709551615", "="},
	{"BOOLEAN", "TRUE", "1"},
	{"BIT(13)", "4097", "="},
	{"BIT(64)", "18446744073709551615", "="},
	{"DECIMAL(65,30)", "-" + strings.Repeat("9", 35) + "." + strings.Repeat("9", 30), "=", "1000000000.000000001", "1000000000.000000001" + strings.Repeat("0", 21)},
	{"DECIMAL(18,2)", "0", "0.00", "-0.05", "=", "1234567890123456.70", "=", "-0.001", "0.00"},
	{"DECIMAL(9,9)", "0.000000001", "=", "-0.5", "-0.500000000"},
	{"DECIMAL(20,0)", "0", "=", "-10000000000000000000", "="},
	{"DECIMAL(8,3) ZEROFILL", "1.5", "1.500", "0", "0.000"},
	{"FLOAT", "1.2345678", "=", "16777216", "=", "-3.4e38", "-3.4e+38", "1e-10", "="},
	{"FLOAT(7,3)", "1.1", "="},
	{"DOUBLE", "0.30000000000000004", "=", "1.7976931348623157e308", "1.7976931348623157e+308"},
	{"DOUBLE(10,2) UNSIGNED", "0.1", "="},
	{"DATE", "'9999-12-31'", "=", "'0000-00-00'", "=", "'2020-00-00'", "=", "'0001-01-01'", "="},
	{"TIME", "'-838:59:59'", "=", "'00:00:00'", "=", "'100:00:00'", "="},
	{"TIME(1)", "'-00:00:00.1'", "=", "'-01:02:03'", "="},
	{"TIME(4)", "'-00:00:01.0001'", "=", "'23:59:59.25'", "="},
	{"TIME(6)", "'-12:34:56.000001'", "=", "'00:00:00'", "="},
	{"DATETIME", "'0000-00-00 00:00:00'", "=", "'2026-11-30 00:00:00'", "="},
	{"DATETIME(3)", "'1000-01-01 10:20:30.12'", "=", "'0000-00-00 00:00:00'", "="},
	{"DATETIME(6)", "'9999-12-31 23:59:59.999999'", "=", "'2020-02-00 00:00:10'", "="},
	{"TIMESTAMP NULL", "'2026-01-01 05:45:00'", "2026-01-01T00:00:00Z", "0", "0000-00-00 00:00:00"},
	{"TIMESTAMP(5) NULL", "'2038-01-19 08:59:07.0001'", "2038-01-19T03:14:07.0001Z", "0", "0000-00-00 00:00:00"},
	{"CHAR(5)", "' a  '", " a", "''", "="},
	{"CHAR(255)", "REPEAT('😀', 255)", strings.Repeat("😀", 255)},
	{"POINT", "POINT(1, 2)", "\x00\x00\x00\x00\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\xf0?\x00\x00\x00\x00\x00\x00\x00@"},
	{"VARCHAR(10)", "'a  '", "=", "'支付😀'", "="},
	{"VARCHAR(40) CHARSET utf8mb3", "'支付'", "="},
	{"VARCHAR(300) CHARSET latin1", "'€é™'", "=", "X'81'", "\u0081"},
	{"CHAR(9) CHARSET gbk", "'支付宝 '", "支付宝"},
	{"TEXT CHARSET big5", "'許功蓋'", "="},
	{"CHAR(4) CHARSET utf16", "'😀†  '", "😀†"},
	{"VARCHAR(4) CHARSET utf16le", "'😀é'", "="},
	{"CHAR(4) CHARSET utf32", "'😀 '", "😀"},
	{"TINYTEXT CHARSET ucs2", "'é支'", "="},
	{"MEDIUMTEXT CHARSET ujis", "'日本語é'", "="},
	{"LONGTEXT CHARSET cp1251", "'счёт'", "=", "X'98'", "\U000F0098"},
	{"BINARY(4)", "X'0100'", "\x01\x00\x00\x00", "X'20202020'", "    ", "''", "\x00\x00\x00\x00"},
	{"VARBINARY(300)", "X'FF00'", "\xff\x00", "''", "="},
	{"TINYBLOB", "X'80'", "\x80"},
	{"LONGBLOB", "REPEAT('x', 70000)", strings.Repeat("x", 70000)},
	{"GEOMETRY", "ST_GeomFromText('LINESTRING(0 0, 1 1)')", "?"},
	{"GEOMETRYCOLLECTION", "ST_GeomFromText('GEOMETRYCOLLECTION(POINT(0 0))')", "?"},
	{"ENUM('new','it''s','😀')", "'new'", "=", "2", "it's", "3", "😀", "'wrong'", ""},
	{"ENUM('支','付') CHARSET gbk", "'付'", "="},
	{"ENUM('é','b') CHARSET utf16", "'é'", "="},
	{"ENUM('a','b') CHARSET binary", "'b'", "="},
	{"SET('a','é','c','d','e','f','g','h','i') CHARSET latin1", "'i,é'", "é,i", "''", "="},
	{"SET('','b')", "3", "?"},
	{"JSON", `'{"a": [1, null]}'`, "=", "'null'", "="},
	{"INT INVISIBLE", "5", "="},
}

var onlyMySQL = [][]string{
	{"VARCHAR(9) CHARSET gb18030", "'支€😀ß'", "="},
	{"JSON", `'{"bb":1.0,"c":18446744073709551615,"a":-9223372036854775808}'`, `{"a": -9223372036854775808, "c": 18446744073709551615, "bb": 1.0}`,
		`JSON_ARRAY(12345678901234567890.10, -0.50, DATE'2026-01-02', TIME'-01:02:03.5', TIMESTAMP'2026-01-02 03:04:05')`,
		`[12345678901234567890.10, -0.50, "2026-01-02", "-01:02:03.500000", "2026-01-02 03:04:05.000000"]`,
		`JSON_OBJECT('k\n"', CONVERT(X'01080C0D091F7F5C2FC3A9' USING utf8mb4), 'e', JSON_ARRAY(), 'o', JSON_OBJECT())`, "?",
		`JSON_ARRAY(REPEAT('x', 70000), 70000, -70000, 1, TRUE, JSON_OBJECT('a', REPEAT('y', 70000), 'b', 4294967295))`, "?"},
	{"JSON", `JSON_ARRAY(X'FF', b'101', CAST(REPEAT('x', 57) AS BINARY), CAST(REPEAT('y', 200) AS BINARY))`, "?", `'"s"'`, "=", "'-0.0'", "?", "CAST(1.50 AS JSON)", "1.50"},
}

var onlyMariaDB = [][]string{
	{"UUID", "'123e4567-e89b-12d3-a456-426655440000'", "\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x55\x44\x00\x00", "'123e4567-e89b-42d3-a456-426655440001'", "?"},
	{"INET6", "'1::'", "\x00\x01" + strings.Repeat("\x00", 14)},
	{"INET4", "'127.0.0.0'", "\x7f\x00\x00\x00"},
	{"VARCHAR(255) COMPRESSED CHARSET latin1", "REPEAT('é', 255)", strings.Repeat("é", 255), "'a'", "=", "''", "="},
	{"BLOB COMPRESSED", "REPEAT('z', 9000)", strings.Repeat("z", 9000)},
	{"VARCHAR(9) COLLATE utf8mb4_uca1400_ai_ci", "'é'", "="},
	{"YEAR(2)", "1999", "=", "2069", "="},
	{"TEXT UNIQUE", "'long'", "="},
}

// agree follows the log, and compares the last image of each row with a snapshot, which it returns.
func (r *rig) agree(table string) (*source.Table, []change.Row) {
	r.Helper()
	var logged *source.Table
	images := map[string]change.Row{}
	r.must(r.follow(&heard{onRow: func(t *source.Table, before, after change.Row) {
		if logged != nil && logged != t {
			r.Error("an unaltered table is not the same pointer")
		}
		id, _ := after.Next()
		if logged = t; len(before) > 0 {
			r.same(t, "the row before", images[string(id)], before)
		}
		images[string(id)] = slices.Clone(after)
	}}))
	t, rows := r.snapshot(table, 8192, "id")
	listed, err := r.db.Tables(r.Context())
	r.must(err)
	if !slices.Equal(t.Columns, logged.Columns) || !slices.Equal(listed[0].Columns, t.Columns) || !slices.Equal(t.Key, logged.Key) || len(rows) != len(images) {
		r.Fatalf("%d rows in the snapshot of %+v\n%d rows in the log of      %+v", len(rows), t, len(images), logged)
	}
	for _, row := range rows {
		id, _ := row.Next()
		r.same(t, "the snapshot", row, images[string(id)])
	}
	return t, rows
}

func (r *rig) same(t *source.Table, what string, row, logged change.Row) {
	r.Helper()
	cells := logged.Cells(nil)
	for i, cell := range row.Cells(nil) {
		if string(cell) != string(cells[i]) || (cell == nil) != (cells[i] == nil) {
			r.Errorf("%s: %s has %.400q, and the log %.400q", t.Columns[i].Name, what, cell, cells[i])
		}
	}
}

func TestEveryTypeReadsTheSameFromLogAndSnapshot(t *testing.T) {
	onBoth(t, func(r *rig) {
		cases := slices.Concat(everywhere, onlyMySQL)
		if r.mariadb {
			cases = slices.Concat(everywhere, onlyMariaDB)
		}
		columns, names := "id INT PRIMARY KEY, n INT DEFAULT 0", "id"
		for i, c := range cases {
			columns, names = columns+fmt.Sprintf(", c%d %s", i, c[0]), names+fmt.Sprintf(", c%d", i)
		}
		r.exec("SET sql_mode = ''; CREATE TABLE t (" + columns + ", v BIGINT AS (id + n) VIRTUAL, s VARCHAR(9) AS (CONCAT('é', id)) STORED" + r.either(", INDEX ((n * 2))", "") + ")")
		r.start()
		for id := range 5 {
			values := strconv.Itoa(id)
			for _, c := range cases {
				values += ", " + append(slices.Clone(c), slices.Repeat([]string{"NULL"}, 10)...)[1+2*id]
			}
			r.exec("INSERT INTO t (" + names + ") VALUES (" + values + ")")
		}
		r.exec("UPDATE t SET n = 10")
		table, rows := r.agree("t")
		for id, row := range rows {
			cells := row.Cells(nil)
			if got, want := show(change.Pick(nil, row, []int{len(cells) - 2, len(cells) - 1})), fmt.Sprintf("%d,é%d", id+10, id); got != want {
				r.Errorf("the generated columns are %s, want %s", got, want)
			}
			for i, c := range cases {
				got := cells[i+2]
				switch {
				case 1+2*id >= len(c):
					if got != nil {
						r.Errorf("%s: got %q for null", c[0], got)
					}
				case got == nil, table.Columns[i+2].Kind == change.JSON && !json.Valid(got),
					c[2+2*id] == "=" && string(got) != strings.Trim(c[1+2*id], "'"), c[2+2*id] != "=" && c[2+2*id] != "?" && string(got) != c[2+2*id]:
					r.Errorf("%s: %.80s reads as %.200q", c[0], c[1+2*id], got)
				}
			}
		}
	})
}

func TestGeneratedColumnsAreInTheImageOfADelete(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.exec("CREATE TABLE t (id INT PRIMARY KEY, n INT, v INT AS (n + 1) VIRTUAL); CREATE TABLE u (id INT, n INT, v INT AS (n + 1) VIRTUAL)")
		r.start()
		for _, table := range []string{"t", "u"} {
			r.exec(fmt.Sprintf(`INSERT INTO %s (id, n) VALUES (1, 1), (2, 5); UPDATE %[1]s SET id = 3 WHERE id = 1; DELETE FROM %[1]s WHERE id = 2; DELETE FROM %[1]s`, table))
			r.expect(table+" >1,1,2", table+" >2,5,6", table+" 1,1,2>3,1,2", table+" 2,5,6>", table+" 3,1,2>")
		}
	})
}

func TestRandomNumbersAndTimesAgree(t *testing.T) {
	onBoth(t, func(r *rig) {
		random := rand.New(rand.NewPCG(1, 2))
		digits := func(most int) string {
			text := []byte{'0'}
			for range random.IntN(most + 1) {
				text = append(text, "0001234567899"[random.IntN(13)])
			}
			return string(text)
		}
		r.exec("CREATE TABLE t (id INT PRIMARY KEY, a DECIMAL(37,19), b DECIMAL(10,1), f FLOAT, d DOUBLE, j JSON, t2 TIME(2), t3 TIME(3), t5 TIME(5), at TIMESTAMP(6) NULL)")
		r.start()
		var rows []string
		for id := range 3000 {
			sign := []string{"", "-"}[id%2]
			near, _ := strconv.ParseFloat(fmt.Sprintf("%s%s.%se%d", sign, digits(2), digits(17), random.IntN(50)-25), 64)
			far := math.Float64frombits(random.Uint64N(0x7FF << 52))
			clock := fmt.Sprintf("'%s%d:%d:%d.%s'", sign, random.IntN(800)*(id%3), random.IntN(60), random.IntN(60), digits(5))
			rows = append(rows, fmt.Sprintf("(%d, %s%s.%s, %[2]s%[5]s.5, %s, %s, '[%[6]s, %[7]s]', %s, %[8]s, %[8]s, FROM_UNIXTIME(%d.%s))", id, sign, digits(18), digits(18), digits(9),
				strconv.FormatFloat(near, 'e', -1, 64), strconv.FormatFloat(far, 'e', -1, 64), clock, 1+random.IntN(2e9), digits(5)))
		}
		r.exec("INSERT INTO t VALUES " + strings.Join(rows, ","))
		r.agree("t")
	})
}

func TestEveryCharacterSetReadsAsTheServerReadsIt(t *testing.T) {
	onBoth(t, func(r *rig) {
		var all strings.Builder
		for c := rune(1); c < 0x10400; c++ {
			if c < 0xD800 || c > 0xDFFF {
				all.WriteRune(c)
			}
		}
		sets := strings.Split(r.value(r.admin, "SELECT GROUP_CONCAT(CHARACTER_SET_NAME) FROM information_schema.CHARACTER_SETS WHERE CHARACTER_SET_NAME <> 'binary'"), ",")
		columns, values := "id INT PRIMARY KEY", "1"
		for _, set := range sets {
			columns, values = columns+fmt.Sprintf(", %s MEDIUMTEXT CHARSET %[1]s", set), values+", CONVERT(@all USING "+set+")"
		}
		r.exec(fmt.Sprintf("CREATE TABLE t (%s); SET @all = _utf8mb4 X'%x'", columns, all.String()+"\U0010FFFF"))
		r.start()
		r.exec("INSERT INTO t VALUES (" + values + ")")
		_, rows := r.agree("t")
		for i, cell := range rows[0].Cells(nil)[1:] {
			got, want := []rune(string(cell)), []rune(r.value(r.admin, "SELECT "+sets[i]+" FROM t"))
			for at := range want {
				// Where the server has lost a character, we keep its code.
				if lost := want[at] == '?' || want[at] == '\uFFFD'; len(got) != len(want) || got[at] != want[at] && (!lost || got[at] < 0xF0000) {
					r.Errorf("%s: character %d of %d (we have %d) should be %U", sets[i], at, len(want), len(got), want[at])
					break
				}
			}
		}
	})
}
