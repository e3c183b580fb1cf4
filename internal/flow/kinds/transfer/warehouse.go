package transfer

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/flow/engine"
	"github.com/tieout/tieout/internal/stream/change"
)

// pageRows come from DuckDB at once. Its driver holds the whole of an answer in memory.
const pageRows = 1 << 15

// warehouse is a session of the workspace's DuckDB.
type warehouse struct{ *engine.DB }

func (warehouse) Marker(n int) string { return "$" + strconv.Itoa(n) }

func anys(texts []string) (values []any) {
	for _, text := range texts {
		values = append(values, text)
	}
	return values
}

func (w warehouse) PrimaryKey(ctx context.Context, schema, table string) (key []string, err error) {
	const query = `select unnest(constraint_column_names) from duckdb_constraints()
		where constraint_type = 'PRIMARY KEY' and database_name = current_database() and lower(schema_name) = lower($1) and lower(table_name) = lower($2)`
	err = w.Each(ctx, query, []any{schema, table}, func(row []sql.NullString) error {
		key = append(key, row[0].String)
		return nil
	})
	return key, err
}

func (w warehouse) describe(ctx context.Context, query string, args []string, _, _ string) (stored []storedColumn, err error) {
	err = w.Each(ctx, "describe select * from (\n"+query+"\n)", anys(args), func(row []sql.NullString) error {
		found := w.ColumnOf(row[0].String, row[1].String)
		c := ofKind(found.Kind, found.Size)
		if c.Column, c.equatable = found.Column, found.IsText(); c.Type != "uuid" {
			c.Type = ""
		}
		stored = append(stored, c)
		return nil
	})
	return stored, err
}

// each puts the rows in a temporary table, which is one snapshot and can spill to disk.
func (w warehouse) each(ctx context.Context, query string, args []string, columns []storedColumn, visit func([][]byte) error) error {
	names, selected := make([]string, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		names[i] = "c" + strconv.Itoa(i)
		if selected[i] = names[i]; c.Kind != change.Bytes {
			selected[i] = w.AsText(names[i])
		}
	}
	if _, err := w.Exec(ctx, "create temporary table tieout_rows as select * from (\n"+query+"\n) t("+strings.Join(names, ", ")+")", anys(args)...); err != nil {
		return err
	}
	last, err := w.Row(ctx, "select coalesce(max(rowid), -1) from temp.main.tieout_rows")
	if err != nil {
		return err
	}
	end, err := strconv.Atoi(last[0].String)
	values, text := make([][]byte, len(columns)), []byte{}
	for first := 0; first <= end && err == nil; first += pageRows {
		page := fmt.Sprintf("select %s from temp.main.tieout_rows where rowid >= %d and rowid < %d order by rowid", strings.Join(selected, ", "), first, first+pageRows)
		err = w.Each(ctx, page, nil, func(row []sql.NullString) error {
			text = text[:0]
			for i, value := range row {
				if values[i], text = nil, append(text, value.String...); value.Valid {
					values[i] = text[len(text)-len(value.String):]
				}
			}
			return visit(values)
		})
	}
	return err
}
