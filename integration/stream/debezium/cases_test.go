//go:build integration

package debezium

// sample is a column, with the value that is inserted and the one that it is updated to.
type sample struct {
	name, sqlType, first, second string
	// unlike says how the envelopes differ, which docs/capture-streams.md must say too.
	unlike difference
}

type difference uint8

const (
	alike   difference = iota
	named              // only in the schema
	spelled            // in the value, which reads back the same
	reread             // in nothing, but it reads back as another kind
	typed              // in what the value reads back as
)

var mysqlSamples = []sample{
	{"tiny", "tinyint", "-128", "NULL", alike},
	{"small", "smallint unsigned", "65535", "0", alike},
	{"medium", "mediumint", "-8388608", "1", alike},
	{"whole", "int unsigned", "4294967295", "1", alike},
	{"big", "bigint", "-9223372036854775808", "9007199254740993", alike},
	{"huge", "bigint unsigned", "18446744073709551615", "1", typed},
	{"flag", "boolean", "true", "false", alike},
	{"cents", "decimal(18,2)", "-1.28", "9999999999999999.99", alike},
	{"vast", "decimal(65,30)", "0.000000000000000000000000000001", "-12345678901234567890123456789012345.5", alike},
	{"single", "float", "0.5", "-1.25", alike},
	{"twice", "double", "0.1", "1e300", alike},
	{"words", "varchar(40)", `'咖啡😀 "q"\n'`, "''", alike},
	{"latin", "varchar(40) character set latin1", "'Zürich'", "NULL", alike},
	{"long_text", "text", "repeat('x', 5000)", "'y'", alike},
	{"raw", "varbinary(8)", "x'00ff'", "x''", alike},
	{"state", "enum('new','paid')", "'new'", "'paid'", named},
	{"marks", "set('a','b','c')", "'a,c'", "''", named},
	{"one_bit", "bit(1)", "1", "0", reread},
	{"bits", "bit(10)", "513", "1", reread},
	{"document", "json", `'{"b": [1, 2.5], "a": "é"}'`, "'null'", spelled},
	{"day", "date", "'1969-12-31'", "'9999-12-31'", alike},
	{"no_day", "date", "'0000-00-00'", "'2026-00-00'", alike},
	{"clock", "time(6)", "'-838:59:59'", "'23:59:59.25'", alike},
	{"coarse", "datetime", "'2026-11-30 23:59:59'", "'1000-01-01 00:00:00'", alike},
	{"millis", "datetime(3)", "'1969-12-31 23:59:59.5'", "'2026-11-30 00:00:00.001'", alike},
	{"fine", "datetime(6)", "'9999-12-31 23:59:59.999999'", "'1969-12-31 23:59:59.000001'", alike},
	{"moment", "timestamp(6) null", "'2026-11-30 23:59:59.25'", "NULL", alike},
	{"whole_moment", "timestamp null", "'2026-11-30 23:59:59'", "NULL", alike},
	{"round_moment", "timestamp(3) null", "'2026-11-30 23:59:59'", "'2026-11-30 23:59:59.5'", spelled},
	{"annum", "year", "2026", "1901", alike},
}

var postgresSamples = []sample{
	{"small", "smallint", "-32768", "NULL", alike},
	{"big", "bigint", "9223372036854775807", "1", alike},
	{"flag", "boolean", "true", "false", alike},
	{"cents", "numeric(18,2)", "-1.28", "9999999999999999.99", alike},
	{"any_number", "numeric", "-12345678901234567890.123456789", "1.5", alike},
	{"cash", "money", "12.34", "-0.5", alike},
	{"single", "real", "0.1", "'NaN'", alike},
	{"twice", "double precision", "1e-300", "'-Infinity'", alike},
	{"words", "text", `E'咖啡😀 "q"\n'`, "''", alike},
	{"padded", "char(4)", "'ab'", "NULL", alike},
	{"toasted", "text", "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)", "toasted", alike},
	{"raw", "bytea", `'\x00ff'`, `''`, alike},
	{"reference", "uuid", "'123e4567-e89b-12d3-a456-426614174000'", "NULL", alike},
	{"state", "pay.state", "'new'", "'paid'", named},
	{"document", "jsonb", `'{"b": [1, 2.5], "a": "é"}'`, "'null'", alike},
	{"day", "date", "'1969-12-31'", "'9999-12-31'", alike},
	{"no_day", "date", "'infinity'", "'-infinity'", alike},
	{"clock", "time", "'23:59:59.25'", "'24:00:00'", alike},
	{"short_clock", "time(3)", "'23:59:59.25'", "'00:00:00'", alike},
	{"coarse", "timestamp(0)", "'2026-11-30 23:59:59'", "'1000-01-01 00:00:00'", alike},
	{"fine", "timestamp", "'1969-12-31 23:59:59.000001'", "'0044-03-15 12:00:00 BC'", alike},
	{"never", "timestamp", "'infinity'", "'-infinity'", alike},
	{"coarse_never", "timestamp(3)", "'infinity'", "'-infinity'", alike},
	{"moment", "timestamptz", "'2026-11-30 23:59:59.25+08'", "'infinity'", alike},
	{"span", "interval", "'1 day'", "NULL", typed},
	{"list", "integer[]", "'{1,2}'", "NULL", typed},
}
