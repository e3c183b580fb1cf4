package duck

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// pieceBytes bounds what the owner holds of a tapped answer outside its memory limit.
const pieceBytes = 16 << 20

// Column is one of an answer's, with DuckDB's name for its type.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Tap is a writer for PrintIn that bounds the answer, and sees its values before they are written. The transaction must be rolled back.
type Tap struct {
	io.Writer
	// Columns is called once, and Row for each row. Both may change what they are given, and an error ends the answer.
	Columns func([]Column)
	Row     func([]sql.NullString) error
	// Cut leaves out the rows after so many. To pass one of the others fails the answer before its first row. 0 is no limit.
	Cut, MostRows, MostRowBytes, MostBytes int64
}

// stage puts an answer of text in a temporary table, and returns the queries that read it piece by piece.
// The driver holds a whole answer in memory that no limit counts, while a table spills to disk.
func (t *Tap) stage(ctx context.Context, tx *sql.Tx, query string, columns int) (pieces []string, err error) {
	names := make([]string, columns)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	all := strings.Join(names, ", ")
	if t.Cut > 0 {
		query += fmt.Sprint(" limit ", t.Cut)
	}
	query = fmt.Sprintf("select *, strlen(concat(%s)) as bytes from (%s) as answer (%[1]s) qualify row_number() over () > 0", all, query)
	for figure, most := range map[string]int64{"row_number() over ()": t.MostRows, "sum(bytes) over (rows unbounded preceding)": t.MostBytes} {
		if most > 0 {
			query += fmt.Sprintf(" and case when %s > %d then error(%s) else true end", figure, most, Literal(t.tooLarge()))
		}
	}
	if _, err := tx.ExecContext(ctx, "create temp table staged as "+query); err != nil {
		return nil, err
	}
	var first, last, widest int64
	if err := tx.QueryRowContext(ctx, "select coalesce(min(rowid), 0)::varchar, coalesce(max(rowid), -1)::varchar, coalesce(max(bytes), 0)::varchar from temp.staged").Scan(&first, &last, &widest); err != nil {
		return nil, err
	} else if t.MostRowBytes > 0 && widest > t.MostRowBytes {
		return nil, &fault.Error{Problem: fmt.Sprintf("a row has %d bytes, and the limit is %d", widest, t.MostRowBytes), Mend: "select less of it"}
	}
	for step := max(pieceBytes/(widest+16*int64(columns)), 1); first <= last; first += step {
		pieces = append(pieces, fmt.Sprintf("select %s from temp.staged where rowid >= %d and rowid < %d", all, first, first+step))
	}
	return pieces, nil
}

func (t *Tap) tooLarge() string {
	limit := fmt.Sprint(t.MostBytes>>20, " MiB")
	if t.MostRows > 0 {
		limit = fmt.Sprint(t.MostRows, " rows or ", limit)
	}
	return "the answer has more than " + limit + "; ask for less"
}
