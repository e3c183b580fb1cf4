package duck

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tieout/tieout/internal/fault"
)

// Literal spells text for a statement.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Print writes the answer to one query, which can change nothing, as CSV or as JSON Lines. Values are as DuckDB spells them.
func (db *DB) Print(ctx context.Context, to io.Writer, query string, asJSON bool) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	return PrintIn(ctx, tx, to, query, asJSON)
}

// PrintIn is Print in a transaction of the caller's.
func PrintIn(ctx context.Context, tx *sql.Tx, to io.Writer, query string, asJSON bool) error {
	err := printIn(ctx, tx, to, query, asJSON)
	if refusal, ok := errors.AsType[*Error](err); ok {
		e := &fault.Error{Problem: strings.Join(strings.Fields(refusal.Message), " ")}
		if strings.Contains(e.Problem, "single SELECT") || refusal.Class == "Permission" {
			e.Mend = "give one query that only reads the file's tables"
		}
		return e
	}
	return err
}

func printIn(ctx context.Context, tx *sql.Tx, to io.Writer, query string, asJSON bool) error {
	from := " from query(" + Literal(query) + ")" // it takes one SELECT, and nothing else
	var described []byte
	var columns []Column
	err := tx.QueryRowContext(ctx, "select to_json(list({name: column_name, type: column_type}))::varchar from (describe select *"+from+")").Scan(&described)
	if err == nil {
		err = json.Unmarshal(described, &columns)
	}
	if err != nil {
		return err
	}
	pieces := []string{"select cast(columns(*) as varchar)" + from}
	tap, _ := to.(*Tap)
	if tap != nil {
		if pieces, err = tap.stage(ctx, tx, pieces[0], len(columns)); err != nil {
			return err
		}
		tap.Columns(columns)
	}

	p := &printer{to: bufio.NewWriter(to), tap: tap, columns: columns, asJSON: asJSON}
	for _, c := range columns {
		p.values = append(p.values, sql.NullString{String: c.Name, Valid: true})
	}
	if !asJSON {
		p.heading = appendCSV(nil, p.values)
	}
	for _, piece := range pieces {
		if err := p.print(ctx, tx, piece); err != nil {
			return err
		}
	}
	p.to.Write(p.heading)
	return p.to.Flush()
}

type printer struct {
	to      *bufio.Writer
	tap     *Tap
	columns []Column
	asJSON  bool
	// heading is held back until a query has worked.
	heading []byte
	values  []sql.NullString
}

func (p *printer) print(ctx context.Context, tx *sql.Tx, query string) error {
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	p.to.Write(p.heading)
	p.heading = nil
	into := make([]any, len(p.values))
	for i := range into {
		into[i] = &p.values[i]
	}
	var line []byte
	for rows.Next() {
		if err = rows.Scan(into...); err == nil && p.tap != nil {
			err = p.tap.Row(p.values)
		}
		if err != nil {
			return err
		}
		if line = line[:0]; p.asJSON {
			for i, c := range p.columns {
				line = appendJSON(append(appendString(append(line, ','), c.Name), ':'), c.Type, p.values[i])
			}
			line = append(line, "}\n"...)
			line[0] = '{'
		} else {
			line = appendCSV(line, p.values)
		}
		if _, err := p.to.Write(line); err != nil {
			return err
		}
	}
	return rows.Err()
}

// appendCSV quotes empty text, to tell it from a null.
func appendCSV(line []byte, values []sql.NullString) []byte {
	for i, v := range values {
		if i > 0 {
			line = append(line, ',')
		}
		if v.Valid && (v.String == "" || strings.ContainsAny(v.String, ",\"\r\n")) {
			v.String = `"` + strings.ReplaceAll(v.String, `"`, `""`) + `"`
		}
		line = append(line, v.String...)
	}
	return append(line, '\n')
}

// appendJSON leaves a decimal as a string, so that nobody reads it as a float.
func appendJSON(line []byte, kind string, v sql.NullString) []byte {
	bare := kind == "BOOLEAN" || kind == "FLOAT" || kind == "DOUBLE" || strings.HasSuffix(kind, "INT") || strings.HasSuffix(kind, "INTEGER")
	switch {
	case !v.Valid:
		return append(line, "null"...)
	case bare && json.Valid([]byte(v.String)):
		return append(line, v.String...)
	}
	return appendString(line, v.String)
}

func appendString(line []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // text cannot fail
	return append(line, quoted...)
}
