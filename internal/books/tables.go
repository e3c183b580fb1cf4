package books

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// Table is one of the books' tables. Its columns hold text and whole numbers.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
}

func quoted(names ...string) string { return `"` + strings.Join(names, `", "`) + `"` }

// contents picks the rows of the table that are the books' record, as against the settings of their place.
func (t Table) contents() string {
	if t.Name == "settings" {
		return ` FROM settings WHERE workspace <> ''`
	}
	return ` FROM ` + quoted(t.Name)
}

// Tables returns the tables that the migrations make. It asks a database of its own,
// since a schema in PostgreSQL may hold those of other programs too.
func Tables(ctx context.Context) (tables []Table, err error) {
	err = withScratch(ctx, SchemaVersion(), func(db *sql.DB) error {
		return inScratch(ctx, db, func(tx *Tx) (err error) {
			tables, err = tx.scratchTables()
			return err
		})
	})
	return tables, err
}

// withScratch gives do an empty schema in a nameless database, which goes to disk only if it grows.
func withScratch(ctx context.Context, version int64, do func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "")
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // nothing in it lasts
	db.SetMaxOpenConns(1)             // each would have a database of its own
	if err := migrate(ctx, db, false, version); err != nil {
		return err
	}
	return do(db)
}

func inScratch(ctx context.Context, db *sql.DB, do func(*Tx) error) error {
	begun, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	tx := &Tx{Ctx: ctx, books: new(Books), sql: begun}
	defer tx.abandon()
	if err := do(tx); err != nil {
		return err
	}
	return begun.Commit()
}

func (tx *Tx) scratchTables() (tables []Table, err error) {
	const columns = `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND t.name <> '` + versionTable + `' ORDER BY t.rowid, c.cid`
	err = tx.Each(columns, nil, func(scan Scan) error {
		var table, column string
		if err := scan(&table, &column); err != nil {
			return err
		}
		if len(tables) == 0 || tables[len(tables)-1].Name != table {
			tables = append(tables, Table{Name: table})
		}
		last := &tables[len(tables)-1]
		last.Columns = append(last.Columns, column)
		return nil
	})
	return tables, err
}

// EachRow visits a table's rows in all workspaces. A value is a string, an int64 or nil, and a row lasts until the next.
func (tx *Tx) EachRow(t Table, visit func(row []any) error) error {
	row, into := make([]any, len(t.Columns)), make([]any, len(t.Columns))
	for i := range row {
		into[i] = &row[i]
	}
	return tx.Each(`SELECT `+quoted(t.Columns...)+t.contents(), nil, func(scan Scan) error {
		if err := scan(into...); err != nil {
			return err
		}
		return visit(row)
	})
}

// Rows hands add every row of a table.
type Rows func(t Table, add func(row []any) error) error

// fill adds a table's rows, many to a statement where each costs a trip to a server.
func (tx *Tx) fill(t Table, rows Rows) error {
	const mostBytes = 4 << 20
	atOnce := 1
	if tx.books.postgres {
		atOnce = 200
	}
	one, many := t.insert(1), t.insert(atOnce)
	var values []any
	var size int
	flush := func() (err error) {
		if len(values) == atOnce*len(t.Columns) {
			_, err = tx.Exec(many, values...)
		} else {
			for at := 0; at < len(values) && err == nil; at += len(t.Columns) {
				_, err = tx.Exec(one, values[at:at+len(t.Columns)]...)
			}
		}
		if values, size = values[:0], 0; err != nil {
			return fmt.Errorf("filling the table %s: %w", t.Name, err)
		}
		return nil
	}
	err := rows(t, func(row []any) error {
		for _, value := range row {
			text, _ := value.(string)
			size += len(text)
		}
		if values = append(values, row...); len(values) < atOnce*len(t.Columns) && size < mostBytes {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

func (t Table) insert(rows int) string {
	var b strings.Builder
	fmt.Fprintf(&b, "INSERT INTO %s (%s) VALUES (", quoted(t.Name), quoted(t.Columns...))
	for i := range rows * len(t.Columns) {
		if i%len(t.Columns) != 0 {
			b.WriteString(", ")
		} else if i > 0 {
			b.WriteString("), (")
		}
		fmt.Fprintf(&b, "$%d", i+1)
	}
	return b.String() + ")"
}
