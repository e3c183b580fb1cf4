//go:build integration

package postgres_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/source"
)

// Each line is a type, a value, its column (kind, size, scale and type) and its cell.
const everyType = `
bool ¦ true ¦ boolean 0 0 ¦ true
bool ¦ false ¦ boolean 0 0 ¦ false
int2 ¦ -32768 ¦ integer 16 0 ¦ -32768
int4 ¦ 2147483647 ¦ integer 32 0 ¦ 2147483647
int8 ¦ -9223372036854775808 ¦ integer 64 0 ¦ -9223372036854775808
numeric(38,4) ¦ 1234567890123456789012345678901234.5 ¦ decimal 38 4 ¦ 1234567890123456789012345678901234.5000
numeric(5) ¦ 12 ¦ decimal 5 0 ¦ 12
numeric ¦ 1.50e-20 ¦ decimal 0 0 ¦ 0.0000000000000000000150
numeric ¦ NaN ¦ decimal 0 0 ¦ NaN
numeric ¦ -Infinity ¦ decimal 0 0 ¦ -Infinity
money ¦ -92233720368547758.08 ¦ decimal 19 2 money ¦ -92233720368547758.08
money ¦ 0.05 ¦ decimal 19 2 money ¦ 0.05
float4 ¦ 0.1 ¦ float 32 0 ¦ 0.1
float4 ¦ 16777216 ¦ float 32 0 ¦ 16777216
float8 ¦ 0.30000000000000004 ¦ float 64 0 ¦ 0.30000000000000004
float8 ¦ 1e20 ¦ float 64 0 ¦ 100000000000000000000
float8 ¦ 5e-324 ¦ float 64 0 ¦ 5e-324
float8 ¦ -0 ¦ float 64 0 ¦ -0
float8 ¦ NaN ¦ float 64 0 ¦ NaN
float4 ¦ -Infinity ¦ float 32 0 ¦ -Infinity
text ¦ 支付 "é" \ 💶 ¦ text 0 0 ¦ 支付 "é" \ 💶
varchar(9) ¦  ¦ text 0 0 ¦ 
char(4) ¦ ab ¦ text 0 0 bpchar ¦ ab␣␣
"char" ¦ x ¦ text 0 0 char ¦ x
bytea ¦ \x41005c ¦ bytes 0 0 ¦ A␀\
bytea ¦  ¦ bytes 0 0 ¦ 
date ¦ 2026-11-30 ¦ date 0 0 ¦ 2026-11-30
date ¦ 0044-03-15 BC ¦ date 0 0 ¦ 0044-03-15 BC
date ¦ infinity ¦ date 0 0 ¦ infinity
time ¦ 23:59:59.250 ¦ time 0 0 ¦ 23:59:59.25
time ¦ 24:00 ¦ time 0 0 ¦ 24:00:00
timetz ¦ 10:00+05:45 ¦ text 0 0 time with time zone ¦ 10:00:00+05:45
timestamp(3) ¦ 2026-11-30 23:59:59.250 ¦ timestamp 0 3 ¦ 2026-11-30 23:59:59.25
timestamp ¦ -infinity ¦ timestamp 0 0 ¦ -infinity
timestamptz ¦ 2026-12-01 07:59:59.000001+08 ¦ instant 0 0 ¦ 2026-11-30T23:59:59.000001Z
timestamptz ¦ 12026-01-01 00:00+00 ¦ instant 0 0 ¦ 12026-01-01T00:00:00Z
timestamptz ¦ 0044-03-15 12:00+00 BC ¦ instant 0 0 ¦ 0044-03-15 12:00:00+00 BC
timestamptz ¦ infinity ¦ instant 0 0 ¦ infinity
interval ¦ P1Y-2DT3H0.5S ¦ text 0 0 interval ¦ 1 year -2 days +03:00:00.5
json ¦ {"b": 1.10,  "a":null} ¦ json 0 0 ¦ {"b": 1.10,  "a":null}
jsonb ¦ {"b": 1.10,  "a":null} ¦ json 0 0 jsonb ¦ {"a": null, "b": 1.10}
uuid ¦ A0EEBC999C0B4EF8BB6D6BB9BD380A11 ¦ text 0 0 uuid ¦ a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11
inet ¦ 192.0.2.1/24 ¦ text 0 0 inet ¦ 192.0.2.1/24
bit(3) ¦ 101 ¦ text 0 0 bit ¦ 101
point ¦ (0.1,2) ¦ text 0 0 point ¦ (0.1,2)
regclass ¦ public.pair ¦ text 0 0 regclass ¦ public.pair
int[] ¦ {{1,NULL},{3,4}} ¦ text 0 0 integer[] ¦ {{1,NULL},{3,4}}
bytea[] ¦ {A} ¦ text 0 0 bytea[] ¦ {"\\x41"}
timestamptz[] ¦ {2026-01-01 08:00+08} ¦ text 0 0 timestamp with time zone[] ¦ {"2026-01-01 00:00:00+00"}
daterange ¦ [2026-01-01,2026-01-31] ¦ text 0 0 daterange ¦ [2026-01-01,2026-02-01)
mood ¦ très bien ¦ text 0 0 enum ¦ très bien
mood[] ¦ {bad} ¦ text 0 0 enum[] ¦ {bad}
amount ¦ 7 ¦ decimal 12 2 ¦ 7.00
fee ¦ 7 ¦ decimal 12 2 ¦ 7.00
amount[] ¦ {7} ¦ text 0 0 numeric[] ¦ {7.00}
moment ¦ 2026-01-01 08:00+08 ¦ instant 0 0 ¦ 2026-01-01T00:00:00Z
pair ¦ (1,2026-01-02) ¦ text 0 0 pair ¦ (1,2026-01-02)
citext ¦ MiXed ¦ text 0 0 citext ¦ MiXed`

const sinceFifteen = `
numeric(3,-2) ¦ 12345 ¦ decimal 5 0 ¦ 12300
numeric(2,4) ¦ 0.0012 ¦ decimal 4 4 ¦ 0.0012`

func TestEveryTypeReadsTheSameFromSnapshotAndLog(t *testing.T) {
	cases := everyType
	if version >= 15 {
		cases += sinceFifteen
	}
	var columns, values, kinds, cells []string
	for i, line := range strings.Split(cases, "\n")[1:] {
		f := strings.Split(line, " ¦ ")
		columns, values = append(columns, fmt.Sprintf("c%d %s", i, f[0])), append(values, "'"+f[1]+"'")
		kinds, cells = append(kinds, f[2]), append(cells, strings.NewReplacer("␣", " ", "␀", "\x00").Replace(f[3]))
	}
	s := newSite(t, shared, "")
	s.admin.run(`CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('bad', 'très bien'); CREATE TYPE pair AS (n int, day date);
		CREATE DOMAIN amount AS numeric(12,2); CREATE DOMAIN fee AS amount; CREATE DOMAIN moment AS timestamptz;
		CREATE TABLE things (id int PRIMARY KEY, ` + strings.Join(columns, ", ") + `); ALTER TABLE things REPLICA IDENTITY FULL`)
	for _, setting := range []string{"datestyle = 'German'", "timezone = 'Asia/Kathmandu'", "intervalstyle = sql_standard", "extra_float_digits = -5",
		"bytea_output = escape", "quote_all_identifiers = on", "client_encoding = LATIN1", "default_transaction_read_only = on", "standard_conforming_strings = off"} {
		s.admin.run("ALTER DATABASE " + s.name + " SET " + setting)
	}
	s.spec.URL += "&TimeZone=America/Lima"
	f := s.follow(s.start())
	s.admin.run("INSERT INTO things VALUES (1, "+strings.Join(values, ", ")+")", "INSERT INTO things VALUES (2)")
	full, empty := "1|"+strings.Join(cells, "|"), "2"+strings.Repeat("|∅", len(cells))
	chunk := s.read(source.Range{Name: public("things"), Key: []string{"id"}, Rows: 10, Bytes: 1 << 20})
	for i, cell := range chunk.Rows[0].Cells(nil)[1:] {
		c := chunk.Table.Columns[i+1]
		if kind := strings.TrimSpace(fmt.Sprintln(c.Kind, c.Size, c.Scale, c.Type)); cell == nil || string(cell) != cells[i] || kind != kinds[i] {
			t.Errorf("%s is %q, of %q; want %q, of %q", columns[i], cell, kind, cells[i], kinds[i])
		}
	}
	if show(chunk.Rows[1]) != empty {
		t.Errorf("the nulls are %s", show(chunk.Rows[1]))
	}
	s.admin.run("DELETE FROM things")
	f.expect("things  > "+full, "things  > "+empty, "things "+full+" > ", "things "+empty+" > ")
	if logged := f.tables[public("things")].Columns; !slices.Equal(logged, chunk.Table.Columns) || !slices.Equal(logged, s.tables()[0].Columns) {
		t.Errorf("the log has the columns %v, and the catalogue %v", logged, chunk.Table.Columns)
	}
}

func TestOtherEncodingsBecomeUTF8(t *testing.T) {
	s := newSite(t, shared, "ENCODING 'EUC_CN' TEMPLATE template0")
	s.admin.run(`CREATE TABLE "交易 ""t"";" (编号 text PRIMARY KEY); ALTER TABLE "交易 ""t"";" REPLICA IDENTITY FULL`)
	f := s.follow(s.start())
	s.admin.run(`INSERT INTO "交易 ""t"";" VALUES ('付'), ('支')`)
	check(t, s.Mark(t.Context(), "💶"))
	f.expect(`交易 "t";  > 付`, `交易 "t";  > 支`, "marker 💶")
	if rows := s.read(source.Range{Name: public(`交易 "t";`), Key: []string{"编号"}, After: change.RowOf("付"), Rows: 9}).Rows; len(rows) != 1 || show(rows[0]) != "支" {
		t.Errorf("the snapshot has %q", rows)
	}
}

func TestTextThatIsInNoEncodingStops(t *testing.T) {
	s := newSite(t, shared, "ENCODING 'SQL_ASCII' TEMPLATE template0")
	s.admin.run(accounts)
	f := s.follow(s.start())
	s.admin.run(`INSERT INTO accounts VALUES (1, E'\xff')`)
	stopped(t, f.failure(), "invalid byte sequence", "resync")
	_, err := s.Read(t.Context(), source.Range{Name: public("accounts"), Key: []string{"id"}, Rows: 9})
	stopped(t, err, "invalid byte sequence")
}

func TestUnchangedLargeValuesAreFilledIn(t *testing.T) {
	s, at := started(t, `CREATE TABLE files (id int PRIMARY KEY, a text, n int, b bytea);
		ALTER TABLE files REPLICA IDENTITY FULL, ALTER a SET STORAGE EXTERNAL, ALTER b SET STORAGE EXTERNAL`)
	f, a, b := s.follow(at), strings.Repeat("a", 300_000), strings.Repeat("b", 20_000)
	s.admin.run(`INSERT INTO files VALUES (1, repeat('a', 300000), 0, repeat('b', 20000)::bytea)`, `UPDATE files SET n = 1`, `UPDATE files SET id = 2, a = NULL`)
	first, second := "1|"+a+"|0|"+b, "1|"+a+"|1|"+b
	f.expect("files  > "+first, "files "+first+" > "+second, "files "+second+" > 2|∅|1|"+b)
}

func TestTheCatalogueAndTheLogAgreeOnGeneratedColumns(t *testing.T) {
	s, at := started(t, `CREATE TABLE sums (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED, n int); ALTER TABLE sums REPLICA IDENTITY FULL`)
	f, row := s.follow(at), "4|7"
	if version >= 18 {
		row = "4|8|7"
	}
	s.admin.run(`INSERT INTO sums (id, n) VALUES (4, 7)`, `UPDATE sums SET n = 7`)
	f.expect("sums  > "+row, "sums "+row+" > "+row)
	chunk := s.read(source.Range{Name: public("sums"), Key: []string{"id"}, Rows: 9})
	if show(chunk.Rows[0]) != row || !slices.Equal(chunk.Table.Columns, f.tables[public("sums")].Columns) {
		t.Errorf("the snapshot has %s, in %v", show(chunk.Rows[0]), chunk.Table.Columns)
	}
	if version >= 18 {
		s.admin.run(`CREATE TABLE views (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) VIRTUAL); ALTER TABLE views REPLICA IDENTITY FULL`)
		stopped(t, s.Include(t.Context(), s.tables()), "twice", "STORED")
		s.admin.run(`DELETE FROM views`, `ALTER PUBLICATION `+s.slot()+` ADD TABLE views`)
		if _, err := s.admin.Exec(t.Context(), `DELETE FROM views`); err == nil {
			t.Error("the server allows what the table was refused for")
		}
	}
}
