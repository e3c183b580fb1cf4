package sqlcopy

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	driver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tieout/tieout/internal/stream/change"
	"github.com/tieout/tieout/internal/stream/sink"
)

// escapes has, for a byte that COPY and LOAD DATA would misread, what stands for it after a backslash.
var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r', 0: '0'}

// tabbed returns rows in the text that both COPY and LOAD DATA read. Bytes are in hex, after a prefix.
func (p *plan) tabbed(rows sink.Step, hexPrefix string) ([]byte, error) {
	size := 0
	for _, row := range rows {
		size += len(row.After) + len(row.Origin) + len(p.written)
	}
	text := make([]byte, 0, size)
	for _, row := range rows {
		p.load(row, true)
		for _, f := range p.written {
			value, err := p.value(row, f)
			switch {
			case err != nil:
				return nil, err
			case value == nil:
				text = append(text, `\N`...)
			case f.Kind == change.Bytes:
				text = hex.AppendEncode(append(text, hexPrefix...), value)
			default:
				text = AppendEscaped(text, value)
			}
			text = append(text, '\t')
		}
		text[len(text)-1] = '\n'
	}
	return text, nil
}

func (d postgres) erase(ctx context.Context, q querier, p *plan, rows sink.Step) error {
	return eraseMatched(ctx, d, q, p, rows)
}

func (postgres) bulk(ctx context.Context, session *sql.Conn, _ querier, p *plan, rows sink.Step) error {
	text, err := p.tabbed(rows, `\\x`)
	if err != nil {
		return err
	}
	return session.Raw(func(raw any) error {
		tag, err := raw.(*stdlib.Conn).Conn().PgConn().CopyFrom(ctx, bytes.NewReader(text), "copy "+p.quoted+" ("+list(p.written, quoted)+") from stdin")
		if err != nil {
			return err
		}
		return p.allStored(tag.RowsAffected(), rows)
	})
}

func (p *plan) allStored(stored int64, rows sink.Step) error {
	if stored != int64(len(rows)) {
		return p.stop(fmt.Sprintf("it took only %d of %d rows", stored, len(rows)), "drop the trigger or the rule that keeps rows out")
	}
	return nil
}

func (d mysql) erase(ctx context.Context, q querier, p *plan, rows sink.Step) error {
	return eraseMatched(ctx, d, q, p, rows)
}

// bulk leaves to INSERT what LOAD DATA would spoil without a warning: bits, and documents with long numbers.
func (d mysql) bulk(ctx context.Context, _ *sql.Conn, q querier, p *plan, rows sink.Step) error {
	var loaded, inserted sink.Step
	switch {
	case !d.infile || slices.ContainsFunc(p.written, func(f *field) bool { return f.base == "bit" }):
		inserted = rows
	case slices.ContainsFunc(p.written, func(f *field) bool { return f.Kind == change.JSON }):
		for _, row := range rows {
			if p.load(row, true); slices.ContainsFunc(p.written, func(f *field) bool { return f.Kind == change.JSON && mayBeRounded(p.cells[f.at]) }) {
				inserted = append(inserted, row)
			} else {
				loaded = append(loaded, row)
			}
		}
	default:
		loaded = rows
	}
	for p.guarded = true; len(inserted) > 0; {
		n := inOneStatement(inserted)
		if err := d.store(ctx, q, p, inserted[:n]); err != nil {
			return err
		}
		inserted = inserted[n:]
	}
	if len(loaded) == 0 {
		return nil
	}
	return d.loadData(ctx, q, p, loaded)
}

// warning is how LOAD DATA LOCAL refuses a value or a row, whatever the sql_mode.
type warning string

func (w warning) Error() string { return string(w) }

func (mysql) loadData(ctx context.Context, q querier, p *plan, rows sink.Step) error {
	text, err := p.tabbed(rows, "")
	if err != nil {
		return err
	}
	// The driver's readers are the whole process's, and any server could ask for one whose name it knew.
	name := rand.Text()
	driver.RegisterReaderHandler(name, func() io.Reader { return bytes.NewReader(text) })
	defer driver.DeregisterReaderHandler(name)

	var decoded []string
	statement := "load data local infile 'Reader::" + name + "' into table " + p.quoted + " character set utf8mb4 (" + list(p.written, func(i int, f *field) string {
		if f.Kind != change.Bytes {
			return f.quoted
		}
		decoded = append(decoded, fmt.Sprintf("%s = unhex(@v%d)", f.quoted, i))
		return fmt.Sprint("@v", i)
	}) + ")"
	if decoded != nil {
		statement += " set " + strings.Join(decoded, ", ")
	}
	result, err := q.ExecContext(ctx, statement)
	if err != nil {
		return err
	}
	const unsafeForReplicas = 1592
	var level, message string
	var code int
	var first error
	err = eachRow(ctx, q, "show warnings", nil, []any{&level, &code, &message}, func() error {
		if first == nil && code != unsafeForReplicas {
			first = warning(message)
		}
		return nil
	})
	if err != nil {
		return err
	} else if first != nil {
		return first
	}
	stored, err := result.RowsAffected()
	if err != nil {
		return err
	}
	return p.allStored(stored, rows)
}
