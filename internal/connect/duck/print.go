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
	tap, _ := to.(*Tap)
	rows, err := tx.QueryContext(ctx, tap.bound("select cast(columns(*) as varchar)"+from))
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()

	if tap != nil {
		tap.Columns(columns)
	}
	w := bufio.NewWriter(to)
	values, into := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i, c := range columns {
		values[i], into[i] = sql.NullString{String: c.Name, Valid: true}, &values[i]
	}
	var line []byte
	if !asJSON {
		w.Write(appendCSV(line, values))
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if tap != nil {
			if err := tap.Row(values); err != nil {
				return err
			}
		}
		if line = line[:0]; asJSON {
			for i, c := range columns {
				line = appendJSON(append(appendString(append(line, ','), c.Name), ':'), c.Type, values[i])
			}
			line = append(line, "}\n"...)
			line[0] = '{'
		} else {
			line = appendCSV(line, values)
		}
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return errors.Join(rows.Err(), w.Flush())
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
