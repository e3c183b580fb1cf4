package sqlcopy

import "github.com/tieout/tieout/internal/stream/change"

// DuckDBType returns the type that a copy gives a column there.
func DuckDBType(c change.Column) string { return duckdb{}.typeOf(c, 0) }

// PostgresType returns the type that a copy gives a column there.
func PostgresType(c change.Column) string { return postgres{}.typeOf(c, 0) }

// MySQLType returns the type that a copy gives a column there. One of a key has keyBytes to itself.
func MySQLType(c change.Column, keyBytes int, mariaDB bool) string {
	if mariaDB {
		return mysql{exact: "utf8mb4_nopad_bin"}.typeOf(c, keyBytes)
	}
	return mysql{exact: "utf8mb4_0900_bin", parsesJSON: true}.typeOf(c, keyBytes)
}

// Widened returns a column that holds the values of two, or the first if there is none.
func Widened(have, want change.Column) change.Column { return widened(have, want) }

// AppendEscaped adds a value to the text that both COPY and LOAD DATA read.
func AppendEscaped(text, value []byte) []byte {
	from := 0
	for i, b := range value {
		if escapes[b] != 0 {
			text, from = append(append(text, value[from:i]...), '\\', escapes[b]), i+1
		}
	}
	return append(text, value[from:]...)
}
