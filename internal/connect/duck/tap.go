package duck

import (
	"database/sql"
	"fmt"
	"io"
)

// Column is one of an answer's, with DuckDB's name for its type.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Tap is a writer for Print that bounds the answer, and sees its values before they are written.
type Tap struct {
	io.Writer
	// Columns is called once, and Row for each row. Both may change what they are given, and an error ends the answer.
	Columns func([]Column)
	Row     func([]sql.NullString) error
	// MostRows cuts the answer short. A row of over MostRowBytes fails it, before it comes to this process. 0 is no limit.
	MostRows, MostRowBytes int
}

func (t *Tap) bound(query string) string {
	if t != nil && t.MostRows > 0 {
		query += fmt.Sprint(" limit ", t.MostRows)
	}
	if t != nil && t.MostRowBytes > 0 {
		query = fmt.Sprintf("select * from (%s) where case when strlen(concat(*columns(*))) > %d then error('a row has more than %[2]d bytes; select less of it') else true end", query, t.MostRowBytes)
	}
	return query
}
